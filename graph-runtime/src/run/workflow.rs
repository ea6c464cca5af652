//! What the type of a graph says about it.

use std::fmt;

use crate::{State, Topology, state::write_set::WriteSet, topology::layout::Layout};

/// What every graph has, even before it is given its deps. To run one, see [`Graph`](crate::Graph).
pub trait Workflow: Send + Sync + Sized {
    /// The state that it works on.
    type State: State;
    /// What a finished run gives: the state, or `(state, exit)` if it has typed exits.
    type Output: Ending<Self::State>;

    /// Its nodes and edges.
    fn topology(&self) -> Topology;

    /// Makes this graph usable as a node of a graph that has a different state type.
    ///
    /// `input` is `|parent| child` or `|parent, argument| child`, where `parent` is a reference.
    /// `output` is `|child| update` or `|child, exit| update`. The node returns the child's exit.
    fn map<Input, Output>(self, input: Input, output: Output) -> Mapped<Self, Input, Output> {
        Mapped {
            graph: self,
            input,
            output,
        }
    }

    #[doc(hidden)]
    const __WRITES: WriteSet = WriteSet::ANY;

    #[doc(hidden)]
    const __LAYOUT: Option<&'static Layout> = None;
}

/// A subgraph with a state of its own, from [`Workflow::map`].
#[derive(Clone, Copy)]
pub struct Mapped<G, Input, Output> {
    pub(crate) graph: G,
    pub(crate) input: Input,
    pub(crate) output: Output,
}

impl<G: Workflow, Input, Output> fmt::Debug for Mapped<G, Input, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.map(..)", self.graph.topology().name())
    }
}

/// What a finished run gives: the state `S`, or `(S, Exit)` if the graph has typed exits.
pub trait Ending<S>: Send + Sync + Sized + 'static {
    /// The type in `END(value)`, or `()`.
    type Exit: Send + Sync + 'static;

    #[doc(hidden)]
    fn __assemble(state: S, exit: Self::Exit) -> Self;
}

impl<S: State> Ending<S> for S {
    type Exit = ();

    fn __assemble(state: S, (): ()) -> S {
        state
    }
}

impl<S: State, Exit: Send + Sync + 'static> Ending<S> for (S, Exit) {
    type Exit = Exit;

    fn __assemble(state: S, exit: Exit) -> Self {
        (state, exit)
    }
}
