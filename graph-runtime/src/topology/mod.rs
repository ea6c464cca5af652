//! A graph's nodes and edges, as data.

pub(crate) mod address;
pub mod layout;
pub(crate) mod path;

use std::{fmt, hash, ptr};

use graph_diagram::Diagram;

use layout::{EdgeKind, EdgeLayout, Layout, Source, Target};

/// The nodes and edges of a graph, from [`Workflow::topology`](crate::Workflow::topology).
#[derive(Clone, Copy)]
pub struct Topology(pub(crate) &'static Layout);

impl Topology {
    /// The graph's name.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The graph's doc comment.
    pub fn doc(self) -> &'static str {
        self.0.doc
    }

    /// The nodes, in declaration order.
    pub fn nodes(self) -> impl ExactSizeIterator<Item = NodeId> {
        (0..self.0.nodes.len()).map(move |index| NodeId::new(self.0, index))
    }

    /// The node with this name or alias.
    pub fn node(self, name: &str) -> Option<NodeId> {
        Some(NodeId::new(self.0, self.0.find(name)?))
    }

    /// The edges: one for each target of each fork, arm and join.
    pub fn edges(self) -> impl ExactSizeIterator<Item = Edge> {
        (0..self.0.edges.len()).map(move |index| Edge { graph: self, index })
    }

    /// A Mermaid flowchart with subgraphs opened to `depth` levels, and folded below that. A graph
    /// is not opened again inside itself. At depth 0 it is the graph's `MERMAID`.
    ///
    /// To write a file for each graph on every build, add this crate to `[build-dependencies]` with
    /// the feature `build`, and call `graph_runtime::build::write_diagrams("diagrams")` in `build.rs`.
    pub fn mermaid(self, depth: usize) -> String {
        self.diagram(depth, &mut Vec::new()).to_string()
    }

    pub(crate) fn diagram(self, depth: usize, open: &mut Vec<Self>) -> Diagram {
        open.push(self);
        let nodes = self.nodes().map(|node| graph_diagram::Node {
            name: node.name().to_owned(),
            deferred: node.is_deferred(),
            fanned_out: self.0.nodes[node.index].fanned_out,
            body: match node.subgraph() {
                None => graph_diagram::Body::Function,
                Some(child) if depth == 0 || open.contains(&child) => graph_diagram::Body::Folded,
                Some(child) => graph_diagram::Body::Opened(child.diagram(depth - 1, open)),
            },
        });
        let nodes = nodes.collect();
        open.pop();
        let edges = self.0.edges.iter().map(|edge| graph_diagram::Edge {
            from: edge.from,
            to: edge.to,
            kind: edge.kind,
            label: edge.label.to_owned(),
        });
        Diagram {
            nodes,
            joins: self.0.joins.iter().map(|join| join.to_vec()).collect(),
            edges: edges.collect(),
        }
    }
}

impl PartialEq for Topology {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Topology {}

impl hash::Hash for Topology {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

impl fmt::Debug for Topology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One node of one graph. `graph!` makes a const for each: `EssayFlow::writer`.
#[derive(Clone, Copy)]
pub struct NodeId {
    /// This is a function, since rustc would follow a reference through the whole layout for each
    /// node's const.
    layout: fn() -> &'static Layout,
    pub(crate) index: usize,
}

impl NodeId {
    pub(crate) const fn new(layout: &'static Layout, index: usize) -> Self {
        let layout = layout.itself;
        Self { layout, index }
    }

    /// The graph that declares it.
    pub fn graph(self) -> Topology {
        Topology((self.layout)())
    }

    /// Its name, without any `r#`.
    pub fn name(self) -> &'static str {
        self.graph().0.nodes[self.index].name
    }

    /// Its doc comment in `graph!`.
    pub fn doc(self) -> &'static str {
        self.graph().0.nodes[self.index].doc
    }

    /// Whether it has `#[defer]`.
    pub fn is_deferred(self) -> bool {
        self.graph().0.nodes[self.index].deferred
    }

    /// The graph that it runs, if it is a subgraph that is known at compile time.
    pub fn subgraph(self) -> Option<Topology> {
        (self.graph().0.nodes[self.index].child)().map(Topology)
    }
}

impl PartialEq for NodeId {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.graph() == other.graph()
    }
}

impl Eq for NodeId {}

impl hash::Hash for NodeId {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        (self.graph(), self.index).hash(state);
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{self}", self.graph().name())
    }
}

/// One declared edge. It displays as `review -> writer (Verdict::Rough)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edge {
    pub(crate) graph: Topology,
    pub(crate) index: usize,
}

impl Edge {
    fn layout(self) -> &'static EdgeLayout {
        &self.graph.0.edges[self.index]
    }

    /// The nodes that it leaves: none for `START`, and several for a join.
    pub fn sources(self) -> Vec<NodeId> {
        let node = |&index: &usize| NodeId::new(self.graph.0, index);
        match self.layout().from {
            Source::Start => Vec::new(),
            Source::Node(index) => vec![node(&index)],
            Source::Join(join) => self.graph.0.joins[join].iter().map(node).collect(),
        }
    }

    /// The node that it leads to, or `None` for `END`.
    pub fn target(self) -> Option<NodeId> {
        match self.layout().to {
            Target::Node(index) => Some(NodeId::new(self.graph.0, index)),
            Target::End => None,
        }
    }

    /// Its arm, condition, loop or exit as written. Empty for a plain edge.
    pub fn label(self) -> &'static str {
        self.layout().label
    }

    /// Whether a route decides if it is taken.
    pub fn is_conditional(self) -> bool {
        self.layout().kind.conditional
    }

    /// Whether it starts one task for each item of a `for`.
    pub fn is_fan_out(self) -> bool {
        matches!(self.layout().kind, EdgeKind { fan_out: true, .. })
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sources: Vec<_> = self.sources().into_iter().map(NodeId::name).collect();
        write_edge(f, &sources, self.target().map(NodeId::name), self.label())
    }
}

pub(crate) fn write_edge(
    f: &mut fmt::Formatter<'_>,
    sources: &[&str],
    target: Option<&str>,
    label: &str,
) -> fmt::Result {
    match sources {
        [] => f.write_str("START")?,
        [only] => f.write_str(only)?,
        _ => write!(f, "[{}]", sources.join(", "))?,
    }
    write!(f, " -> {}", target.unwrap_or("END"))?;
    match label {
        "" => Ok(()),
        label => write!(f, " ({label})"),
    }
}

impl fmt::Debug for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {self}", self.graph.name())
    }
}
