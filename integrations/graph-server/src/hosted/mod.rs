//! A registered graph with its types hidden: all that the HTTP side knows of it.

pub(crate) mod drawing;
mod plan;
mod schema;
mod snapshot;
mod typed;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use graph_runtime::{Path, Segment, Topology, ValueError};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

use crate::{catalog::ThreadName, problem::Result, runs::Narrator};
pub(crate) use plan::{Breakpoints, Edit, Ending, Failure, Plan, Start};
pub(crate) use snapshot::{Phase, Snapshot, Task};
pub(crate) use typed::host;

/// A state, or writes to one, by field name.
pub(crate) type Fields = Map<String, Value>;

#[async_trait]
pub(crate) trait Hosted: Send + Sync {
    fn topology(&self) -> Topology;

    /// A JSON Schema of the state.
    fn schema(&self) -> Result<Value>;

    /// Refuses a plan whose input or breakpoints do not fit the graph.
    fn check(&self, thread: &ThreadName, plan: &Plan) -> Result<()>;

    /// The thread at a checkpoint, or else at its newest, if there is one.
    async fn snapshot(&self, thread: &ThreadName, at: Option<u64>) -> Result<Option<Snapshot>>;

    /// Newest first. Unless they are `whole`, they lack the state and the work under way.
    async fn history(
        &self,
        thread: &ThreadName,
        before: Option<u64>,
        limit: usize,
        whole: bool,
    ) -> Result<Vec<Snapshot>>;

    /// Gives the new checkpoint.
    async fn edit(&self, thread: &ThreadName, edit: Edit) -> Result<u64>;

    async fn run(
        &self,
        thread: &ThreadName,
        plan: &Plan,
        narrator: &mut Narrator,
        stop: BoxFuture<'static, ()>,
    ) -> Ending;

    async fn delete(&self, thread: &ThreadName) -> Result<()>;
}

pub(crate) fn json(value: graph_runtime::Value) -> Value {
    json_or_error(Ok(value))
}

/// One value that cannot be shown must not end a stream.
pub(crate) fn json_or_error(value: Result<graph_runtime::Value, ValueError>) -> Value {
    let value = value.map_err(|error| error.to_string());
    let converted = value.and_then(|value| {
        serde_json::to_value(value.into_json_safe()).map_err(|error| error.to_string())
    });
    converted.unwrap_or_else(|error| json!({ "__unserializable__": error }))
}

fn task_id(node: &str, item: Option<usize>) -> String {
    item.map_or_else(|| node.into(), |item| format!("{node}:{item}"))
}

/// A path as LangGraph writes it, `team|worker:2`. It goes into events' names, so keys are escaped.
pub(crate) fn namespace(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'|').add(b'%');
    let level = |segment: &Segment| {
        let task = task_id(segment.node(), segment.item());
        match segment.key() {
            Some(key) => format!("{task}:{}", utf8_percent_encode(key, ESCAPED)),
            None => task,
        }
    };
    path.segments()
        .iter()
        .map(level)
        .collect::<Vec<_>>()
        .join("|")
}
