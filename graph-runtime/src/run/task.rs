//! Runs one task: its attempts, its timeout and its fallback.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    task::Poll,
};

use pin_project_lite::pin_project;
use tracing::{Instrument, Level, level_filters::LevelFilter};

use super::frontier::{Input, Task};
use crate::{
    BoxError, Context, ErrorKind, EventKind, RunError, TaskContext, Topics, Value,
    error::Halt,
    machine::{Call, Datum, Done, Machine, Role},
    node::policy::Policy,
    sink::let_reader_in,
};

pub(crate) type TaskResult<M> = Result<Done<<M as crate::Workflow>::State>, Halt>;

/// Readies `ctx` for `task`, and says whether one bare [`attempt`] will do, unless the run
/// supervises every task. Any other is for [`supervise`]. `ctx` is reused from task to task, so
/// that a step allocates nothing.
#[inline(always)]
pub(crate) fn begin<M: Machine>(task: &Task, ctx: &mut Context<M::Deps>) -> bool {
    ctx.task.begin(task.id(M::LAYOUT));
    task.is_call() && !M::LAYOUT.nodes[task.node].has_policy && LevelFilter::current() < Level::INFO
}

/// Runs a task to its end, minding its policy, its thread, its listener and tracing.
pub(crate) async fn supervise<M: Machine>(
    task: &mut Task,
    state: &M::State,
    ctx: &mut Context<M::Deps>,
) -> TaskResult<M> {
    let node = task.node;
    if !task.is_call() {
        return Ok(Done::default());
    }
    if let Some(journal) = &ctx.scope.run.journal
        && let Some(earlier) = journal.earlier_result::<M>(&ctx.address(), node)
    {
        return earlier.map_err(|halt| ctx.place(halt));
    }

    if ctx.scope.wants(Topics::NODES) {
        announce::<M>(ctx, task.input.argument()).await;
    }
    let result = follow_policy::<M>(node, task.input.take(), state, ctx).await;
    if ctx.scope.wants(Topics::NODES) {
        report::<M>(ctx, &result).await;
    }
    result
}

/// Calls a node or a fallback once, and puts its result in `done`. The call is dropped as soon as it
/// has paused, so that no error handling in it can see the pause.
#[inline(always)]
pub(crate) fn attempt<'a, M: Machine>(
    callee: usize,
    input: &'a mut Input,
    state: &'a M::State,
    ctx: &'a Context<M::Deps>,
    done: &'a mut Done<M::State>,
) -> impl Future<Output = Result<(), Halt>> {
    Attempt {
        ctx,
        work: M::call(
            callee,
            Call {
                state,
                ctx,
                input,
                done,
            },
        ),
    }
}

pin_project! {
    struct Attempt<'a, F> {
        #[pin]
        work: F,
        ctx: &'a TaskContext,
    }
}

impl<F: Future<Output = Result<(), BoxError>>> Future for Attempt<'_, F> {
    type Output = Result<(), Halt>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut std::task::Context<'_>) -> Poll<Self::Output> {
        let attempt = self.project();
        let (work, ctx) = (attempt.work, *attempt.ctx);
        let poll = AssertUnwindSafe(
            #[inline(always)]
            || work.poll(cx),
        );
        let error = match catch_unwind(poll) {
            Ok(Poll::Pending) if !ctx.can_stop_for_pause() => return Poll::Pending,
            Ok(Poll::Ready(Ok(()))) if !ctx.has_paused() => return Poll::Ready(Ok(())),
            Ok(Poll::Ready(Err(error))) if !ctx.has_paused() => RunError::from_node(error),
            Ok(_) => return Poll::Ready(Err(Halt::Paused)),
            Err(panic) => RunError::from_panic("the node", &*panic),
        };
        Poll::Ready(Err(ctx.place(error.into())))
    }
}

/// An [`attempt`] within its span.
fn traced<'a, M: Machine>(
    callee: usize,
    input: &'a mut Input,
    state: &'a M::State,
    ctx: &'a Context<M::Deps>,
    done: &'a mut Done<M::State>,
) -> impl Future<Output = Result<(), Halt>> {
    let span =
        tracing::info_span!("node", name = %ctx.id(), step = ctx.step(), attempt = ctx.attempt());
    let work = span.in_scope(|| attempt::<M>(callee, input, state, ctx, done));
    work.instrument(span)
}

async fn follow_policy<M: Machine>(
    node: usize,
    mut argument: Option<Datum>,
    state: &M::State,
    ctx: &mut Context<M::Deps>,
) -> TaskResult<M> {
    let Policy {
        retry,
        timeout,
        fallback,
        ..
    } = M::policy(node, ctx.deps());
    let mut done = Done::default();
    let error = loop {
        let is_last = ctx.attempt() >= retry.attempts;
        let argument = if is_last {
            argument.take()
        } else {
            argument.as_ref().and_then(retry.copy_argument)
        };
        let mut input = argument.map_or(Input::Plain, |argument| Input::Item(0, argument));
        let work = traced::<M>(node, &mut input, state, ctx, &mut done);
        let result = match timeout {
            None => work.await,
            Some(limit) => tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
                let message = format!("the node took longer than {limit:?}");
                Err(ctx.place(RunError::new(ErrorKind::NodeTimeout, message).into()))
            }),
        };
        match result {
            Err(Halt::Failed(_)) if ctx.has_paused() => return Err(Halt::Paused),
            Err(Halt::Failed(error)) if !error.ends_thread() => {
                if is_last || !(retry.when)(&error) {
                    break error;
                }
                let (attempt, delay) = (ctx.attempt(), retry.delay(ctx.attempt()));
                tracing::warn!(%error, attempt, ?delay, "retrying");
                let error = error.to_string();
                ctx.announce(EventKind::Retry {
                    attempt,
                    delay,
                    error,
                })
                .await;
                tokio::time::sleep(delay).await;
                ctx.task.next_attempt();
            }
            settled => return settled.map(|()| done),
        }
    };

    let Some(fallback) = fallback else {
        return Err(error.into());
    };
    let announced = error.to_string();
    ctx.announce(EventKind::Fallback { error: announced }).await;
    ctx.task.next_attempt();
    let mut input = Input::Item(0, Box::new(error));
    traced::<M>(fallback, &mut input, state, ctx, &mut done).await?;
    Ok(done)
}

fn show<M: Machine>(role: Role, datum: Option<&Datum>) -> Option<Value> {
    let shown = ((M::codecs().data)(role).encode)(&**datum?);
    Some(shown.unwrap_or_else(|error| Value::text(format!("<{error}>"))))
}

async fn announce<M: Machine>(ctx: &Context<M::Deps>, argument: Option<&Datum>) {
    let argument = show::<M>(Role::Argument(ctx.id().node.index), argument);
    ctx.announce(EventKind::NodeStart { argument }).await;
    // The reader should see this before the node can block it.
    let_reader_in().await;
}

async fn report<M: Machine>(ctx: &Context<M::Deps>, result: &TaskResult<M>) {
    let kind = match result {
        Ok(done) => EventKind::NodeEnd {
            returned: show::<M>(Role::Returned(ctx.id().node.index), done.returned.as_ref()),
        },
        Err(Halt::Paused) => EventKind::NodePaused,
        Err(Halt::Failed(error)) => EventKind::NodeFailed {
            error: error.to_string(),
        },
    };
    ctx.announce(kind).await;
}
