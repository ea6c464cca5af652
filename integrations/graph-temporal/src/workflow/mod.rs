//! The Temporal workflow, which is the same for every graph.
//!
//! The workflow only schedules activities. The graph's own code, its routes and reducers included, runs in activities,
//! so changing a graph never breaks the replay of a history. Changing what this module schedules
//! does break replays, so guard such a change with `ctx.patched`.

pub(crate) mod progress;
mod tasks;

use std::{collections::BTreeSet, pin::pin, time::Duration};

use futures::future::{Either, select};
use graph_runtime::{BoxError, ErrorKind};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ActivityCancellationType, ActivityExecutionError, ActivityOptions, ApplicationFailure,
    CancellableFuture, ContinueAsNewOptions, SyncWorkflowContext, TimerResult,
    WaitConditionOptions, WorkflowCancellationToken, WorkflowContext, WorkflowContextView,
    WorkflowResult, WorkflowTermination,
};

use crate::{
    activities::Activities,
    error::Failure,
    messages::{Answer, Commit, End, Position, Request},
};
use progress::{Phase, Progress, Stage, Step};

/// Temporal requires a time limit for each activity, but none is needed: a node has its own
/// `#[timeout]`, and missing heartbeats reveal a lost worker.
const NO_TIME_LIMIT: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// A worker whose clock is behind Temporal's finds that its task is not yet due. It is then asked again no
/// sooner than this.
const SHORTEST_TIMER: Duration = Duration::from_millis(250);

type Context = WorkflowContext<GraphRun>;

#[workflow]
pub(crate) struct GraphRun {
    progress: Progress,
    /// This execution is about to end, though the run may go on in another.
    closing: bool,
}

/// What ended a client's wait.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Settled {
    Paused(Box<Progress>),
    ContinuedAsNew,
    Closed,
}

/// Why an execution ends before its graph does.
enum Stop {
    HistoryFull,
    Cancelled,
    Failed(Failure),
}

impl From<ActivityExecutionError> for Stop {
    fn from(error: ActivityExecutionError) -> Self {
        match error.cause() {
            _ if error.as_cancelled().is_some() => Self::Cancelled,
            Some(cause) => Self::Failed(Failure::from_temporal(cause)),
            None => Self::Failed(Failure::new(ErrorKind::Incompatible, error.to_string())),
        }
    }
}

#[workflow_methods]
impl GraphRun {
    #[init]
    fn new(_: &WorkflowContextView, progress: Progress) -> Self {
        Self {
            progress,
            closing: false,
        }
    }

    #[run(name = "GraphRun")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<Finish> {
        let ending = drive(ctx).await;
        ctx.state_mut(|run| {
            run.closing = true;
            run.progress.phase = match &ending {
                Ok(_) => Phase::Done,
                Err(Stop::HistoryFull) => Phase::Running,
                Err(Stop::Cancelled) => Phase::Cancelled,
                Err(Stop::Failed(failure)) => Phase::Failed(failure.clone()),
            };
        });
        wait_even_if_cancelled(ctx, |_| ctx.all_handlers_finished()).await;
        match ending {
            Ok(position) => Ok(Finish {
                nonce: ctx.state(|run| run.progress.header.nonce),
                position,
            }),
            Err(Stop::HistoryFull) => {
                let progress = ctx.state(|run| run.progress.clone());
                match ctx.continue_as_new(progress, ContinueAsNewOptions::default())? {}
            }
            Err(Stop::Cancelled) => Err(WorkflowTermination::cancelled()),
            Err(Stop::Failed(failure)) => Err(ApplicationFailure::from(failure).into()),
        }
    }

    #[query]
    pub(crate) fn status(&self, _: &WorkflowContextView) -> Progress {
        self.progress.clone()
    }

    #[update_validator(resume)]
    #[expect(clippy::ptr_arg, reason = "the SDK fixes the signature")]
    fn check_resume(&self, _: &WorkflowContextView, answers: &Vec<Answer>) -> Result<(), BoxError> {
        if self.progress.phase != Phase::Paused {
            return Err("the run is not paused".into());
        }
        let open: BTreeSet<_> = self
            .progress
            .pauses()
            .flat_map(|pause| &pause.ids)
            .collect();
        match answers.iter().find(|answer| !open.contains(&answer.id)) {
            Some(stray) => Err(format!("`{}` is not an open question", stray.id).into()),
            None => Ok(()),
        }
    }

    /// Starts the next turn with these answers, and returns that turn's number.
    #[update]
    pub(crate) fn resume(
        &mut self,
        _: &mut SyncWorkflowContext<Self>,
        answers: Vec<Answer>,
    ) -> u64 {
        self.progress.resume(answers);
        self.progress.turn
    }

    /// Lets a client wait for a pause without polling.
    #[update]
    pub(crate) async fn settle(ctx: &mut WorkflowContext<Self>, _turn: u64) -> Settled {
        wait_even_if_cancelled(ctx, |run| {
            run.closing || run.progress.phase == Phase::Paused
        })
        .await;
        ctx.state(|run| match run.progress.phase {
            Phase::Paused => Settled::Paused(Box::new(run.progress.clone())),
            Phase::Running => Settled::ContinuedAsNew,
            _ => Settled::Closed,
        })
    }
}

/// The workflow's result.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Finish {
    pub nonce: u64,
    pub position: Position,
}

async fn drive(ctx: &Context) -> Result<Position, Stop> {
    loop {
        if ctx.cancellation_token().is_cancelled() {
            return Err(Stop::Cancelled);
        }
        match ctx.state(|run| run.progress.stage.clone()) {
            Stage::End(end) => return finish(ctx, end).await,
            _ if ctx.continue_as_new_suggested() => return Err(Stop::HistoryFull),
            Stage::Input(input) => {
                let begun =
                    ctx.execute_activity(Activities::begin, request(ctx, input), options(ctx));
                enter(ctx, begun.await?.into());
            }
            Stage::Step(step) if step.at_breakpoint => pause(ctx).await?,
            Stage::Step(step) => {
                check_step_limit(ctx, &step)?;
                if step.next().next().is_none() {
                    commit(ctx, step).await?;
                } else if tasks::run(ctx, &step).await? == tasks::AfterTasks::Pause {
                    pause(ctx).await?;
                }
            }
        }
    }
}

async fn commit(ctx: &Context, step: Step) -> Result<(), Stop> {
    let Step {
        position,
        results,
        bundles,
        ..
    } = step;
    let request = request(
        ctx,
        Commit {
            position,
            results,
            bundles,
        },
    );
    let advance = ctx.execute_activity(Activities::commit, request, options(ctx));
    enter(ctx, advance.await?.into());
    Ok(())
}

async fn finish(ctx: &Context, end: End) -> Result<Position, Stop> {
    if end.needs_sweep {
        let request = request(ctx, end.position.step);
        ctx.execute_activity(Activities::sweep, request, options(ctx))
            .await?;
    }
    end.failure
        .map_or(Ok(end.position), |failure| Err(Stop::Failed(failure)))
}

async fn pause(ctx: &Context) -> Result<(), Stop> {
    ctx.state_mut(|run| run.progress.phase = Phase::Paused);
    let resumed = ctx.wait_condition(|run| run.progress.phase == Phase::Running);
    // No history from before timers has a `due`, so each replays as it ran.
    let Some(due) = ctx.state(|run| run.progress.pauses().filter_map(|pause| pause.due).min())
    else {
        return resumed.await.map_err(|_| Stop::Cancelled);
    };
    let left = ctx
        .workflow_time()
        .and_then(|now| due.duration_since(now).ok());
    let mut timer = pin!(
        ctx.timer(
            left.unwrap_or_default()
                .clamp(SHORTEST_TIMER, NO_TIME_LIMIT)
        )
    );
    match select(pin!(resumed), &mut timer).await {
        Either::Left((resumed, timer)) => {
            timer.cancel();
            resumed.map_err(|_| Stop::Cancelled)
        }
        Either::Right((TimerResult::Cancelled, _)) => Err(Stop::Cancelled),
        Either::Right((TimerResult::Fired, _)) => {
            let now = ctx.workflow_time().map_or(due, |now| now.max(due));
            ctx.state_mut(|run| run.progress.wake(now));
            Ok(())
        }
    }
}

fn check_step_limit(ctx: &Context, step: &Step) -> Result<(), Stop> {
    let (began, limit) = ctx.state(|run| (run.progress.turn_began, run.progress.header.step_limit));
    if step.position.step - began < limit {
        return Ok(());
    }
    let number = step.position.step + 1;
    let message =
        format!("step {number}: the limit of {limit} steps was reached; resume the run to go on");
    Err(Stop::Failed(Failure {
        step: Some(number),
        ..Failure::new(ErrorKind::StepLimit, message)
    }))
}

fn enter(ctx: &Context, stage: Stage) {
    ctx.state_mut(|run| run.progress.stage = stage);
}

fn request<T>(ctx: &Context, body: T) -> Request<T> {
    let header = ctx.state(|run| run.progress.header.clone());
    Request { header, body }
}

/// Temporal retries without end, but only for a lost worker or an unreachable store. A node's own
/// `#[retry]` happens within the activity, whose failure is then final.
fn options(ctx: &Context) -> ActivityOptions {
    let retry = RetryPolicy::builder().maximum_interval(Duration::from_secs(30));
    ActivityOptions::with_start_to_close_timeout(NO_TIME_LIMIT)
        .heartbeat_timeout(ctx.state(|run| run.progress.heartbeat_timeout))
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .retry_policy(retry.build())
        .build()
}

async fn wait_even_if_cancelled(ctx: &Context, condition: impl FnMut(&GraphRun) -> bool) {
    let never =
        WaitConditionOptions::builder().cancellation_token(WorkflowCancellationToken::new());
    let _ = ctx
        .wait_condition_with_options(condition, never.build())
        .await;
}
