//! What `graph!` generates, and the step loop drives.

#![allow(missing_docs, reason = "public only for generated code")]

use std::any::Any;

use crate::{
    BoxError, Context, State, Update,
    layout::{Layout, Source},
    node::{codec::DatumCodec, policy::Policy},
    run::{frontier::Input, next::Next},
    state::stored::StateCodec,
};

/// An argument, a returned value or an exit. Generated code has checked its type at both ends; it
/// cannot name the type, which is why it travels erased.
pub type Datum = Box<dyn Any + Send + Sync>;

/// One compiled graph.
pub trait Machine: crate::Workflow + Copy + 'static {
    type Deps: Send + Sync + 'static;

    const LAYOUT: &'static Layout;

    /// Calls one node, or one `on_error` fallback; those are numbered after the nodes.
    fn call(
        callee: usize,
        call: Call<'_, Self::State, Self::Deps>,
    ) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// Follows the edges that leave `from`.
    fn route(
        from: Source,
        returned: Option<Datum>,
        state: &Self::State,
        deps: &Self::Deps,
        next: &mut Next<'_>,
    );

    fn policy(node: usize, deps: &Self::Deps) -> Policy;

    fn codecs() -> Codecs<Self::State>;
}

/// What a node is called with, and where its result goes. All are borrowed, since copying them at
/// each level between the step loop and the node would be most of a step.
pub struct Call<'a, S: State, D> {
    pub(crate) state: &'a S,
    pub(crate) ctx: &'a Context<D>,
    pub(crate) input: &'a mut Input,
    pub(crate) done: &'a mut Done<S>,
}

/// What a task gave back.
pub struct Done<S: State> {
    pub(crate) update: Update<S>,
    /// Kept only if an edge binds it.
    pub(crate) returned: Option<Datum>,
}

impl<S: State> Default for Done<S> {
    fn default() -> Self {
        Self {
            update: Default::default(),
            returned: None,
        }
    }
}

/// How a graph's values are stored and shown, where their types allow it.
pub struct Codecs<S: State> {
    pub state: Option<&'static StateCodec<S>>,
    pub data: fn(Role) -> DatumCodec,
}

/// What a [`Datum`] is to its graph.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Argument(usize),
    Returned(usize),
    Exit,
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

/// The value in a datum, where no datum stands for `()`.
#[inline]
pub(crate) fn unpack<T: 'static>(datum: Option<Datum>) -> Option<T> {
    let datum = datum.unwrap_or_else(|| Box::new(()));
    datum.downcast().ok().map(|value| *value)
}
