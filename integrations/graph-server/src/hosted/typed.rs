//! Converts between the JSON of requests and a graph's own types.

use std::sync::Arc;

use async_trait::async_trait;
use axum::http::StatusCode;
use futures_util::future::BoxFuture;
use graph_runtime::{
    BoxedGraph, CheckpointId, Durable, ErrorKind, Graph, Outcome, Run, RunError, Stored, Thread,
    Topology, Update, Value, Workflow, Writes,
    store::{Store, StoreError},
};

use super::{Hosted, Snapshot, schema};
use crate::{
    catalog::ThreadName,
    json::Fields,
    plan::{Edit, Ending, Failure, Plan, Start, find_node},
    problem::{Problem, Result},
    translator::Translator,
};

/// LangGraph's mark on a value that replaces its field, whatever the reducer.
const OVERWRITE: &str = "__overwrite__";

struct TypedGraph<S: Stored, Output> {
    graph: BoxedGraph<S, Output>,
    store: Arc<dyn Store>,
    answers: Answers,
}

/// What becomes of an answer once its step has been committed.
#[derive(Clone, Copy)]
pub(crate) enum Answers {
    Kept,
    Forgotten,
}

/// A graph that is waiting for the server's settings.
pub(crate) type Unhosted = Box<dyn FnOnce(Answers) -> Arc<dyn Hosted> + Send + Sync>;

pub(crate) fn host(graph: impl Graph + Durable, store: Arc<dyn Store>) -> Unhosted {
    let graph = graph.boxed();
    Box::new(|answers| {
        Arc::new(TypedGraph {
            graph,
            store,
            answers,
        })
    })
}

impl From<RunError> for Problem {
    fn from(error: RunError) -> Self {
        let status = match (error.kind(), error.find::<StoreError>()) {
            (_, Some(cause)) => return cause.into(),
            (ErrorKind::Busy, _) => return Self::busy(),
            (ErrorKind::NotFound, _) => StatusCode::NOT_FOUND,
            (ErrorKind::Closed | ErrorKind::LeaseLost | ErrorKind::Incompatible, _) => {
                StatusCode::CONFLICT
            }
            (
                ErrorKind::Corrupt | ErrorKind::Store | ErrorKind::Panic | ErrorKind::NeedsRuntime,
                _,
            ) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

fn update<S: Stored>(fields: &Fields) -> Result<Update<S>> {
    let (mut reduced, mut replaced) = (Fields::new(), Fields::new());
    for (name, value) in fields {
        match value
            .as_object()
            .filter(|map| map.len() == 1)
            .and_then(|map| map.get(OVERWRITE))
        {
            Some(replacement) => replaced.insert(name.clone(), replacement.clone()),
            None => reduced.insert(name.clone(), value.clone()),
        };
    }
    let read = || {
        let reduced = S::update_from_value(&Value::of(&reduced)?)?;
        Ok(reduced.followed_by(S::replacement_from_value(&Value::of(&replaced)?)?))
    };
    read().map_err(|error: graph_runtime::ValueError| Problem::invalid(error))
}

fn found<T>(result: Result<T, RunError>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}

impl<S: Stored, Output: graph_runtime::Ending<S>> TypedGraph<S, Output> {
    fn thread(&self, name: &ThreadName) -> Result<Thread<S, Output>> {
        let thread = self.graph.thread(&self.store, name.as_str())?;
        Ok(match self.answers {
            Answers::Kept => thread,
            Answers::Forgotten => thread.forget_answers(),
        })
    }

    fn prepare(&self, name: &ThreadName, plan: &Plan) -> Result<Run<Outcome<S, Output>>> {
        let (mut thread, graph) = (self.thread(name)?, self.graph.topology());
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
        let run = match &plan.start {
            Start::Input(fields) => thread.restart(update::<S>(fields)?),
            Start::Resume(answers) => answers.iter().fold(thread.resume(), |run, (id, answer)| {
                run.answer(plan.answer_key.as_ref().unwrap_or(id), answer)
            }),
        };
        Ok(match plan.step_limit {
            Some(steps) => run.step_limit(steps.get().into()),
            None => run,
        })
    }
}

#[async_trait]
impl<S: Stored, Output: graph_runtime::Ending<S>> Hosted for TypedGraph<S, Output> {
    fn topology(&self) -> Topology {
        self.graph.topology()
    }

    fn schema(&self) -> Result<serde_json::Value> {
        schema::infer(S::default().to_value().map_err(Problem::internal)?)
    }

    fn check(&self, thread: &ThreadName, plan: &Plan) -> Result<()> {
        self.prepare(thread, plan).map(drop)
    }

    async fn snapshot(&self, thread: &ThreadName, at: Option<u64>) -> Result<Option<Snapshot>> {
        let thread = self.thread(thread)?;
        let status = match at {
            Some(id) => thread.status_at(CheckpointId(id)).await,
            None => thread.status().await,
        };
        found(status)?.as_ref().map(Snapshot::new).transpose()
    }

    async fn history(
        &self,
        name: &ThreadName,
        before: Option<u64>,
        limit: usize,
        whole: bool,
    ) -> Result<Vec<Snapshot>> {
        let page = self
            .thread(name)?
            .history(before.map(CheckpointId), limit)
            .await;
        let mut snapshots = Vec::new();
        for checkpoint in found(page)?.unwrap_or_default() {
            snapshots.extend(match whole {
                true => self.snapshot(name, Some(checkpoint.id.0)).await?,
                false => Some(Snapshot::outline(&checkpoint)),
            });
        }
        Ok(snapshots)
    }

    async fn edit(&self, thread: &ThreadName, edit: Edit) -> Result<u64> {
        let (thread, graph) = (self.thread(thread)?, self.graph.topology());
        let mut editing = thread.edit(update::<S>(&edit.values)?);
        if let Some(node) = &edit.as_node {
            editing = editing.as_node(find_node(graph, node)?);
        }
        if let Some(id) = edit.at {
            editing = editing.at(CheckpointId(id));
        } else if found(thread.history(None, 1).await)?.is_none_or(|newest| newest.is_empty()) {
            // An edit needs a checkpoint, so a new thread begins a turn in which no node has run.
            let thread = graph.nodes().fold(thread, Thread::pause_before);
            let _paused = thread.invoke(S::update()).await?;
        }
        Ok(editing.await?.0)
    }

    async fn run(
        &self,
        thread: &ThreadName,
        plan: &Plan,
        translator: &mut Translator,
        stop: BoxFuture<'static, ()>,
    ) -> Ending {
        let mut events = match self.prepare(thread, plan) {
            Ok(run) => run.cancel_on(stop).topics(translator.topics()).stream(),
            Err(problem) => return Ending::Failed(Failure::of_server(problem.detail)),
        };
        let mut count = 0_u64;
        while let Some(event) = events.next().await {
            translator.translate(event);
            count += 1;
            // A burst must not fill the log before clients that keep up have had a turn to read.
            if count.is_multiple_of(64) {
                tokio::task::yield_now().await;
            }
        }
        events
            .finish()
            .await
            .map_or_else(Ending::from, |_| Ending::Success)
    }

    async fn delete(&self, thread: &ThreadName) -> Result<()> {
        Ok(self.thread(thread)?.delete().await?)
    }
}
