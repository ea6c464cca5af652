//! What a run's clients can be told, before it is put in any one format.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use graph_agents::{__private::CallPiece, ToolCall};
use serde_json::{Value, json, value::RawValue};

use crate::{
    catalog::RunEntry,
    dialect::{Chunk, Dialect},
    plan::Ending,
    snapshot::Snapshot,
};

pub(super) type Namespace = Arc<[String]>;

/// States, updates and messages are in the dialect's form.
pub(super) enum Happening<'a> {
    RunStarted,
    /// The graph has finished or paused, with this output.
    Output(&'a Value),
    RunEnded(&'a Ending),
    /// The thread waits, as this snapshot shows.
    Paused(&'a Snapshot),
    Checkpoint(&'a Snapshot, &'a Value),
    SubgraphStarted(&'a Namespace),
    SubgraphEnded(&'a Namespace, Status<'a>),
    State(&'a Namespace, &'a Value),
    Task(&'a Task, TaskNews<'a>),
}

pub(super) enum TaskNews<'a> {
    /// It has begun with this input.
    Started(&'a Value),
    Status(Status<'a>, Duration),
    /// It is over, with this result or this error.
    Ended(&'a Value, Option<&'a str>),
    Wrote(&'a Value),
    Emitted(&'a Value),
    Reply(&'a Reply, ReplyNews<'a>),
    /// It wrote a message that was not streamed.
    Message(&'a Value),
    /// It wrote a message that only those who see subgraphs have had.
    Surfaced(&'a Value),
    /// The message with this id, of which clients have had some or all, is void.
    Withdrew(&'a str),
    ToolStarted(&'a ToolCall),
    /// A call has this message as its result.
    ToolEnded(&'a Value, Option<&'a ToolCall>),
}

pub(super) enum ReplyNews<'a> {
    Began,
    Text(&'a str),
    Call {
        piece: &'a CallPiece,
        is_first: bool,
    },
    Finished(&'a Value),
    /// It will not be finished.
    Dropped,
}

impl<'a> ReplyNews<'a> {
    /// The `AIMessageChunk` that tells it, if one does.
    pub fn chunk(&self, reply: &'a Reply) -> Option<Chunk<'a>> {
        match *self {
            Self::Text(text) => Some(Chunk::text(&reply.id, text)),
            Self::Call { piece, is_first } => Some(Chunk::call(&reply.id, piece, is_first)),
            Self::Finished(whole) => Some(Chunk::last(&reply.id, whole)),
            Self::Began | Self::Dropped => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Status<'a> {
    Running,
    Retrying(&'a str),
    Done,
    Paused,
    Failed(&'a str),
}

impl<'a> Status<'a> {
    pub fn error(self) -> Option<&'a str> {
        match self {
            Self::Retrying(error) | Self::Failed(error) => Some(error),
            Self::Running | Self::Done | Self::Paused => None,
        }
    }
}

/// One attempt of a task.
#[derive(Clone)]
pub(super) struct Task {
    pub id: String,
    pub node: &'static str,
    pub step: u64,
    pub attempt: u32,
    /// The beginning of its argument, as text.
    pub label: Option<String>,
    /// That of its graph.
    pub namespace: Namespace,
    /// What it adds to that for the graphs that it runs.
    pub segment: String,
    /// Its [`metadata`](Self::metadata) as text, which every token repeats.
    pub written_metadata: OnceLock<Box<RawValue>>,
}

const LABEL_CHARS: usize = 200;

pub(super) fn label(argument: &Value) -> String {
    let text = argument
        .as_str()
        .map_or_else(|| argument.to_string(), String::from);
    text.chars().take(LABEL_CHARS).collect()
}

impl Task {
    pub fn begin_next_attempt(&mut self) {
        self.attempt += 1;
        self.written_metadata.take();
    }

    /// LangGraph's `metadata` of what the task streams.
    pub fn metadata(&self, run: &RunEntry, dialect: Dialect) -> Value {
        let own = json!({
            "run_id": run.id,
            "thread_id": run.thread.name,
            "task_id": self.id,
            "attempt": self.attempt,
            "langgraph_node": self.node,
            "langgraph_step": self.step,
        });
        dialect.extend(own, || {
            let namespace = [&self.namespace, std::slice::from_ref(&self.segment)]
                .concat()
                .join("|");
            json!({
                "graph_id": run.graph,
                "assistant_id": dialect.assistant_id(&run.graph, run.assistant),
                "langgraph_checkpoint_ns": namespace,
                "checkpoint_ns": namespace,
            })
        })
    }

    /// The payload of its start, in the formats that report tasks.
    pub fn start(&self, input: &Value) -> Value {
        json!({ "id": self.id, "name": self.node, "input": input, "triggers": [] })
    }

    pub fn end(&self, result: &Value, error: Option<&str>) -> Value {
        json!({ "id": self.id, "name": self.node, "result": result, "error": error, "interrupts": [] })
    }
}

/// A model's reply, as far as it has been streamed.
pub(super) struct Reply {
    pub id: String,
    pub text: String,
    /// Each has all its arguments so far.
    pub calls: Vec<CallPiece>,
}
