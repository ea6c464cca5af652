//! A graph with some nodes replaced, or with another start or end.

use std::sync::Arc;

use graph_runtime::{
    __private::{
        Erased,
        testing::{NodeOutput, Overrides, with_overrides},
    },
    BoxedGraph, Graph, NodeId, State,
};

use crate::Stub;

/// Changes a graph for a test. Each method gives a graph, which runs like any other: in memory, on a
/// thread or in a [`Rehearsal`](crate::Rehearsal). Its routes, reducers and policies are the real ones.
pub trait Stubbing: Graph {
    /// Replaces a node, which may belong to a subgraph at any depth. A later stub of the same node
    /// hides an earlier one. All runs of the graph that this gives share the stub's replies.
    fn stub<S: State, Argument: 'static, Output: NodeOutput<S> + Send + 'static>(
        &self,
        stub: Stub<S, Argument, Output>,
    ) -> BoxedGraph<Self::State, Self::Output> {
        with_overrides(
            self,
            Overrides {
                stand_ins: vec![Arc::new(stub)],
                ..Overrides::default()
            },
        )
    }

    /// Makes `node` the whole first step, in place of what follows `START`.
    ///
    /// # Panics
    ///
    /// If `node` belongs to another graph. To start within a subgraph, run that subgraph itself.
    #[track_caller]
    fn start_at(&self, node: NodeId) -> BoxedGraph<Self::State, Self::Output> {
        start(self, node, || None)
    }

    /// Like [`start_at`](Self::start_at), for a node that takes an argument. The run fails if the
    /// argument has another type.
    #[track_caller]
    fn start_with(
        &self,
        node: NodeId,
        argument: impl Clone + Send + Sync + 'static,
    ) -> BoxedGraph<Self::State, Self::Output> {
        start(self, node, move || Some(Box::new(argument.clone())))
    }

    /// Ends the run after the first step in which `node` runs, and gives the state alone. The node's
    /// edges are still followed, so a transcript shows where the run would have gone.
    ///
    /// # Panics
    ///
    /// If `node` belongs to another graph. On a thread, `pause_after` also stops within a subgraph.
    #[track_caller]
    fn stop_after(&self, node: NodeId) -> BoxedGraph<Self::State> {
        assert_own(self, node);
        with_overrides(
            self,
            Overrides {
                stop: Some(node),
                ..Overrides::default()
            },
        )
    }
}

impl<G: Graph> Stubbing for G {}

#[track_caller]
fn start<G: Graph>(
    graph: &G,
    node: NodeId,
    argument: impl Fn() -> Option<Erased> + Send + Sync + 'static,
) -> BoxedGraph<G::State, G::Output> {
    assert_own(graph, node);
    with_overrides(
        graph,
        Overrides {
            start: Some((node, Arc::new(argument))),
            ..Overrides::default()
        },
    )
}

#[track_caller]
fn assert_own(graph: &impl Graph, node: NodeId) {
    let graph = graph.topology();
    assert!(
        node.graph() == graph,
        "`{node:?}` is not a node of `{graph:?}`"
    );
}
