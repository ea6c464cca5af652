//! Which parts of a graph some transcripts have been through, as a list and as a diagram.

use std::collections::HashMap;

use graph_diagram::{Body, Diagram, Mark, Marks};

use super::{
    Transcript,
    tree::{Ending, GraphId, GraphRun, Route, Task},
};
use crate::{Edge, NodeId, Topology, step::saved::SavedRoute};

impl<T> Transcript<T> {
    /// A Mermaid flowchart of the graph, with the path that was taken in green, how often each edge
    /// was taken, and where the run failed or paused. The subgraphs that it entered are opened.
    pub fn mermaid(&self) -> String {
        match self.turns.last().map(|turn| &turn.run.graph) {
            Some(GraphId::Known(graph)) => graph.coverage_mermaid([self]),
            _ => "flowchart TD\n".to_owned(),
        }
    }
}

impl Topology {
    /// This graph's edges that none of the transcripts took. They may be runs of a graph that has
    /// this one as a subgraph.
    pub fn untaken<'a, T: 'a>(
        self,
        transcripts: impl IntoIterator<Item = &'a Transcript<T>>,
    ) -> Vec<Edge> {
        let taken = self.marks(transcripts).edges;
        self.edges()
            .filter(|edge| !taken.contains_key(&edge.index))
            .collect()
    }

    /// Like [`Transcript::mermaid`], for the sum of many transcripts. They may be runs of a graph
    /// that has this one as a subgraph.
    pub fn coverage_mermaid<'a, T: 'a>(
        self,
        transcripts: impl IntoIterator<Item = &'a Transcript<T>>,
    ) -> String {
        let marks = self.marks(transcripts);
        self.opened_where(&marks).marked(&marks).to_string()
    }

    fn marks<'a, T: 'a>(self, transcripts: impl IntoIterator<Item = &'a Transcript<T>>) -> Marks {
        let (mut marks, mut marker) = (Marks::default(), Marker::default());
        for turn in transcripts
            .into_iter()
            .flat_map(|transcript| &transcript.turns)
        {
            let halt = match turn.ending {
                Ending::Paused => Some(Mark::Paused),
                Ending::Failed(_) => Some(Mark::Failed),
                _ => None,
            };
            marker.search(self, &turn.run, halt, &mut marks);
        }
        marks
    }

    fn opened_where(self, marks: &Marks) -> Diagram {
        let mut diagram = self.diagram(0, &mut Vec::new());
        for (&node, marks) in &marks.subgraphs {
            if let Some(child) = NodeId::new(self.0, node).subgraph() {
                diagram.nodes[node].body = Body::Opened(child.opened_where(marks));
            }
        }
        diagram
    }

    /// Finds the graph's current edge for a stored route. The label may have changed since, so it
    /// is compared only if several edges have the same sources and target.
    fn edge_of(self, SavedRoute(from, to, label): &SavedRoute) -> Option<Edge> {
        let from: Vec<_> = from
            .iter()
            .map(|name| self.node(name))
            .collect::<Option<_>>()?;
        let to = match to {
            Some(name) => Some(self.node(name)?),
            None => None,
        };
        let has_sources = |sources: Vec<NodeId>| {
            sources.len() == from.len() && sources.iter().all(|node| from.contains(node))
        };
        let edges = self
            .edges()
            .filter(|edge| edge.target() == to && has_sources(edge.sources()));
        match Vec::from_iter(edges)[..] {
            [only] => Some(only),
            ref edges => edges.iter().copied().find(|edge| edge.label() == label),
        }
    }
}

#[derive(Default)]
struct Marker<'a> {
    /// The stored routes that have been looked up.
    edges: HashMap<(Topology, &'a SavedRoute), Option<Edge>>,
    /// The graphs that are being marked. One is not opened again inside itself.
    open: Vec<Topology>,
}

impl<'a> Marker<'a> {
    /// Marks each run of `graph` that is `run` or lies within it. `halt` says whether `run` failed
    /// or paused.
    fn search(
        &mut self,
        graph: Topology,
        run: &'a GraphRun,
        halt: Option<Mark>,
        marks: &mut Marks,
    ) {
        if run.is_of(graph) {
            self.mark(graph, run, halt, marks);
        }
        for task in run.steps.iter().flat_map(|step| &step.tasks) {
            for (_, inner, halt) in task.subgraph_runs() {
                self.search(graph, inner, halt, marks);
            }
        }
    }

    fn mark(&mut self, graph: Topology, run: &'a GraphRun, halt: Option<Mark>, marks: &mut Marks) {
        self.open.push(graph);
        for edge in run.routes().filter_map(|route| self.edge(graph, route)) {
            *marks.edges.entry(edge.index).or_default() += 1;
        }
        for task in run.steps.iter().flat_map(|step| &step.tasks) {
            let Some(node) = graph.node(&task.node) else {
                continue;
            };
            raise(marks, node, task.halt().unwrap_or(Mark::Ran));
            let child = node.subgraph().filter(|child| !self.open.contains(child));
            for (key, inner, halt) in task.subgraph_runs() {
                if let Some(child) = child.filter(|&child| key.is_empty() && inner.is_of(child)) {
                    self.mark(
                        child,
                        inner,
                        halt,
                        marks.subgraphs.entry(node.index).or_default(),
                    );
                }
            }
        }
        if let Some(halt) = halt {
            self.stopping_place(graph, run)
                .into_iter()
                .for_each(|node| raise(marks, node, halt));
        }
        self.open.pop();
    }

    /// The nodes at which a run stopped although no task did, as it does at a breakpoint.
    fn stopping_place(&mut self, graph: Topology, run: &'a GraphRun) -> Vec<NodeId> {
        let (tasks, routes, edits) = match run.steps.last() {
            Some(step) => (&step.tasks[..], &step.routes, &step.edits),
            None => (&[][..], &run.entry, &run.edits),
        };
        let rerouted = edits
            .iter()
            .map(|edit| &edit.routes)
            .rfind(|routes| !routes.is_empty());
        match rerouted.unwrap_or(routes)[..] {
            _ if tasks.iter().any(|task| task.halt().is_some()) => Vec::new(),
            [] => tasks
                .iter()
                .filter_map(|task| graph.node(&task.node))
                .collect(),
            ref routes => routes
                .iter()
                .filter_map(|route| self.edge(graph, route)?.target())
                .collect(),
        }
    }

    fn edge(&mut self, graph: Topology, route: &'a Route) -> Option<Edge> {
        match route {
            Route::Live(edge) => Some(*edge),
            Route::Stored(route) => *self
                .edges
                .entry((graph, route))
                .or_insert_with(|| graph.edge_of(route)),
        }
    }
}

fn raise(marks: &mut Marks, node: NodeId, mark: Mark) {
    let drawn = marks.nodes.entry(node.index).or_insert(mark);
    *drawn = mark.max(*drawn);
}

impl GraphRun {
    fn is_of(&self, graph: Topology) -> bool {
        match &self.graph {
            GraphId::Known(known) => *known == graph,
            GraphId::Named(name) => name == graph.name(),
            GraphId::Unknown => false,
        }
    }

    fn has_ended(&self) -> bool {
        let ends = |route: &Route| match route {
            Route::Live(edge) => edge.target().is_none(),
            Route::Stored(SavedRoute(_, to, _)) => to.is_none(),
        };
        self.routes().last().is_some_and(ends)
    }
}

impl Task {
    fn halt(&self) -> Option<Mark> {
        (self.error.as_ref().map(|_| Mark::Failed)).or(self.is_paused.then_some(Mark::Paused))
    }

    /// The key and the run of each subgraph in any attempt. A subgraph that had not ended when the
    /// task failed or paused gets the task's mark.
    fn subgraph_runs(&self) -> impl Iterator<Item = (&str, &GraphRun, Option<Mark>)> {
        let earlier = self.setbacks.iter().flat_map(|setback| &setback.subgraphs);
        let earlier = earlier.map(|(key, run)| (key.as_str(), run, None));
        let last = self.subgraphs.iter();
        earlier.chain(
            last.map(|(key, run)| (key.as_str(), run, self.halt().filter(|_| !run.has_ended()))),
        )
    }
}
