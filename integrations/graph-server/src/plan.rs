//! What a graph is asked to do, and how that ends.

use std::{collections::BTreeMap, num::NonZeroU32};

use graph_runtime::{ErrorKind, NodeId, RunError, Topology};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    json::Fields,
    problem::{Problem, Result},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub start: Start,
    /// The key of the only open question, if the client answered without naming an id. The runtime
    /// is then given the key, so that the answer goes to whatever an edited state asks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer_key: Option<String>,
    /// Whether no person has said to go on, so that a graph which is at a breakpoint stays there.
    #[serde(default)]
    pub holds: bool,
    pub pause_before: Breakpoints,
    pub pause_after: Breakpoints,
    pub step_limit: Option<NonZeroU32>,
    #[serde(default)]
    pub settings: Settings,
}

/// What a run's request and its assistant say for its nodes to read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub context: Fields,
    pub tags: Vec<String>,
    pub metadata: Fields,
}

/// LangGraph's `config`, of a run or of an assistant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recursion_limit: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configurable: Option<Fields>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tags: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Fields>,
}

impl Plan {
    pub fn new(start: Start) -> Self {
        Self {
            start,
            answer_key: None,
            holds: false,
            pause_before: Breakpoints::default(),
            pause_after: Breakpoints::default(),
            step_limit: None,
            settings: Settings::default(),
        }
    }

    /// Lays these settings over the earlier ones, key by key. `configurable` is LangGraph's older name
    /// for `context`.
    pub fn configure(&mut self, config: Config, context: Fields) {
        let names_a_place = |key: &str| key == "thread_id" || key.starts_with("checkpoint_");
        let configurable = config.configurable.into_iter().flatten();
        let settings = &mut self.settings;
        (settings.context).extend(
            configurable
                .filter(|(key, _)| !names_a_place(key))
                .chain(context),
        );
        settings.tags.extend(config.tags.into_iter().flatten());
        settings
            .metadata
            .extend(config.metadata.into_iter().flatten());
        self.step_limit = config.recursion_limit.or(self.step_limit);
    }
}

/// What a run's request asks of the thread before the graph runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Order {
    /// One answer, or a map from questions' ids to answers.
    pub resume: Option<Value>,
    /// Whether an answer with no open question is refused. Otherwise it is dropped.
    pub is_strict: bool,
    /// An edit to make first.
    pub update: Option<Fields>,
    pub goto: Vec<String>,
    /// The checkpoint to start from, if it is not the newest.
    pub checkpoint: Option<u64>,
    /// The checkpoint that must be the newest.
    pub if_checkpoint: Option<u64>,
    /// The version that the thread must have.
    pub if_version: Option<String>,
    /// Whether a sleep or a deadline of the thread must have ended.
    pub if_due: bool,
}

/// What becomes of a run that is asked for while its thread is busy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Strategy {
    #[default]
    Reject,
    /// It waits for the earlier runs.
    Enqueue,
    /// It stops them.
    Interrupt,
    /// It stops them, and removes them with their checkpoints.
    Rollback,
}

/// The number of the checkpoint before a thread's first input. Stored ones count from 1.
pub(crate) const START: u64 = 0;
/// LangGraph's names for where a graph begins and ends.
pub(crate) const START_NODE: &str = "__start__";
pub(crate) const END_NODE: &str = "__end__";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Start {
    /// A new turn. As in LangGraph, it abandons an unfinished one.
    Input(Fields),
    /// The unfinished turn goes on, with these answers by their questions' ids.
    Resume(BTreeMap<String, Value>),
}

/// Nodes by name. `team:writer` names a node in a subgraph, and `*` all those of the outermost graph.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected \"*\" or a list of nodes' names")]
pub(crate) enum Breakpoints {
    One(String),
    Many(Vec<String>),
}

impl Default for Breakpoints {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Breakpoints {
    pub(crate) fn nodes(&self, graph: Topology) -> Result<Vec<NodeId>> {
        let paths = match self {
            Self::One(path) => std::slice::from_ref(path),
            Self::Many(paths) => paths,
        };
        let mut nodes = Vec::new();
        for path in paths.iter().collect::<std::collections::BTreeSet<_>>() {
            match path.as_str() {
                "*" => nodes.extend(graph.nodes()),
                path => nodes.push(find_node(graph, path)?),
            }
        }
        Ok(nodes)
    }
}

pub(crate) fn find_node(mut graph: Topology, path: &str) -> Result<NodeId> {
    let named = |graph: Topology, name: &str| {
        graph.node(name).ok_or_else(|| {
            let names: Vec<_> = graph.nodes().map(NodeId::name).collect();
            Problem::invalid(format_args!(
                "`{}` has no node {name:?}; it has {names:?}",
                graph.name()
            ))
        })
    };
    let mut rest = path;
    while let Some((outer, inner)) = rest.split_once(':') {
        let not_a_graph = || Problem::invalid(format_args!("the node {outer:?} is not a subgraph"));
        (graph, rest) = (
            named(graph, outer)?.subgraph().ok_or_else(not_a_graph)?,
            inner,
        );
    }
    named(graph, rest)
}

pub(crate) struct Edit {
    pub values: Fields,
    pub at: Option<u64>,
    pub as_node: Option<String>,
    pub reroute: bool,
}

/// How a run ended.
#[derive(Clone)]
pub(crate) enum Ending {
    /// The graph finished or paused.
    Success,
    Cancelled,
    Failed(Failure),
}

/// A run's error, as clients get it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    error: String,
    pub message: String,
}

impl Failure {
    pub fn of_server(message: impl Into<String>) -> Self {
        Self {
            error: "ServerError".into(),
            message: message.into(),
        }
    }
}

impl From<Problem> for Ending {
    fn from(problem: Problem) -> Self {
        Self::Failed(Failure::of_server(problem.detail))
    }
}

impl From<RunError> for Ending {
    fn from(error: RunError) -> Self {
        let name = match error.kind() {
            ErrorKind::Cancelled => return Self::Cancelled,
            // LangGraph's clients know this one by its name.
            ErrorKind::StepLimit => "GraphRecursionError".into(),
            kind => format!("{kind:?}Error"),
        };
        Self::Failed(Failure {
            error: name,
            message: error.to_string(),
        })
    }
}
