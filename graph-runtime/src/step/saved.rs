//! A step as plain data, which names nodes and fields by name. These types are part of the stored
//! format, so a change here needs a new format number. See [`crate::record`].

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Change, Edge, Value, state::change::Effect};

/// The node name that a checkpoint records for entering a graph.
pub(crate) const START: &str = "START";

/// For fields that are left out of a record while they have their default value.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What one step changed.
#[derive(Default)]
pub(crate) struct SavedStep {
    pub effects: Vec<Effect>,
    pub position: Position,
}

/// Where a graph stands after a step.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Position {
    /// The nodes whose edges were just followed, or `START`, with what each returned.
    pub last: Vec<SavedNode>,
    /// The frontier before those edges were followed, so that an edit can follow them again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: SavedFrontier,
    pub after: SavedFrontier,
}

impl Position {
    pub fn has_ended(&self) -> bool {
        self.after.next.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SavedFrontier {
    #[serde(skip_serializing_if = "is_default")]
    pub next: Vec<SavedNode>,
    #[serde(skip_serializing_if = "is_default")]
    pub deferred: Vec<SavedNode>,
    #[serde(skip_serializing_if = "is_default")]
    pub joins: Vec<SavedJoin>,
    #[serde(skip_serializing_if = "is_default")]
    pub ended: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub exits: Vec<Value>,
}

/// A node, with its argument or its returned value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedNode {
    pub node: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub value: Option<Value>,
    /// Whether it is the target of a `for` that had no items.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idle: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedJoin {
    pub members: Vec<String>,
    pub arrived: Vec<String>,
}

/// An edge that was taken: its sources (none for `START`), its target (none for `END`) and its label.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SavedRoute(pub Vec<String>, pub Option<String>, pub String);

impl From<Edge> for SavedRoute {
    fn from(edge: Edge) -> Self {
        let sources = edge.sources().iter().map(ToString::to_string).collect();
        Self(
            sources,
            edge.target().map(|node| node.to_string()),
            edge.label().to_owned(),
        )
    }
}

impl fmt::Display for SavedRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources = Vec::from_iter(self.0.iter().map(String::as_str));
        crate::topology::write_edge(f, &sources, self.1.as_deref(), &self.2)
    }
}

/// An attempt that failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Setback {
    pub error: String,
    pub then: Remedy,
}

/// What follows an attempt that failed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Remedy {
    Retry,
    Fallback,
    /// The run fails, and the task runs again only if the thread is resumed.
    Resume,
}

/// What a task gave back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedOutput {
    /// The version of the state that `changes` apply to.
    pub version: u32,
    pub changes: Vec<Change>,
    pub returned: Option<Value>,
}

/// How a state that was read back compares with the fields that it was read from.
#[derive(Clone, Copy)]
pub(crate) struct Fit {
    /// Whether the state would be saved under the same fields as it was read from. If so, later
    /// checkpoints can store only what changed.
    pub is_exact: bool,
    /// Roughly its size in bytes.
    pub size: usize,
}
