//! Runs the tasks of one step at the same time.
//!
//! Each node has a queue of tasks, and workers take from it. A worker is a tokio task. A queue
//! starts with up to one worker for each core, so tasks that never wait do not cost a spawn each.
//! When a worker's task has to wait, the worker spawns another to take over its remaining tasks. If
//! the node has `#[concurrency]`, that fixes the number of workers instead.
//!
//! A task's place is its index among all the tasks of the step.

use std::{
    future::poll_fn,
    mem,
    pin::{Pin, pin},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    vec,
};

use tokio::runtime::Handle;
use tracing::{Instrument, Span};

use super::{
    attempt::attempt,
    machine::Machine,
    supervise::{TaskResult, begin, save, supervise},
    workers::{AbortOnDrop, Workers, tracked},
};
use crate::{
    Context, ErrorKind, RunError,
    error::Halt,
    lock,
    step::{
        gather::Outputs,
        task::{Input, Task, TaskOutput, spread},
    },
    task::scope::Scope,
    trace,
};

/// The most tasks that a worker takes at once. Taking several reduces contention on the queue's
/// lock.
const MAX_SHARE: usize = 64;

/// Neighbouring tasks of one node.
#[derive(Default)]
struct Tasks<Left = vec::IntoIter<Task>> {
    /// The place of the first task in `left`.
    place: usize,
    left: Left,
}

struct Step<M: Machine> {
    number: u64,
    state: Arc<M::State>,
    deps: Arc<M::Deps>,
    scope: Arc<Scope>,
    span: Span,
    cores: usize,
    folds: bool,
    queues: Vec<Queue>,
    workers: Workers,
    /// The results of each batch of tasks, with the place of the batch's first task.
    parts: Mutex<Vec<(usize, Outputs<M::State>)>>,
    /// The failure with the lowest place or, if no task failed, the pause with the lowest place.
    halt: Mutex<Option<(usize, Halt)>>,
}

struct Queue {
    tasks: Mutex<Tasks<Box<dyn ExactSizeIterator<Item = Task> + Send>>>,
    concurrency: Option<usize>,
    /// The lowest place at which a task of this queue has failed. Later tasks are not started.
    failed_at: AtomicUsize,
}

/// Runs `tasks`, and returns their results in task order. If a task fails, the others that have
/// started are awaited, and the step fails with the first error in task order. With `folds`,
/// results may be [folded](Outputs::fold) together.
pub(crate) async fn run_all<M: Machine>(
    tasks: Vec<Task>,
    state: Arc<M::State>,
    ctx: &Context<M::Deps>,
    folds: bool,
) -> Result<Vec<(usize, Outputs<M::State>)>, Halt> {
    let runtime = Handle::try_current().map_err(|cause| {
        RunError::new(ErrorKind::NeedsRuntime, "parallel steps need tokio").caused_by(cause.into())
    })?;
    let step = Arc::new(Step::<M> {
        number: ctx.step,
        state,
        deps: ctx.deps.clone(),
        scope: ctx.scope.clone(),
        span: Span::current(),
        cores: runtime.metrics().num_workers(),
        folds,
        queues: queues::<M>(tasks, ctx.deps()),
        workers: Workers::new(),
        parts: Mutex::default(),
        halt: Mutex::default(),
    });
    let _abort = AbortOnDrop(&step.workers);
    for (index, queue) in step.queues.iter().enumerate() {
        let waiting = lock(&queue.tasks).left.len();
        for _ in 0..queue.concurrency.unwrap_or(step.cores).min(waiting) {
            step.spawn(index, Tasks::default());
        }
    }

    poll_fn(|cx| step.workers.poll_done(cx)).await?;
    if let Some((_, halt)) = lock(&step.halt).take() {
        return Err(halt);
    }
    let mut parts = mem::take(&mut *lock(&step.parts));
    parts.sort_unstable_by_key(|&(place, _)| place);
    Ok(parts)
}

fn queues<M: Machine>(mut tasks: Vec<Task>, deps: &M::Deps) -> Vec<Queue> {
    let mut queues = Vec::new();
    while let Some(&Task { node, .. }) = tasks.last() {
        let place = tasks.partition_point(|task| task.node < node);
        let left: Box<dyn ExactSizeIterator<Item = Task> + Send> =
            match tasks.pop_if(|task| task.is_many()).map(|task| task.input) {
                Some(Input::Items(items)) => Box::new(spread(node, items)),
                _ if place == 0 => Box::new(mem::take(&mut tasks).into_iter()),
                _ => Box::new(tasks.split_off(place).into_iter()),
            };
        queues.push(Queue {
            tasks: Mutex::new(Tasks { place, left }),
            concurrency: M::policy(node, deps).concurrency.map(|limit| limit.max(1)),
            failed_at: AtomicUsize::new(usize::MAX),
        });
    }
    queues.reverse();
    queues
}

impl<M: Machine> Step<M> {
    fn spawn(self: &Arc<Self>, queue: usize, share: Tasks) {
        let work = self.clone().work(queue, share);
        let work = tracked(&self.scope.run, work);
        (self.workers).spawn(Box::pin(work.instrument(self.span.clone())));
    }

    async fn work(self: Arc<Self>, index: usize, mut share: Tasks) {
        let queue = &self.queues[index];
        let mut ctx = Context::within(
            M::LAYOUT,
            self.deps.clone(),
            self.scope.clone(),
            self.number,
        );
        let mut has_handed_over = false;
        let is_supervised = self.scope.run.supervises();
        while !has_handed_over {
            if share.is_empty() {
                tokio::task::coop::consume_budget().await;
                share = queue.take_share(self.cores);
            }
            let (first, mut part) = (share.place, Outputs::default());
            let mut goes_on = false;
            while let Some((place, mut task)) = share.next() {
                goes_on = place <= queue.failed_at.load(Ordering::Relaxed);
                if !goes_on {
                    break;
                }
                let mut before_waiting = || {
                    if queue.concurrency.is_none()
                        && !mem::replace(&mut has_handed_over, true)
                        && !(share.is_empty() && lock(&queue.tasks).is_empty())
                    {
                        self.spawn(index, mem::take(&mut share));
                    }
                };
                let result = if begin::<M>(&task, &mut ctx) && !is_supervised && !trace::is_on() {
                    let (node, input, mut output) =
                        (task.node, &mut task.input, TaskOutput::default());
                    let outcome = {
                        let running =
                            pin!(attempt::<M>(node, input, &self.state, &ctx, &mut output));
                        on_wait(running, &mut before_waiting).await
                    };
                    outcome.map(|()| output)
                } else {
                    Box::pin(self.run_and_save(task, &mut ctx, &mut before_waiting)).await
                };
                match result {
                    Ok(output) if self.folds => part.fold(&*self.state, ctx.id(), output),
                    Ok(output) => part.push(ctx.id(), output),
                    Err(halt) => {
                        if let Halt::Failed(_) = halt {
                            queue.failed_at.fetch_min(place, Ordering::Relaxed);
                        }
                        self.halt_at(place, halt);
                    }
                }
            }
            if !goes_on {
                return;
            }
            lock(&self.parts).push((first, part));
        }
    }

    fn halt_at(&self, place: usize, halt: Halt) {
        let rank = |place: usize, halt: &Halt| (matches!(halt, Halt::Paused), place);
        let mut first = lock(&self.halt);
        if (first.as_ref()).is_none_or(|(at, first)| rank(place, &halt) < rank(*at, first)) {
            *first = Some((place, halt));
        }
    }

    async fn run_and_save(
        &self,
        mut task: Task,
        ctx: &mut Context<M::Deps>,
        before_waiting: &mut (impl FnMut() + Send),
    ) -> TaskResult<M> {
        let output = on_wait(
            pin!(supervise::<M>(&mut task, &self.state, ctx)),
            before_waiting,
        )
        .await?;
        if task.is_call() {
            // Other tasks normally go on while this result is saved, so quick tasks share a write.
            // But tasks that compute could starve the writer of CPU time, so once the recorder is
            // behind, the worker waits for the write without handing its tasks over.
            let saving = pin!(save::<M>(ctx, &output));
            let saved = match ctx.recorder() {
                Some(recorder) if recorder.is_behind() => saving.await,
                _ => on_wait(saving, before_waiting).await,
            };
            saved.map_err(|error| ctx.fail(error))?;
        }
        Ok(output)
    }
}

/// Awaits `work`, and calls `notice` whenever it has to wait.
#[inline]
fn on_wait<F: Future>(
    mut work: Pin<&mut F>,
    notice: &mut impl FnMut(),
) -> impl Future<Output = F::Output> {
    poll_fn(move |cx| {
        let poll = work.as_mut().poll(cx);
        if poll.is_pending() {
            notice();
        }
        poll
    })
}

impl<Left: ExactSizeIterator<Item = Task>> Tasks<Left> {
    fn is_empty(&self) -> bool {
        self.left.len() == 0
    }

    #[inline]
    fn next(&mut self) -> Option<(usize, Task)> {
        let task = self.left.next()?;
        self.place += 1;
        Some((self.place - 1, task))
    }
}

impl Queue {
    /// Takes a batch of tasks for one worker. Batches shrink as the queue does, so that slow tasks
    /// still spread evenly over the workers.
    fn take_share(&self, cores: usize) -> Tasks {
        let mut tasks = lock(&self.tasks);
        let size = match self.concurrency {
            Some(_) => 1,
            None => (tasks.left.len() / (cores * 8)).clamp(1, MAX_SHARE),
        };
        let share = Tasks {
            place: tasks.place,
            left: Vec::from_iter(tasks.left.by_ref().take(size)).into_iter(),
        };
        tasks.place += share.left.len();
        share
    }
}
