//! Reads and edits the threads of a graph whose types are known.

mod errors;
mod running;

use std::sync::Arc;

use async_trait::async_trait;
use graph_runtime::{
    BoxedGraph, CheckpointId, CheckpointInfo, Durable, Graph, Outcome, Run, Stored, Thread,
    Topology, Workflow, store::Store,
};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{
    Answers, Hosted, Hosting, Unhosted, Watched, schema,
    updates::{has_field, update},
};
use crate::{
    catalog::{Job, ThreadKey},
    dialect::Wire,
    json::{Fields, to_json},
    plan::{Edit, Ending, Plan, START, START_NODE, find_node},
    problem::{Problem, Result},
    snapshot::Snapshot,
    translator::Translator,
};
use errors::found;

struct TypedGraph<S: Stored, Output> {
    graph: BoxedGraph<S, Output>,
    hosting: Hosting,
    wire: Arc<Wire>,
    context: Option<OwnContext<Run<Outcome<S, Output>>>>,
}

/// A type of the user's that each run `R` gets as its context.
struct OwnContext<R> {
    schema: fn() -> graph_runtime::Value,
    check: fn(&Fields) -> Result<()>,
    give: fn(R, &Fields) -> Result<R>,
}

pub(crate) fn host(graph: impl Graph + Durable) -> Unhosted {
    TypedGraph::unhosted(graph.boxed(), None)
}

pub(crate) fn host_with_context<C: DeserializeOwned + Send + Sync + 'static>(
    graph: impl Graph + Durable,
) -> Unhosted {
    fn read<C: DeserializeOwned>(context: &Fields) -> Result<C> {
        serde_path_to_error::deserialize(context)
            .map_err(|error| Problem::invalid(format_args!("`context`: {error}")))
    }
    let context = OwnContext {
        schema: graph_runtime::Value::schema_of::<C>,
        check: |context| read::<C>(context).map(drop),
        give: |run: Run<_>, context| Ok(run.context(read::<C>(context)?)),
    };
    TypedGraph::unhosted(graph.boxed(), Some(context))
}

impl<S: Stored, Output: graph_runtime::Ending<S>> TypedGraph<S, Output> {
    fn unhosted(
        graph: BoxedGraph<S, Output>,
        context: Option<OwnContext<Run<Outcome<S, Output>>>>,
    ) -> Unhosted {
        Box::new(|hosting| {
            let wire = Arc::new(Wire::new(
                hosting.dialect,
                &to_json(S::fields_schema()),
                hosting.access.clone(),
            ));
            Arc::new(Self {
                graph,
                hosting,
                wire,
                context,
            })
        })
    }

    fn thread(&self, key: &ThreadKey) -> Result<Thread<S, Output>> {
        self.thread_in(&self.hosting.store, key)
    }

    fn thread_in(&self, store: &Arc<dyn Store>, key: &ThreadKey) -> Result<Thread<S, Output>> {
        let thread = self.graph.thread(store, key.stored())?;
        Ok(match self.hosting.answers {
            Answers::Kept => thread,
            Answers::Forgotten => thread.forget_answers(),
        })
    }

    /// The newest checkpoint, or the last one before `before`.
    async fn last(
        &self,
        thread: &ThreadKey,
        before: Option<u64>,
    ) -> Result<Option<CheckpointInfo>> {
        let page = self
            .thread(thread)?
            .history(before.map(CheckpointId), 1)
            .await;
        Ok(found(page)?.and_then(|mut page| page.pop()))
    }

    /// Begins a turn with `values` as its input, in which no node has run yet.
    async fn begin_turn(&self, thread: &ThreadKey, values: &Fields) -> Result<u64> {
        let paused = self
            .graph
            .topology()
            .nodes()
            .fold(self.thread(thread)?, Thread::pause_before);
        let _outcome = paused.restart(update::<S>(values)?).await?;
        Ok(self
            .last(thread, None)
            .await?
            .map_or(START, |newest| newest.id.0))
    }
}

#[async_trait]
impl<S: Stored, Output: graph_runtime::Ending<S>> Hosted for TypedGraph<S, Output> {
    fn topology(&self) -> Topology {
        self.graph.topology()
    }

    fn wire(&self) -> &Arc<Wire> {
        &self.wire
    }

    fn schema(&self) -> Result<Value> {
        let mut types = to_json(S::fields_schema());
        self.wire.show_schema(&mut types);
        let mut schema =
            schema::with_defaults(types, S::default().to_value().map_err(Problem::internal)?)?;
        self.wire.access.mark(&mut schema);
        Ok(schema)
    }

    fn context_schema(&self) -> Option<Value> {
        self.context.as_ref().map(|own| to_json((own.schema)()))
    }

    fn check(&self, plan: &Plan) -> Result<()> {
        plan.pause_before.nodes(self.topology())?;
        plan.pause_after.nodes(self.topology())?;
        self.context
            .as_ref()
            .map_or(Ok(()), |own| (own.check)(&plan.settings.context))
    }

    fn read(&self, mut writes: Fields, at: Option<&Snapshot>) -> Result<Fields> {
        if self.wire.drops_unknown_fields() {
            writes.retain(|name, _| self.wire.has_field(name) || has_field::<S>(name));
        }
        let current = at.filter(|_| !writes.is_empty()).map(Snapshot::values);
        let writes = self.wire.read(writes, &current.unwrap_or_default())?;
        update::<S>(&writes).map(|_| writes)
    }

    async fn snapshot(&self, key: &ThreadKey, at: Option<u64>) -> Result<Option<Snapshot>> {
        let thread = self.thread(key)?;
        let status = match at {
            at @ Some(_) if at == self.wire.dialect.start() => {
                let first = self.last(key, Some(START + 2)).await?;
                return first.as_ref().map(Snapshot::start::<S>).transpose();
            }
            Some(id) => thread.status_at(CheckpointId(id)).await,
            None => thread.status().await,
        };
        found(status)?.as_ref().map(Snapshot::new).transpose()
    }

    async fn outlines(
        &self,
        thread: &ThreadKey,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<Snapshot>> {
        let page = self
            .thread(thread)?
            .history(before.map(CheckpointId), limit)
            .await;
        let mut page = Vec::from_iter(found(page)?.iter().flatten().map(Snapshot::outline));
        if let Some(start) = self
            .wire
            .dialect
            .start()
            .filter(|&start| page.len() < limit && before != Some(start))
        {
            page.extend(self.snapshot(thread, Some(start)).await?);
        }
        Ok(page)
    }

    async fn transcript(&self, thread: &ThreadKey) -> Result<String> {
        Ok(self.thread(thread)?.transcript().await?.to_string())
    }

    async fn edit(&self, key: &ThreadKey, edit: Edit) -> Result<u64> {
        let is_input = edit.as_node.as_deref() == Some(START_NODE);
        let update = if is_input {
            S::update()
        } else {
            update::<S>(&edit.values)?
        };
        let mut editing = self.thread(key)?.edit(update);
        if edit.reroute {
            editing = editing.reroute();
        }
        if let Some(node) = edit.as_node.as_ref().filter(|_| !is_input) {
            editing = editing.as_node(find_node(self.topology(), node)?);
        }
        match edit.at {
            at @ Some(_) if at == self.wire.dialect.start() => editing = editing.at_start(),
            Some(id) => editing = editing.at(CheckpointId(id)),
            None if is_input => return self.begin_turn(key, &edit.values).await,
            // An edit needs a checkpoint.
            None if self.last(key, None).await?.is_none() => {
                _ = self.begin_turn(key, &Fields::new()).await?
            }
            None => {}
        }
        let edited = editing.await?.0;
        if is_input {
            self.begin_turn(key, &edit.values).await
        } else {
            Ok(edited)
        }
    }

    async fn run(&self, job: &Job, watched: Watched<'_>) -> Result<Ending> {
        self.run_job(job, watched).await
    }

    async fn replay(
        &self,
        thread: &ThreadKey,
        base: u64,
        covered: Option<u64>,
        translator: &mut Translator,
    ) -> Result<()> {
        self.replay_steps(thread, base, covered, translator).await
    }

    async fn rewind(&self, thread: &ThreadKey, checkpoint: u64) -> Result<()> {
        let thread = self.thread(thread)?;
        Ok(match checkpoint {
            START => thread.delete().await,
            id => thread.rewind(CheckpointId(id)).await,
        }?)
    }
}
