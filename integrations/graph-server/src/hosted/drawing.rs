//! A graph's nodes and edges, in LangGraph's form.

use std::collections::VecDeque;

use graph_runtime::{NodeId, Topology};
use serde_json::{Value, json};

use crate::plan::{END_NODE as END, START_NODE as START};

/// Graphs that reuse each other can unfold to any size, so subgraphs past this many stay folded.
const MAX_OPENED: usize = 500;

pub(crate) fn description(graph: Topology) -> Option<&'static str> {
    Some(graph.doc().trim()).filter(|doc| !doc.is_empty())
}

/// Puts the nodes of subgraphs in their place down to `depth`, with ids like `team:writer`. A
/// subgraph below that is one node, with its own drawing in `metadata.graph`.
pub(crate) fn draw(graph: Topology, depth: usize) -> Value {
    Artist {
        open: Vec::new(),
        opened: 0,
    }
    .draw(graph, depth)
}

/// The subgraphs at every depth, under namespaces like `team|writer`.
pub(crate) fn subgraphs(graph: Topology) -> Vec<(String, Topology)> {
    let (mut found, mut open) = (
        Vec::new(),
        VecDeque::from([(String::new(), graph, Vec::new())]),
    );
    while let Some((prefix, graph, mut around)) =
        open.pop_front().filter(|_| found.len() < MAX_OPENED)
    {
        around.push(graph);
        for (node, child) in graph
            .nodes()
            .filter_map(|node| Some((node, node.subgraph()?)))
        {
            found.push((format!("{prefix}{node}"), child));
            if !around.contains(&child) {
                open.push_back((format!("{prefix}{node}|"), child, around.clone()));
            }
        }
    }
    found
}

struct Artist {
    /// The graphs around the one being drawn. None is opened inside itself.
    open: Vec<Topology>,
    opened: usize,
}

#[derive(Default)]
struct Drawing {
    nodes: Vec<Value>,
    edges: Vec<Value>,
}

impl Artist {
    fn draw(&mut self, graph: Topology, depth: usize) -> Value {
        let mut drawing = Drawing::default();
        self.add(&mut drawing, graph, "", depth);
        json!({ "nodes": drawing.nodes, "edges": drawing.edges })
    }

    fn add(&mut self, drawing: &mut Drawing, graph: Topology, prefix: &str, depth: usize) {
        self.open.push(graph);
        self.opened += 1;
        let node = |name: &str, metadata: Value| {
            let id = format!("{prefix}{name}");
            json!({ "id": id, "type": "runnable", "data": { "name": id }, "metadata": metadata })
        };
        let mut inlined = Vec::new();
        drawing.nodes.push(node(START, json!({})));
        for id in graph.nodes() {
            let child = id
                .subgraph()
                .filter(|child| !self.open.contains(child) && self.opened < MAX_OPENED);
            if let Some(child) = child.filter(|_| depth > 0) {
                self.add(drawing, child, &format!("{prefix}{id}:"), depth - 1);
                inlined.push(id);
            } else {
                let child = child.map(|child| self.draw(child, 0));
                let metadata =
                    json!({ "doc": id.doc().trim(), "defer": id.is_deferred(), "graph": child });
                drawing.nodes.push(node(id.name(), metadata));
            }
        }
        drawing.nodes.push(node(END, json!({})));

        let name = |node: Option<NodeId>, outer: &str, inner: &str| match node {
            None => format!("{prefix}{outer}"),
            Some(node) if inlined.contains(&node) => format!("{prefix}{node}:{inner}"),
            Some(node) => format!("{prefix}{node}"),
        };
        for edge in graph.edges() {
            let sources = edge.sources();
            let label = match edge.label() {
                "" => (sources.len() > 1).then_some("join"),
                label => Some(label),
            };
            for index in 0..sources.len().max(1) {
                drawing.edges.push(json!({
                    "source": name(sources.get(index).copied(), START, END),
                    "target": name(edge.target(), END, START),
                    "conditional": edge.is_conditional() || edge.is_fan_out(),
                    "data": label,
                }));
            }
        }
        self.open.pop();
    }
}
