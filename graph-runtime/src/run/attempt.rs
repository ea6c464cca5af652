//! One call of a node or of a fallback.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    task::Poll,
};

use pin_project_lite::pin_project;

use super::machine::{Call, Machine};
use crate::{
    BoxError, Context, RunError, TaskContext,
    error::Halt,
    step::task::{Input, TaskOutput},
};

/// Calls a node or a fallback once, and puts its result in `output`. The call is dropped as soon as it
/// has paused, so that no error handling in it can see the pause.
#[inline]
pub(crate) fn attempt<'a, M: Machine>(
    callee: usize,
    input: &'a mut Input,
    state: &'a M::State,
    ctx: &'a Context<M::Deps>,
    output: &'a mut TaskOutput<M::State>,
) -> impl Future<Output = Result<(), Halt>> {
    Attempt {
        ctx,
        work: M::call(
            callee,
            Call {
                state,
                ctx,
                input,
                output,
            },
        ),
    }
}

pin_project! {
    pub(super) struct Attempt<'a, F> {
        #[pin]
        work: F,
        ctx: &'a TaskContext,
    }
}

#[cfg(feature = "testing")]
impl<'a, F> Attempt<'a, F> {
    pub fn new(work: F, ctx: &'a TaskContext) -> Self {
        Self { work, ctx }
    }
}

impl<F: Future<Output = Result<(), BoxError>>> Future for Attempt<'_, F> {
    type Output = Result<(), Halt>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let attempt = self.project();
        let (work, ctx) = (attempt.work, *attempt.ctx);
        let poll = AssertUnwindSafe(|| work.poll(cx));
        let error = match catch_unwind(poll) {
            Ok(Poll::Pending) if !ctx.can_stop_for_pause() => return Poll::Pending,
            Ok(Poll::Ready(Ok(()))) if !ctx.has_paused() => return Poll::Ready(Ok(())),
            Ok(Poll::Ready(Err(error))) if !ctx.has_paused() => RunError::from_node(error),
            Ok(_) => return Poll::Ready(Err(Halt::Paused)),
            Err(panic) => RunError::from_panic("the node", &*panic),
        };
        Poll::Ready(Err(ctx.fail(error)))
    }
}
