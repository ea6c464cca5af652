//! Runs one task under its policy: its attempts, its timeout and its fallback.

use std::{future::poll_fn, pin::pin};

use tracing::{Instrument, Span};

#[cfg(not(feature = "testing"))]
use super::attempt::attempt;
#[cfg(feature = "testing")]
use super::stand_in::attempt_or_stand_in as attempt;
use super::{inline, machine::Machine, workflow::Workflow};
use crate::{
    Context, ErrorKind, EventKind, RunError, TaskContext, Topics, Value,
    error::Halt,
    event::queue::let_reader_in,
    step::{
        erased::{Erased, Role},
        saved::{Remedy, Setback},
        task::{Input, Task, TaskOutput},
        translate::Translator,
    },
    task::{
        policy::{OnRetry, Policy},
        recorder::TaskStart,
        values::Amend,
    },
    trace,
};

pub(crate) type TaskResult<M> = Result<TaskOutput<<M as Workflow>::State>, Halt>;

/// Prepares `ctx` for `task`, and returns whether a single plain [`attempt`] is enough for the
/// task. Any other task must go through [`supervise`], and so must every task of a recorded run, and
/// every task that needs a span of its own.
#[inline]
pub(crate) fn begin<M: Machine>(task: &Task, ctx: &mut Context<M::Deps>) -> bool {
    ctx.task.begin(task.id(M::LAYOUT));
    task.is_call() && !M::LAYOUT.nodes[task.node].has_policy
}

/// An [`attempt`] within a span that other steps of its node share. It enters the span once for each poll,
/// which is half as often as [`Instrument`] does for a node that never waits.
pub(super) async fn attempt_within<M: Machine>(
    span: &Span,
    task: &mut Task,
    state: &M::State,
    ctx: &Context<M::Deps>,
    output: &mut TaskOutput<M::State>,
) -> Result<(), Halt> {
    let mut work =
        pin!(async { attempt::<M>(task.node, &mut task.input, state, ctx, output).await });
    poll_fn(|cx| span.in_scope(|| work.as_mut().poll(cx))).await
}

/// Runs a task to its end under its policy, and reports it to the recorder, the stream and tracing.
pub(crate) async fn supervise<M: Machine>(
    task: &mut Task,
    state: &M::State,
    ctx: &mut Context<M::Deps>,
) -> TaskResult<M> {
    let node = task.node;
    if !task.is_call() {
        return Ok(TaskOutput::default());
    }
    match ctx
        .recorder()
        .map(|recorder| recorder.start_task(&ctx.address()))
    {
        None | Some(TaskStart::Unfinished) => {}
        Some(TaskStart::Waiting) => return Err(Halt::Paused),
        Some(TaskStart::Finished(saved)) => {
            let translator = Translator::new(M::LAYOUT, M::codecs());
            let output = translator.and_then(|translator| translator.load_output(node, &saved));
            return output.map_err(|error| ctx.fail(error));
        }
    }

    if ctx.scope.wants(Topics::NODES) {
        announce::<M>(ctx, task.input.argument()).await;
    }
    let mut result = follow_policy::<M>(node, task.input.take(), state, ctx).await;
    if let (Ok(output), Some(Amend(amend))) = (&mut result, ctx.scope.run.values.get())
        && let Some(codec) = M::codecs().state
    {
        (codec.visit)(&mut output.update, &|value| amend(ctx, value));
    }
    if let Err(Halt::Failed(error)) = &result
        && !error.ends_thread()
    {
        note_setback(ctx, error, Remedy::Resume);
    }
    if ctx.scope.wants(Topics::NODES) {
        report::<M>(ctx, &result).await;
    }
    result
}

/// An [`attempt`] within its span.
fn traced<'a, M: Machine>(
    callee: usize,
    input: &'a mut Input,
    state: &'a M::State,
    ctx: &'a Context<M::Deps>,
    output: &'a mut TaskOutput<M::State>,
) -> impl Future<Output = Result<(), Halt>> {
    let span = trace::node_span(ctx.id().node.name(), ctx.id(), ctx.step(), ctx.attempt());
    let work = span.in_scope(|| attempt::<M>(callee, input, state, ctx, output));
    inline::map(work.instrument(span.clone()), move |result| {
        trace::end(&span, &result);
        result
    })
}

async fn follow_policy<M: Machine>(
    node: usize,
    mut argument: Option<Erased>,
    state: &M::State,
    ctx: &mut Context<M::Deps>,
) -> TaskResult<M> {
    let policy = M::policy(node, ctx.deps());
    if policy.on_retry() != OnRetry::Never {
        ctx.progress().on_retry = policy.on_retry();
    }
    let Policy {
        retry,
        timeout,
        fallback,
        ..
    } = policy;
    let mut output = TaskOutput::default();
    let error = loop {
        let is_last = ctx.attempt() >= retry.attempts;
        let argument = if is_last {
            argument.take()
        } else {
            argument.as_ref().and_then(retry.copy_argument)
        };
        let mut input = argument.map_or(Input::Plain, |argument| Input::Item(0, argument));
        let work = traced::<M>(node, &mut input, state, ctx, &mut output);
        let result = match timeout {
            None => work.await,
            Some(limit) => tokio::time::timeout(limit, work).await.unwrap_or_else(|_| {
                let message = format!("the node took longer than {limit:?}");
                Err(ctx.fail(RunError::new(ErrorKind::NodeTimeout, message)))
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
                note_setback(ctx, &error, Remedy::Retry);
                let error = error.to_string();
                ctx.announce(EventKind::Retry {
                    attempt,
                    delay,
                    error,
                })
                .await;
                tokio::time::sleep(delay).await;
                ctx.task.next_attempt()?;
            }
            settled => return settled.map(|()| output),
        }
    };

    let Some(fallback) = fallback else {
        return Err(error.into());
    };
    note_setback(ctx, &error, Remedy::Fallback);
    let announced = error.to_string();
    ctx.announce(EventKind::Fallback { error: announced }).await;
    ctx.task.next_attempt()?;
    let mut input = Input::Item(0, Box::new(error));
    traced::<M>(fallback, &mut input, state, ctx, &mut output).await?;
    Ok(output)
}

fn note_setback(ctx: &TaskContext, error: &RunError, then: Remedy) {
    if let Some(recorder) = ctx.recorder() {
        // If the note is too long to store, that failure must not replace the node's own error.
        _ = recorder.note_setback(
            ctx.address(),
            Setback {
                error: error.to_string(),
                then,
            },
        );
    }
}

fn show<M: Machine>(role: Role, erased: Option<&Erased>) -> Option<Value> {
    let shown = ((M::codecs().data)(role).encode)(&**erased?);
    Some(shown.unwrap_or_else(|error| Value::text(format!("<{error}>"))))
}

async fn announce<M: Machine>(ctx: &Context<M::Deps>, argument: Option<&Erased>) {
    let argument = show::<M>(Role::Argument(ctx.id().node.index), argument);
    ctx.announce(EventKind::NodeStart { argument }).await;
    // Yield, so that the reader gets this event before the node can block the thread.
    let_reader_in().await;
}

async fn report<M: Machine>(ctx: &Context<M::Deps>, result: &TaskResult<M>) {
    let kind = match result {
        Ok(output) => EventKind::NodeEnd {
            returned: show::<M>(
                Role::Returned(ctx.id().node.index),
                output.returned.as_ref(),
            ),
        },
        Err(Halt::Paused) => EventKind::NodePaused,
        Err(Halt::Failed(error)) => EventKind::NodeFailed {
            error: error.to_string(),
        },
    };
    ctx.announce(kind).await;
}

/// Records a task's output at once, so that a failure elsewhere in the step does not repeat the task.
pub(super) async fn save<M: Machine>(
    ctx: &Context<M::Deps>,
    output: &TaskOutput<M::State>,
) -> Result<(), RunError> {
    let Some(recorder) = ctx.recorder() else {
        return Ok(());
    };
    let translator = Translator::new(M::LAYOUT, M::codecs())?;
    let saved = translator.save_output(ctx.id().node.index, output)?;
    recorder.finish_task(&ctx.address(), saved)?;
    recorder.flush().await
}
