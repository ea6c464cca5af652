//! Calls a node, for the step loop.
//!
//! The functions that handle a node's future are `#[inline]` only when debug assertions are off.
//! Inlined into unoptimised code, they would make one stack frame reserve room for every node's
//! future.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    any::Any,
    mem,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    pin::Pin,
    task::{self, Poll, ready},
};

use pin_project_lite::pin_project;

use super::{callable::NoArgument, signature::Bound};
use crate::{
    BoxError, Context, RunError, State, Update,
    run::machine::Call,
    state::write_set::WriteSet,
    step::{
        erased::{Erased, unpack},
        task::TaskOutput,
    },
};

type Called<S, Returned> = Result<(Update<S>, Returned), BoxError>;

/// A node whose argument is passed with its type erased. Generated code builds each callee in a
/// function of its own, so that rustc type-checks the node only once.
pub trait Callee<S: State, D> {
    type Returned: Send + Sync + 'static;

    const WRITES: WriteSet;

    /// Starts the node, or returns `None` if its argument is missing.
    fn call<'c>(
        self,
        state: &'c S,
        ctx: &'c Context<D>,
        argument: Option<Erased>,
    ) -> Option<impl Future<Output = Called<S, Self::Returned>> + Send>;
}

struct Unpacking<N, A>(N, fn(Option<Erased>) -> Option<A>);

impl<S: State, D, N: Bound<S, D>> Callee<S, D> for Unpacking<N, N::Argument> {
    type Returned = N::Returned;

    const WRITES: WriteSet = N::WRITES;

    #[cfg_attr(not(debug_assertions), inline)]
    fn call<'c>(
        self,
        state: &'c S,
        ctx: &'c Context<D>,
        argument: Option<Erased>,
    ) -> Option<impl Future<Output = Called<S, N::Returned>> + Send> {
        Some(self.0.call(state, ctx, self.1(argument)?))
    }
}

/// Wraps a node as a [`Callee`]. `argument` recovers the node's argument from the erased value, and
/// is [`passed`], [`nothing`] or [`failure`].
#[cfg_attr(not(debug_assertions), inline)]
pub fn callee<S: State, D, N: Bound<S, D>>(
    node: N,
    argument: fn(Option<Erased>) -> Option<N::Argument>,
) -> impl Callee<S, D> {
    Unpacking(node, argument)
}

pub const fn writes<S: State, D: 'static, N: Callee<S, D>>(
    _: &impl FnOnce(&'static D) -> N,
) -> WriteSet {
    N::WRITES
}

#[cfg_attr(not(debug_assertions), inline)]
pub fn run<'a, S: State, D, N: Callee<S, D>>(
    make: impl FnOnce(&'a D) -> N,
    keep_returned: bool,
    call: Call<'a, S, D>,
) -> impl Future<Output = Result<(), BoxError>> + Send {
    let (state, ctx, argument) = (call.state, call.ctx, call.input.take());
    // Evaluating the node's expression and creating its future are part of the task, so a panic in
    // either fails the task.
    let start = AssertUnwindSafe(move || make(ctx.deps()).call(state, ctx, argument));
    match catch_unwind(start) {
        Ok(Some(work)) => Running::Work {
            work,
            output: call.output,
            keep_returned,
        },
        Ok(None) => Running::NoArgument,
        Err(panic) => Running::Panicked { panic },
    }
}

pin_project! {
    /// The future of one call of a node. An async block would be larger, since it would hold its
    /// own copy of the node's arguments.
    #[project = Stage]
    enum Running<'a, S: State, F> {
        Work { #[pin] work: F, output: &'a mut TaskOutput<S>, keep_returned: bool },
        Panicked { panic: Box<dyn Any + Send> },
        NoArgument,
    }
}

impl<S: State, R: Send + Sync + 'static, F> Future for Running<'_, S, F>
where
    F: Future<Output = Called<S, R>>,
{
    type Output = Result<(), BoxError>;

    #[cfg_attr(not(debug_assertions), inline)]
    fn poll(self: Pin<&mut Self>, cx: &mut task::Context<'_>) -> Poll<Self::Output> {
        match self.project() {
            Stage::Work {
                work,
                output,
                keep_returned,
            } => {
                let (update, returned) = ready!(work.poll(cx))?;
                output.update = update;
                if *keep_returned {
                    output.returned = Some(Box::new(returned));
                }
                Poll::Ready(Ok(()))
            }
            Stage::Panicked { panic } => resume_unwind(mem::replace(panic, Box::new(()))),
            Stage::NoArgument => Poll::Ready(Err("the task's argument is missing".into())),
        }
    }
}

#[inline]
pub fn passed<A: 'static>(erased: Option<Erased>) -> Option<A> {
    unpack(erased)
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
pub fn nothing<A: Nothing>(_: Option<Erased>) -> Option<A> {
    Some(A::VALUE)
}

#[diagnostic::on_unimplemented(
    message = "an `on_error` fallback is given a `RunError`, not `{Self}`",
    note = "write it as `async fn(&State, &Context<Deps>, RunError)`"
)]
pub trait FromError: Sized {
    fn from_error(error: Option<Erased>) -> Option<Self>;
}

#[diagnostic::do_not_recommend]
impl FromError for RunError {
    fn from_error(error: Option<Erased>) -> Option<Self> {
        unpack(error)
    }
}

#[diagnostic::do_not_recommend]
impl<A: Nothing> FromError for A {
    fn from_error(_: Option<Erased>) -> Option<Self> {
        Some(A::VALUE)
    }
}

pub fn failure<A: FromError>(error: Option<Erased>) -> Option<A> {
    A::from_error(error)
}
