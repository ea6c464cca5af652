//! Checks a node's expression against its graph, and exposes the node's argument and result types.
//!
//! Every use of a node in generated code goes through [`bind`], and the functions that take its
//! result add no bounds of their own. A node of the wrong type thus gives the same error
//! everywhere, which rustc prints once.

#![allow(missing_docs, reason = "public only for generated code")]

use std::marker::PhantomData;

use super::{
    callable::Callable,
    codec::Probe,
    form::{ContextParameter, Form, StateParameter},
};
use crate::{
    BoxError, State, Update,
    state::write_set::WriteSet,
    step::erased::{Erased, unpack},
    topology::layout::Layout,
};

/// A node whose form is known to fit the graph.
pub trait Bound<S: State, D>: Callable<S, D, Known> {}

impl<S: State, D, N: Callable<S, D, Known>> Bound<S, D> for N {}

pub struct Known;

pub struct Fitted<N, Kind>(N, PhantomData<fn() -> Kind>);

impl<S: State, D, Kind, N: Callable<S, D, Kind>> Callable<S, D, Known> for Fitted<N, Kind> {
    type Argument = N::Argument;
    type Returned = N::Returned;
    type Inner = N::Inner;

    const WRITES: WriteSet = N::WRITES;
    const CHILD: Option<&'static Layout> = N::CHILD;

    #[inline]
    fn call<'c>(
        self,
        state: &'c S,
        ctx: &'c crate::Context<D>,
        argument: N::Argument,
    ) -> impl Future<Output = Result<(Update<S>, N::Returned), BoxError>> + Send {
        self.0.call(state, ctx, argument)
    }
}

/// `Callable`, with the node's kind as `Self`. While the kind is unknown, rustc tries no impl of
/// this trait, and so reports no second error.
pub trait Calls<S: State, D, N> {
    type Argument: Send + Sync + 'static;
    type Returned: Send + Sync + 'static;
    type Inner;

    fn fit(
        node: N,
    ) -> impl Bound<S, D, Argument = Self::Argument, Returned = Self::Returned, Inner = Self::Inner>;
}

impl<S: State, D, N: Callable<S, D, Kind>, Kind> Calls<S, D, N> for Kind {
    type Argument = N::Argument;
    type Returned = N::Returned;
    type Inner = N::Inner;

    #[inline]
    fn fit(
        node: N,
    ) -> impl Bound<S, D, Argument = N::Argument, Returned = N::Returned, Inner = N::Inner> {
        Fitted(node, PhantomData::<fn() -> Kind>)
    }
}

#[inline]
pub fn bind<S, D, Clue, Kind, N>(
    node: N,
) -> impl Bound<S, D, Argument = Kind::Argument, Returned = Kind::Returned, Inner = Kind::Inner>
where
    N: Form<S, D, Clue>,
    S: State + StateParameter<N::First, Then<D::Then<N::Kind>> = Kind>,
    D: ContextParameter<N::Second>,
    Kind: Calls<S, D, N>,
{
    Kind::fit(node)
}

/// What a node's type says about it.
pub struct Signature<Argument, Returned, Inner> {
    pub child: Option<&'static Layout>,
    types: PhantomData<fn(Argument, Returned, Inner)>,
}

/// Reads a node's type from a closure that is never called.
#[inline]
pub const fn signature<S: State, D: 'static, N: Bound<S, D>>(
    _: &impl FnOnce(&'static D) -> N,
) -> Signature<N::Argument, N::Returned, N::Inner> {
    Signature {
        child: N::CHILD,
        types: PhantomData,
    }
}

impl<A: Send + Sync + 'static, R: 'static, Inner> Signature<A, R, Inner> {
    #[inline]
    pub fn argument(&self, value: A) -> Erased {
        Box::new(value)
    }

    #[inline]
    pub fn item(&self, items: &mut Vec<A>, value: A) {
        items.push(value);
    }

    #[inline]
    pub fn returned(&self, erased: Option<Erased>) -> Option<R> {
        unpack(erased)
    }

    pub fn probe_argument(&self) -> Probe<A> {
        Probe::NEW
    }

    pub fn probe_returned(&self) -> Probe<R> {
        Probe::NEW
    }

    pub fn probe_inner(&self) -> Probe<Inner> {
        Probe::NEW
    }

    pub fn stand_in<B, Q: SameAs<R>, J>(&self, _fallback: Signature<B, Q, J>) {}

    /// How to copy the argument for another attempt.
    pub fn copier(&self) -> fn(&Erased) -> Option<Erased>
    where
        A: Repeatable,
    {
        |erased| Some(Box::new(erased.downcast_ref::<A>()?.clone()))
    }
}

#[diagnostic::on_unimplemented(
    message = "this fallback returns `{Self}`, but the node's route needs `{Returned}`",
    label = "stands in for the node, so it must return the same type"
)]
pub trait SameAs<Returned> {}

#[diagnostic::do_not_recommend]
impl<T> SameAs<T> for T {}

#[diagnostic::on_unimplemented(
    message = "`#[retry]` needs a copy of the argument for each attempt, and `{Self}` is not `Clone`",
    note = "add `#[derive(Clone)]` to `{Self}`"
)]
pub trait Repeatable: Clone {}

#[diagnostic::do_not_recommend]
impl<T: Clone> Repeatable for T {}
