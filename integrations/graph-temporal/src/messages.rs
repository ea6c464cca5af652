//! What the workflow and its activities say to each other, as JSON.
//!
//! All of it ends up in histories that later versions must replay: add fields with defaults, and
//! raise [`VERSION`] for anything else.

use graph_runtime::{
    Value,
    driver::{Breakpoints, Group},
};
use serde::{Deserialize, Serialize};

use crate::{blobs::Blob, error::Failure};

pub(crate) const VERSION: u32 = 1;

/// The settings that every activity of a run gets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub version: u32,
    pub graph: String,
    /// Distinguishes the run from others that had the same id.
    pub nonce: u64,
    pub step_limit: u64,
    pub breakpoints: Breakpoints,
    /// Whether Temporal knew of an earlier run with this id, whose questions' ids must not recur.
    #[serde(default)]
    pub follows_another_run: bool,
}

/// An activity's input.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Request<T> {
    pub header: Header,
    pub body: T,
}

/// The state between two steps, with the tasks that come next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Position {
    /// The last step that was committed.
    pub step: u64,
    pub checkpoint: Blob,
}

/// Where a run has got to, after its input or a step.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Advance {
    Step {
        position: Position,
        groups: Vec<Group>,
        at_breakpoint: bool,
    },
    End(End),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct End {
    pub position: Position,
    /// The failure, if the run did not end properly, as when a join has stalled.
    pub failure: Option<Failure>,
    /// Whether the last step left something in the store, which must be removed.
    #[serde(rename = "litter")]
    pub needs_sweep: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Task {
    pub position: Position,
    /// The task's position in the step.
    pub index: usize,
    /// How many tasks the step has. The only task of a step also commits it.
    #[serde(rename = "among")]
    pub step_width: usize,
    pub turn: u64,
    pub answers: Vec<Answer>,
    /// False if this is the task's first attempt, so that its journal must be empty.
    pub ran_before: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskReply {
    Finished(Blob),
    Paused(Pause),
    Committed(Advance),
}

/// Why one task waits. With no questions, it is at a breakpoint in a subgraph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pause {
    pub ids: Vec<String>,
    pub questions: Blob,
    /// Why the task did not accept an answer, if it did not.
    pub refusal: Option<Failure>,
    /// When its first sleep or deadline ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<std::time::SystemTime>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub id: String,
    #[serde(flatten)]
    pub given: AnswerValue,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AnswerValue {
    /// Plain JSON, from a client in another language.
    Value(Value),
    Encoded(Blob),
}

/// What some tasks returned, by their places in the step.
pub(crate) type Results = Vec<(usize, Blob)>;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Bundle {
    pub step: u64,
    pub results: Results,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub position: Position,
    pub results: Results,
    /// More [`Results`], with each list stored as one blob.
    pub bundles: Vec<Blob>,
}
