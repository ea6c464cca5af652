//! The static description that `graph!` writes for each graph. [`Topology`](super::Topology) is its public face.

#![allow(missing_docs, reason = "public only for generated code")]

pub use graph_diagram::{EdgeKind, Source, Target};

#[derive(Debug)]
pub struct Layout {
    pub itself: fn() -> &'static Layout,
    pub name: &'static str,
    pub doc: &'static str,
    pub nodes: &'static [NodeLayout],
    /// The members of each join.
    pub joins: &'static [&'static [usize]],
    pub edges: &'static [EdgeLayout],
    pub typed_exit: bool,
}

#[derive(Debug)]
pub struct NodeLayout {
    pub name: &'static str,
    pub doc: &'static str,
    /// Names that stored threads may still use for it.
    pub aliases: &'static [&'static str],
    pub deferred: bool,
    /// Whether the node is the target of a `for`.
    pub fanned_out: bool,
    pub takes_argument: bool,
    pub binds_returned: bool,
    pub has_policy: bool,
    /// The joins that it is a member of.
    pub joins: &'static [usize],
    /// Returns the layout of the node's subgraph. It is a function, since a graph may contain
    /// itself.
    pub child: fn() -> Option<&'static Layout>,
}

impl NodeLayout {
    pub const PLAIN: Self = Self {
        name: "node",
        doc: "",
        aliases: &[],
        deferred: false,
        fanned_out: false,
        takes_argument: false,
        binds_returned: false,
        has_policy: false,
        joins: &[],
        child: || None,
    };
}

#[derive(Debug)]
pub struct EdgeLayout {
    pub from: Source,
    pub to: Target,
    pub kind: EdgeKind,
    pub label: &'static str,
}

impl Layout {
    /// Finds a node by its name, or by one that it used to have.
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        let nodes = || self.nodes.iter();
        let current = nodes().position(|node| node.name == name);
        current.or_else(|| nodes().position(|node| node.aliases.contains(&name)))
    }

    pub(crate) fn names(&self, nodes: impl IntoIterator<Item = usize>) -> Vec<&'static str> {
        nodes.into_iter().map(|n| self.nodes[n].name).collect()
    }
}
