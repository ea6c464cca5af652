//! Runs a step's tasks as activities, a limited number at a time.

use std::collections::VecDeque;

use futures::future::select_all;
use temporalio_sdk::ActivityExecutionError;

use super::{
    Context, Stop, enter, options,
    progress::{Lane, Stage, Step, Unfinished},
    request,
};
use crate::{
    activities::Activities,
    blobs::MESSAGE_BUDGET,
    limits::{MAX_OPEN_QUESTIONS, MAX_SCHEDULED_TASKS},
    messages::{Bundle, Task, TaskReply},
};

/// What the workflow does next, once no task is running.
#[derive(PartialEq)]
pub(super) enum AfterTasks {
    GoOn,
    Pause,
}

/// The tasks of one lane that this call may still start.
struct Queue<'a> {
    lane: &'a Lane,
    /// The tasks that have run before, and are to run again.
    rerun: VecDeque<usize>,
    /// The first task that has never started.
    fresh: usize,
    running: usize,
    failed: bool,
}

impl<'a> Queue<'a> {
    fn new(step: &Step, lane: &'a Lane) -> Self {
        let started = step.unfinished.range(lane.tasks.clone());
        let due = started.filter(|(_, task)| matches!(task, Unfinished::Due(_)));
        Self {
            lane,
            rerun: due.map(|(&index, _)| index).collect(),
            fresh: lane.fresh,
            running: 0,
            failed: false,
        }
    }

    fn is_ready(&self, may_start_fresh: bool) -> bool {
        !self.failed
            && self
                .lane
                .concurrency
                .is_none_or(|limit| self.running < limit)
            && (!self.rerun.is_empty() || (may_start_fresh && self.fresh < self.lane.tasks.end))
    }

    fn take(&mut self) -> usize {
        self.running += 1;
        self.rerun.pop_front().unwrap_or_else(|| {
            self.fresh += 1;
            self.fresh - 1
        })
    }
}

/// Runs tasks until none may start and none is running. As in memory, a failure stops its node's
/// later tasks, the others finish, and the first failure in the step's order is the step's.
pub(super) async fn run(ctx: &Context, step: &Step) -> Result<AfterTasks, Stop> {
    let mut queues: Vec<_> = step
        .lanes
        .iter()
        .map(|lane| Queue::new(step, lane))
        .collect();
    let mut open: usize = step.pauses().map(|pause| pause.ids.len().max(1)).sum();
    let mut result_bytes: usize = step.results.iter().map(|(_, blob)| blob.weight()).sum();
    let (mut running, mut stops) = (Vec::new(), Vec::new());
    loop {
        let is_stopping =
            ctx.continue_as_new_suggested() || ctx.cancellation_token().is_cancelled();
        while !is_stopping && running.len() < MAX_SCHEDULED_TASKS {
            // The lane with the fewest running goes first, so that a wide one starves no other.
            let ready = queues.iter_mut().enumerate();
            let ready = ready.filter(|(_, queue)| queue.is_ready(open < MAX_OPEN_QUESTIONS));
            let Some((lane, queue)) = ready.min_by_key(|(_, queue)| queue.running) else {
                break;
            };
            running.push(Box::pin(start(ctx, step, lane, queue.take())));
        }
        if running.is_empty() {
            return match stops.into_iter().min_by_key(|&(index, _)| index) {
                Some(_) if ctx.cancellation_token().is_cancelled() => Err(Stop::Cancelled),
                Some((_, stop)) => Err(stop),
                None if open > 0 && !is_stopping => Ok(AfterTasks::Pause),
                None => Ok(AfterTasks::GoOn),
            };
        }

        // `select_all` polls in order, so it is deterministic.
        let (lane, index, reply);
        ((lane, index, reply), _, running) = select_all(running).await;
        queues[lane].running -= 1;
        match reply {
            Ok(TaskReply::Committed(advance)) => enter(ctx, advance.into()),
            Ok(TaskReply::Paused(pause)) => {
                open += pause.ids.len().max(1);
                edit(ctx, |step| {
                    step.unfinished.insert(index, Unfinished::Paused(pause))
                });
            }
            Ok(TaskReply::Finished(result)) => {
                result_bytes += result.weight();
                edit(ctx, |step| {
                    step.unfinished.remove(&index);
                    step.results.push((index, result));
                });
            }
            Err(error) => {
                queues[lane].failed = true;
                stops.push((index, error.into()));
            }
        }
        if result_bytes > MESSAGE_BUDGET {
            result_bytes = 0;
            stops.extend(bundle(ctx).await.err().map(|stop| (usize::MAX, stop)));
        }
    }
}

fn start<'a>(
    ctx: &'a Context,
    step: &Step,
    lane: usize,
    index: usize,
) -> impl Future<Output = (usize, usize, Result<TaskReply, ActivityExecutionError>)> + use<'a> {
    let earlier = edit(ctx, |step| {
        let fresh = &mut step.lanes[lane].fresh;
        *fresh = (index + 1).max(*fresh);
        let earlier = step.unfinished.get(&index).cloned();
        step.unfinished
            .entry(index)
            .or_insert(Unfinished::Due(Vec::new()));
        earlier
    })
    .flatten();
    let task = Task {
        position: step.position.clone(),
        index,
        step_width: step.width(),
        turn: ctx.state(|run| run.progress.turn),
        ran_before: earlier.is_some(),
        answers: match earlier {
            Some(Unfinished::Due(answers)) => answers,
            _ => Vec::new(),
        },
    };

    let Lane { node, tasks, .. } = &step.lanes[lane];
    let mut options = options(ctx);
    options.task_queue = ctx.state(|run| run.progress.queues.get(node).cloned());
    options.activity_id = Some(format!(
        "{}:{node}[{}]",
        step.position.step + 1,
        index - tasks.start
    ));
    // An eager activity stays on the worker that ran the workflow, but the tasks of a wide step
    // should spread over the fleet.
    options.do_not_eagerly_execute = task.step_width > 1;
    let reply = ctx.execute_activity(Activities::task, request(ctx, task), options);
    async move { (lane, index, reply.await) }
}

/// Moves the results that the workflow holds into the store.
async fn bundle(ctx: &Context) -> Result<(), Stop> {
    let held = |step: &mut Step| Bundle {
        step: step.position.step,
        results: step.results.clone(),
    };
    if let Some(held) = edit(ctx, held) {
        let bundle = ctx.execute_activity(Activities::bundle, request(ctx, held), options(ctx));
        let bundle = bundle.await?;
        edit(ctx, |step| {
            step.results.clear();
            step.bundles.push(bundle);
        });
    }
    Ok(())
}

fn edit<T>(ctx: &Context, change: impl FnOnce(&mut Step) -> T) -> Option<T> {
    ctx.state_mut(|run| match &mut run.progress.stage {
        Stage::Step(step) => Some(change(step)),
        Stage::Input(_) | Stage::End(_) => None,
    })
}
