//! What `graph!` generates, and the step loop drives.

#![allow(missing_docs, reason = "public only for generated code")]

use super::workflow::Workflow;
use crate::{
    BoxError, Context, State,
    step::{
        erased::{Codecs, Erased},
        next::Next,
        task::{Input, TaskOutput},
    },
    task::policy::Policy,
    topology::layout::{Layout, Source},
};

/// One compiled graph.
pub trait Machine: Workflow + Copy + 'static {
    type Deps: Send + Sync + 'static;

    const LAYOUT: &'static Layout;

    /// Calls one node or one `on_error` fallback. The fallbacks are numbered after the nodes.
    fn call(
        callee: usize,
        call: Call<'_, Self::State, Self::Deps>,
    ) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// Follows the edges that leave `from`.
    fn route(
        from: Source,
        returned: Option<Erased>,
        state: &Self::State,
        deps: &Self::Deps,
        next: &mut Next<'_>,
    );

    fn policy(node: usize, deps: &Self::Deps) -> Policy;

    fn codecs() -> Codecs<Self::State>;
}

/// A node's inputs, and the place for its result. All are borrowed, since copying them through each
/// layer between the step loop and the node would take most of a step's time.
pub struct Call<'a, S: State, D> {
    pub(crate) state: &'a S,
    pub(crate) ctx: &'a Context<D>,
    pub(crate) input: &'a mut Input,
    pub(crate) output: &'a mut TaskOutput<S>,
}
