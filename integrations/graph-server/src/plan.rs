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
    pub pause_before: Breakpoints,
    pub pause_after: Breakpoints,
    pub step_limit: Option<NonZeroU32>,
}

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
}

/// How a run ended.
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
    message: String,
}

impl Failure {
    pub fn of_server(message: impl Into<String>) -> Self {
        Self {
            error: "ServerError".into(),
            message: message.into(),
        }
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
