//! Runs, reads and edits the threads of a graph whose types are known.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::StatusCode;
use futures_util::future::OptionFuture;
use graph_agents::__private::Live;
use graph_runtime::{
    BoxedGraph, CheckpointId, CheckpointInfo, Durable, ErrorKind, EventKind, Graph, Outcome, Path,
    Run, RunError, Stored, Thread, Topology, Workflow,
    store::{Store, StoreError},
};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{
    Answers, Hosted, Hosting, Unhosted, Watched,
    gate::Gated,
    schema,
    updates::{has_field, update},
};
use crate::{
    RunConfig,
    catalog::{Job, ThreadKey},
    dialect::{Wire, new_message_id},
    json::{Fields, Plain, to_json},
    plan::{Edit, Ending, Plan, START, START_NODE, Start, find_node},
    problem::{Problem, Result},
    snapshot::Snapshot,
    translator::Translator,
};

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

impl From<&RunError> for Problem {
    fn from(error: &RunError) -> Self {
        let status = match (error.kind(), error.find::<StoreError>()) {
            (_, Some(cause)) => return cause.into(),
            (ErrorKind::Busy, _) => return Self::busy(),
            (ErrorKind::LeaseLost, _) => return StoreError::LeaseLost.into(),
            (ErrorKind::NotFound, _) => StatusCode::NOT_FOUND,
            (ErrorKind::Closed | ErrorKind::Incompatible, _) => StatusCode::CONFLICT,
            (
                ErrorKind::Corrupt | ErrorKind::Store | ErrorKind::Panic | ErrorKind::NeedsRuntime,
                _,
            ) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

impl From<RunError> for Problem {
    fn from(error: RunError) -> Self {
        Self::from(&error)
    }
}

fn found<T>(result: Result<T, RunError>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// A node's own error ends its run, even if it came from a store.
fn ending(error: RunError) -> Result<Ending> {
    let is_of_thread = matches!(
        error.kind(),
        ErrorKind::Store | ErrorKind::Busy | ErrorKind::LeaseLost
    );
    match Problem::from(&error) {
        problem if is_of_thread && problem.may_pass() => Err(problem),
        _ => Ok(error.into()),
    }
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

    fn prepare(
        &self,
        store: &Arc<dyn Store>,
        job: &Job,
        translator: &Translator,
    ) -> Result<Run<Outcome<S, Output>>> {
        let (plan, graph) = (&job.plan, self.graph.topology());
        let mut thread = self.thread_in(store, &job.run.thread)?;
        thread = plan
            .pause_before
            .nodes(graph)?
            .into_iter()
            .fold(thread, Thread::pause_before);
        thread = plan
            .pause_after
            .nodes(graph)?
            .into_iter()
            .fold(thread, Thread::pause_after);
        let mut run = match &plan.start {
            Start::Input(fields) => thread.restart(update::<S>(fields)?),
            Start::Resume(answers) => {
                let resumed = if plan.holds {
                    thread.wake()
                } else {
                    thread.resume()
                };
                answers.iter().fold(resumed, |run, (id, answer)| {
                    run.answer(plan.answer_key.as_ref().unwrap_or(id), Plain(answer))
                })
            }
        };
        if let Some(steps) = plan.step_limit {
            run = run.step_limit(steps.get().into());
        }
        if let Some(own) = &self.context {
            run = (own.give)(run, &plan.settings.context)?;
        }
        if self.wire.dialect.is_live() {
            let ids = translator.ids.clone();
            run = run
                .context(Live {
                    new_id: new_message_id,
                })
                .amend(move |task, written| ids.name(task, written));
        }
        if let Some(memory) = &self.hosting.memory {
            run = run.context(job.identity.part_of(memory));
        }
        let settings = plan.settings.clone();
        let config = RunConfig {
            thread_id: job.run.thread.name.to_string(),
            run_id: job.run.id.to_string(),
            assistant_id: self
                .wire
                .dialect
                .assistant_id(&job.run.graph, job.run.assistant),
            context: settings.context,
            tags: settings.tags,
            metadata: settings.metadata,
        };
        Ok(run.context(config).context(job.identity.clone()))
    }

    /// Tells the translator of the checkpoint with this number, which the run has just made.
    async fn report(
        &self,
        thread: &ThreadKey,
        number: u64,
        translator: &mut Translator,
    ) -> Result<()> {
        if let Some(checkpoint) = self.last(thread, Some(number + 1)).await? {
            if number == START + 1 && self.wire.dialect.start().is_some() {
                translator.checkpoint(Snapshot::start::<S>(&checkpoint)?);
            }
            translator.checkpoint(Snapshot::outline(&checkpoint));
        }
        Ok(())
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
        let writes = self
            .wire
            .read(writes, at.map_or(&Fields::new(), |at| &at.values))?;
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
        let Watched {
            translator,
            stop,
            before_commit,
        } = watched;
        let (requests, mut writes) = mpsc::unbounded_channel();
        let store = self.hosting.store.clone();
        let store: Arc<dyn Store> = if before_commit.is_some() {
            Arc::new(Gated { store, requests })
        } else {
            store
        };
        let thread = &job.run.thread;
        let mut newest = match translator.wants_checkpoints() {
            true => Some(
                self.last(thread, None)
                    .await?
                    .map_or(START, |newest| newest.id.0),
            ),
            false => None,
        };
        let mut events = match self.prepare(&store, job, translator) {
            Ok(run) => run.cancel_on(stop).topics(translator.topics()).stream(),
            Err(problem) => return Ok(problem.into()),
        };
        let mut count = 0_u64;
        loop {
            let event = tokio::select! {
                biased;
                event = events.next() => event,
                Some(_leave) = writes.recv(), if before_commit.is_some() => {
                    OptionFuture::from(before_commit.map(|wait| wait())).await;
                    continue;
                }
            };
            let Some(event) = event else { break };
            let is_commit = event.path.is_empty() && matches!(event.kind, EventKind::State { .. });
            translator.translate(event);
            if let Some(newest) = newest.as_mut().filter(|_| is_commit) {
                *newest += 1;
                self.report(thread, *newest, translator).await?;
            }
            count += 1;
            // A burst must not fill the log before clients that keep up have had a turn to read.
            if count.is_multiple_of(64) {
                tokio::task::yield_now().await;
            }
        }
        drop(writes);
        events
            .finish()
            .await
            .map_or_else(ending, |_| Ok(Ending::Success))
    }

    async fn replay(
        &self,
        key: &ThreadKey,
        base: u64,
        covered: Option<u64>,
        translator: &mut Translator,
    ) -> Result<()> {
        let (thread, Some(newest)) = (self.thread(key)?, self.last(key, None).await?) else {
            return Ok(());
        };
        let missed = covered.map_or(u64::MAX, |step| newest.step.saturating_sub(step));
        for id in (base + 1).max(newest.id.0.saturating_sub(missed) + 1)..=newest.id.0 {
            let at = Snapshot::new(&thread.status_at(CheckpointId(id)).await?)?;
            for (node, written) in thread.writes_at(CheckpointId(id)).await? {
                if let Some(node) = self.topology().node(&node) {
                    translator.wrote_earlier(node, at.step, to_json(written));
                }
            }
            translator.state(&Path::default(), at.values);
            if translator.wants_checkpoints() {
                self.report(key, id, translator).await?;
            }
            translator.step_ended(at.step);
        }
        Ok(())
    }

    async fn rewind(&self, thread: &ThreadKey, checkpoint: u64) -> Result<()> {
        let thread = self.thread(thread)?;
        Ok(match checkpoint {
            START => thread.delete().await,
            id => thread.rewind(CheckpointId(id)).await,
        }?)
    }
}
