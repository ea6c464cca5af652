//! A registered graph with its types hidden, which is all that the rest of the server knows of it.

pub(crate) mod drawing;
mod gate;
mod schema;
mod typed;
mod updates;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use graph_memory::Memory;
use graph_runtime::{Topology, store::Store};
use serde_json::Value;

use crate::{
    catalog::{Job, ThreadKey},
    dialect::{Access, Dialect, Wire},
    json::Fields,
    plan::{Edit, Ending, Plan},
    problem::Result,
    snapshot::Snapshot,
    translator::Translator,
};
pub(crate) use typed::{host, host_with_context};

/// What becomes of an answer once its step has been committed.
#[derive(Clone, Copy)]
pub(crate) enum Answers {
    Kept,
    Forgotten,
}

/// The server's settings, as far as they concern a graph.
#[derive(Clone)]
pub(crate) struct Hosting {
    pub store: Arc<dyn Store>,
    pub answers: Answers,
    pub dialect: Dialect,
    pub access: Access,
    pub memory: Option<Memory>,
}

/// Who watches a run, and how they can hold it up or stop it.
pub(crate) struct Watched<'a> {
    /// It is given each event.
    pub translator: &'a mut Translator,
    pub stop: BoxFuture<'static, ()>,
    /// Each write to the store waits for this, which is called once the events so far have been translated.
    pub before_commit: Option<&'a (dyn Fn() -> BoxFuture<'a, ()> + Sync)>,
}

/// A graph that is waiting for the server's settings.
pub(crate) type Unhosted = Box<dyn FnOnce(Hosting) -> Arc<dyn Hosted> + Send + Sync>;

/// States and writes are in their stored form here. [`Wire`] converts them for clients.
#[async_trait]
pub(crate) trait Hosted: Send + Sync {
    fn topology(&self) -> Topology;

    fn wire(&self) -> &Arc<Wire>;

    /// A JSON Schema of the state, as clients see it.
    fn schema(&self) -> Result<Value>;

    /// A JSON Schema of the graph's own type of context, if it has one.
    fn context_schema(&self) -> Option<Value>;

    /// Refuses a plan whose breakpoints or context do not fit the graph.
    fn check(&self, plan: &Plan) -> Result<()>;

    /// Converts a client's writes to the thread as it is `at`, and refuses those that do not fit the state.
    fn read(&self, writes: Fields, at: Option<&Snapshot>) -> Result<Fields>;

    /// The thread at a checkpoint, or else at its newest, if there is one.
    async fn snapshot(&self, thread: &ThreadKey, at: Option<u64>) -> Result<Option<Snapshot>>;

    /// A page of checkpoints, newest first, without their states and their tasks' progress.
    async fn outlines(
        &self,
        thread: &ThreadKey,
        before: Option<u64>,
        limit: usize,
    ) -> Result<Vec<Snapshot>>;

    /// The transcript of the thread's current branch, as text.
    async fn transcript(&self, thread: &ThreadKey) -> Result<String>;

    /// Edits the thread's state, and returns the id of the new checkpoint.
    async fn edit(&self, thread: &ThreadKey, edit: Edit) -> Result<u64>;

    /// Runs the job. An error is one that [may pass](crate::problem::Problem::may_pass), so the run has not ended.
    async fn run(&self, job: &Job, watched: Watched<'_>) -> Result<Ending>;

    /// Tells the translator of the checkpoints after `base`, but for those up to the step `covered`.
    async fn replay(
        &self,
        thread: &ThreadKey,
        base: u64,
        covered: Option<u64>,
        translator: &mut Translator,
    ) -> Result<()>;

    /// Removes every checkpoint after this one. After [`START`](crate::plan::START), that is all of them.
    async fn rewind(&self, thread: &ThreadKey, checkpoint: u64) -> Result<()>;
}
