//! A registered graph with its types hidden, which is all that the rest of the server knows of it.

pub(crate) mod drawing;
mod schema;
mod snapshot;
mod typed;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use graph_runtime::Topology;
use serde_json::Value;

use crate::{
    catalog::ThreadName,
    plan::{Edit, Ending, Plan},
    problem::Result,
    translator::Translator,
};
pub(crate) use snapshot::{Phase, Question, Snapshot, Task};
pub(crate) use typed::{Answers, Unhosted, host};

#[async_trait]
pub(crate) trait Hosted: Send + Sync {
    fn topology(&self) -> Topology;

    /// A JSON Schema of the state.
    fn schema(&self) -> Result<Value>;

    /// Refuses a plan whose input or breakpoints do not fit the graph.
    fn check(&self, thread: &ThreadName, plan: &Plan) -> Result<()>;

    /// The thread at a checkpoint, or else at its newest, if there is one.
    async fn snapshot(&self, thread: &ThreadName, at: Option<u64>) -> Result<Option<Snapshot>>;

    /// A page of checkpoints, newest first. They have their state and their tasks' progress only if
    /// `whole` is set.
    async fn history(
        &self,
        thread: &ThreadName,
        before: Option<u64>,
        limit: usize,
        whole: bool,
    ) -> Result<Vec<Snapshot>>;

    /// Edits the thread's state, and returns the id of the new checkpoint.
    async fn edit(&self, thread: &ThreadName, edit: Edit) -> Result<u64>;

    /// Runs the plan until it ends or `stop` finishes, and gives each event to the translator.
    async fn run(
        &self,
        thread: &ThreadName,
        plan: &Plan,
        translator: &mut Translator,
        stop: BoxFuture<'static, ()>,
    ) -> Ending;

    async fn delete(&self, thread: &ThreadName) -> Result<()>;
}
