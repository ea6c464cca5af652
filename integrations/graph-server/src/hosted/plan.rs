//! What a graph is asked to do, and how that ends.

use std::{collections::BTreeMap, num::NonZeroU32};

use graph_runtime::{ErrorKind, NodeId, RunError, Topology};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Fields;
use crate::problem::{Problem, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub start: Start,
    pub pause_before: Breakpoints,
    pub pause_after: Breakpoints,
    pub step_limit: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Start {
    /// A new turn. As in LangGraph, it abandons an unfinished one.
    Input(Fields),
    /// With answers by their questions' ids.
    Resume(BTreeMap<String, Value>),
}

/// Nodes by name, with `team:writer` for one in a subgraph, and `*` for all that are not.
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
    pub(super) fn nodes(&self, graph: Topology) -> Result<Vec<NodeId>> {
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

pub(super) fn find_node(mut graph: Topology, path: &str) -> Result<NodeId> {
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

pub(crate) enum Ending {
    /// It finished or paused.
    Settled,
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
