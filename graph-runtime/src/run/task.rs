//! Runs one task: its attempts, its timeout and its fallback.

use std::{
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    task::Poll,
};

use super::frontier::{Input, Task};
use crate::{
    Context, ErrorKind, EventKind, RunError, Topics, Value,
    error::Halt,
    machine::{Call, Datum, Done, Machine, Role},
    node::policy::Policy,
};

pub(crate) type TaskResult<M> = Result<Done<<M as crate::Workflow>::State>, Halt>;

/// Runs `task` to its end. `ctx` is reused from task to task, so that a step allocates nothing.
pub(crate) async fn run_task<M: Machine>(
    task: Task,
    step: u64,
    state: &M::State,
    ctx: &mut Context<M::Deps>,
) -> TaskResult<M> {
    let node = task.node;
    ctx.task.begin(task.id(M::LAYOUT), step);
    let argument = match task.input {
        Input::Plain => None,
        Input::Item(_, argument) => Some(argument),
        Input::NoItems => return Ok(Done::default()),
    };
    if let Some(journal) = &ctx.scope.run.journal
        && let Some(earlier) = journal.earlier_result::<M>(&ctx.address(), node)
    {
        return earlier.map_err(|halt| ctx.place(halt));
    }

    if ctx.scope.wants(Topics::NODES) {
        Box::pin(announce::<M>(ctx, argument.as_ref())).await;
    }
    let result = if M::LAYOUT.nodes[node].has_policy {
        Box::pin(follow_policy::<M>(node, argument, state, ctx)).await
    } else {
        attempt::<M>(node, argument, state, ctx).await
    };
    if ctx.scope.wants(Topics::NODES) {
        Box::pin(report::<M>(ctx, &result)).await;
    }
    result
}

/// Calls a node or a fallback once. The call is dropped as soon as it has paused, so that no error
/// handling in it can see the pause.
async fn attempt<M: Machine>(
    callee: usize,
    argument: Option<Datum>,
    state: &M::State,
    ctx: &Context<M::Deps>,
) -> TaskResult<M> {
    let span =
        tracing::info_span!("node", name = %ctx.id(), step = ctx.step(), attempt = ctx.attempt());
    let mut work = pin!(M::call(
        callee,
        Call {
            state,
            ctx,
            argument
        }
    ));
    poll_fn(|cx| {
        let _entered = span.enter();
        let error = match catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(cx))) {
            Ok(Poll::Pending) if !ctx.can_stop_for_pause() => return Poll::Pending,
            Ok(Poll::Ready(Ok(done))) if !ctx.has_paused() => return Poll::Ready(Ok(done)),
            Ok(Poll::Ready(Err(error))) if !ctx.has_paused() => RunError::from_node(error),
            Ok(_) => return Poll::Ready(Err(Halt::Paused)),
            Err(panic) => RunError::from_panic("the node", &*panic),
        };
        Poll::Ready(Err(ctx.place(error.into())))
    })
    .await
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
    let error = loop {
        let is_last = ctx.attempt() >= retry.attempts;
        let argument = if is_last {
            argument.take()
        } else {
            argument.as_ref().and_then(retry.copy_argument)
        };
        let work = attempt::<M>(node, argument, state, ctx);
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
            settled => return settled,
        }
    };

    let Some(fallback) = fallback else {
        return Err(error.into());
    };
    let announced = error.to_string();
    ctx.announce(EventKind::Fallback { error: announced }).await;
    ctx.task.next_attempt();
    attempt::<M>(fallback, Some(Box::new(error)), state, ctx).await
}

fn show<M: Machine>(role: Role, datum: Option<&Datum>) -> Option<Value> {
    let shown = ((M::codecs().data)(role).encode)(&**datum?);
    Some(shown.unwrap_or_else(|error| Value::text(format!("<{error}>"))))
}

async fn announce<M: Machine>(ctx: &Context<M::Deps>, argument: Option<&Datum>) {
    let argument = show::<M>(Role::Argument(ctx.id().node.index), argument);
    ctx.announce(EventKind::NodeStart { argument }).await;
    // The stream's reader drives the run, and should see this before the node can block it.
    let mut yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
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
