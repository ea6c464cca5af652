//! The calls that generated code makes on a node's expression.
//!
//! Every mention of a node goes through [`bind`], and nothing after it has bounds of its own. A node
//! of the wrong type thus gives the same error everywhere, which rustc prints once.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    any::Any,
    marker::PhantomData,
    mem,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    pin::Pin,
    task::{Context, Poll, ready},
};

use pin_project_lite::pin_project;

use super::{
    callable::{Callable, Form, NoArgument},
    codec::Probe,
};
use crate::{
    BoxError, RunError, State, Update,
    layout::Layout,
    machine::{Call, Datum, Done, unpack},
    state::write_set::WriteSet,
};

/// A node whose form is known to fit the graph.
pub trait Bound<S: State, D>: Callable<S, D, Known> {}

impl<S: State, D, N: Callable<S, D, Known>> Bound<S, D> for N {}

pub struct Known;

pub struct Checked<N, Kind>(N, PhantomData<fn() -> Kind>);

impl<S: State, D, Kind, N: Callable<S, D, Kind>> Callable<S, D, Known> for Checked<N, Kind> {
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

#[inline]
pub fn bind<S: State, D, Clue, N>(
    node: N,
) -> impl Bound<S, D, Argument = N::Argument, Returned = N::Returned, Inner = N::Inner>
where
    N: Form<S, D, Clue> + Callable<S, D, N::Kind>,
{
    Checked(node, PhantomData::<fn() -> N::Kind>)
}

/// Calls a node. `argument` is one of the three functions below.
#[inline(always)]
pub fn run<S: State, D: Send + Sync, N: Bound<S, D>>(
    node: N,
    argument: fn(Option<Datum>) -> Option<N::Argument>,
    keep_returned: bool,
    call: Call<'_, S, D>,
) -> impl Future<Output = Result<(), BoxError>> + Send {
    let (state, ctx, done) = (call.state, call.ctx, call.done);
    let Some(argument) = argument(call.input.take()) else {
        return Running::NoArgument;
    };
    // A function may do some of its work before it gives its future.
    match catch_unwind(AssertUnwindSafe(move || node.call(state, ctx, argument))) {
        Ok(work) => Running::Work {
            work,
            done,
            keep_returned,
        },
        Err(panic) => Running::Panicked { panic },
    }
}

pin_project! {
    /// Not an async block, which would hold its own copy of all that the node is given.
    #[project = Poked]
    enum Running<'a, S: State, F> {
        Work { #[pin] work: F, done: &'a mut Done<S>, keep_returned: bool },
        Panicked { panic: Box<dyn Any + Send> },
        NoArgument,
    }
}

impl<S: State, R: Send + Sync + 'static, F> Future for Running<'_, S, F>
where
    F: Future<Output = Result<(Update<S>, R), BoxError>>,
{
    type Output = Result<(), BoxError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match self.project() {
            Poked::Work {
                work,
                done,
                keep_returned,
            } => {
                let (update, returned) = ready!(work.poll(cx))?;
                done.update = update;
                if *keep_returned {
                    done.returned = Some(Box::new(returned));
                }
                Poll::Ready(Ok(()))
            }
            Poked::Panicked { panic } => resume_unwind(mem::replace(panic, Box::new(()))),
            Poked::NoArgument => Poll::Ready(Err("the task's argument is missing".into())),
        }
    }
}

#[inline]
pub fn passed<A: 'static>(datum: Option<Datum>) -> Option<A> {
    unpack(datum)
}

#[diagnostic::on_unimplemented(
    message = "this node takes an argument of type `{Self}`, but this edge passes none",
    label = "no argument",
    note = "pass one, as in `node(value)` or `for item in list => node(item)`"
)]
pub trait Nothing {
    const VALUE: Self;
}

#[diagnostic::do_not_recommend]
impl Nothing for NoArgument {
    const VALUE: Self = Self;
}

#[diagnostic::do_not_recommend]
impl Nothing for () {
    const VALUE: Self = ();
}

#[inline]
pub fn nothing<A: Nothing>(_: Option<Datum>) -> Option<A> {
    Some(A::VALUE)
}

#[diagnostic::on_unimplemented(
    message = "an `on_error` fallback is given a `RunError`, not `{Self}`",
    note = "write it as `async fn(&State, &Context<Deps>, RunError)`"
)]
pub trait FromError: Sized {
    fn from_error(error: Option<Datum>) -> Option<Self>;
}

#[diagnostic::do_not_recommend]
impl FromError for RunError {
    fn from_error(error: Option<Datum>) -> Option<Self> {
        unpack(error)
    }
}

#[diagnostic::do_not_recommend]
impl<A: Nothing> FromError for A {
    fn from_error(_: Option<Datum>) -> Option<Self> {
        Some(A::VALUE)
    }
}

pub fn failure<A: FromError>(error: Option<Datum>) -> Option<A> {
    A::from_error(error)
}

/// What a node's type says about it.
pub struct Signature<Argument, Returned, Inner> {
    pub writes: WriteSet,
    pub child: Option<&'static Layout>,
    types: PhantomData<fn(Argument, Returned, Inner)>,
}

/// Reads a node's type from a closure that is never called.
#[inline]
pub const fn signature<S: State, D: 'static, N: Bound<S, D>>(
    _: &impl FnOnce(&'static D) -> N,
) -> Signature<N::Argument, N::Returned, N::Inner> {
    Signature {
        writes: N::WRITES,
        child: N::CHILD,
        types: PhantomData,
    }
}

impl<A: Send + Sync + 'static, R: 'static, Inner> Signature<A, R, Inner> {
    #[inline]
    pub fn argument(&self, value: A) -> Datum {
        Box::new(value)
    }

    /// An empty list, for the arguments of a `for`.
    #[inline]
    pub fn items(&self) -> Vec<A> {
        Vec::new()
    }

    #[inline]
    pub fn returned(&self, datum: Option<Datum>) -> Option<R> {
        unpack(datum)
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
    pub fn copier(&self) -> fn(&Datum) -> Option<Datum>
    where
        A: Repeatable,
    {
        |datum| Some(Box::new(datum.downcast_ref::<A>()?.clone()))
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
