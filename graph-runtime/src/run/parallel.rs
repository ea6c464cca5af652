//! Runs the tasks of one step at the same time.
//!
//! Each node has a queue, which tokio tasks, the workers, take from. There is one worker for each
//! core, so tasks that never wait cost no spawn each. A worker whose task does wait first starts
//! another to go on with the queue, unless `#[concurrency]` has fixed their number.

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
    frontier::{Input, Task, spread},
    gather::Part,
    inline::poll_inline,
    scope::{Alive, LazyScope},
    task::{TaskResult, attempt, begin, supervise},
    workers::{AbortOnDrop, Workers},
};
use crate::{
    Context, ErrorKind, RunError,
    error::Halt,
    lock,
    machine::{Done, Machine},
};

/// The most tasks that a worker takes at once. Taking several keeps the queue's lock cool.
const MAX_SHARE: usize = 64;

/// Neighbouring tasks of one node.
#[derive(Default)]
struct Tasks<Left = vec::IntoIter<Task>> {
    /// The place in the step of the first that is left.
    place: usize,
    left: Left,
}

struct Step<M: Machine> {
    number: u64,
    state: Arc<M::State>,
    deps: Arc<M::Deps>,
    scope: LazyScope,
    span: Span,
    cores: usize,
    folds: bool,
    queues: Vec<Queue>,
    workers: Workers,
    /// Each part has its place in the step.
    parts: Mutex<Vec<(usize, Part<M::State>)>>,
    /// The first failure by place, or else the first pause.
    halt: Mutex<Option<(usize, Halt)>>,
}

struct Queue {
    tasks: Mutex<Tasks<Box<dyn ExactSizeIterator<Item = Task> + Send>>>,
    concurrency: Option<usize>,
    /// The first place that has failed. Later items are not started.
    failed_at: AtomicUsize,
}

/// Runs `tasks`, and gives their results in order of place. If any fails, the others that have started are
/// awaited, and the failure that comes first in that order is the step's. With `folds`, results may
/// be [folded](Part::fold) together.
pub(crate) async fn run_all<M: Machine>(
    tasks: Vec<Task>,
    state: Arc<M::State>,
    ctx: &Context<M::Deps>,
    folds: bool,
) -> Result<Vec<(usize, Part<M::State>)>, Halt> {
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
        let alive = self.scope.run.spawned.add();
        let work = self.clone().work(queue, share, alive);
        (self.workers).spawn(Box::pin(work.instrument(self.span.clone())));
    }

    async fn work(self: Arc<Self>, index: usize, mut share: Tasks, _alive: Alive) {
        let queue = &self.queues[index];
        let mut ctx = Context::within(M::LAYOUT, self.deps.clone(), self.scope.clone());
        ctx.task.step = self.number;
        let is_supervised = self.scope.run.supervises();
        loop {
            if share.is_empty() {
                tokio::task::coop::consume_budget().await;
                share = queue.take_share(self.cores);
            }
            let (first, mut part) = (share.place, Part::default());
            let mut goes_on = false;
            while let Some((place, mut task)) = share.next() {
                goes_on = place <= queue.failed_at.load(Ordering::Relaxed);
                if !goes_on {
                    break;
                }
                let mut hands_over = queue.concurrency.is_none();
                let mut before_waiting = || {
                    if mem::take(&mut hands_over)
                        && !(share.is_empty() && lock(&queue.tasks).is_empty())
                    {
                        self.spawn(index, mem::take(&mut share));
                    }
                };
                let result = if begin::<M>(&task, &mut ctx) && !is_supervised {
                    let (node, input, mut done) = (task.node, &mut task.input, Done::default());
                    let outcome = {
                        let running = pin!(attempt::<M>(node, input, &self.state, &ctx, &mut done));
                        on_wait(running, &mut before_waiting).await
                    };
                    outcome.map(|()| done)
                } else {
                    let mut running = Box::pin(self.run_and_save(task, &mut ctx));
                    on_wait(running.as_mut(), &mut before_waiting).await
                };
                match result {
                    Ok(done) if self.folds => part.fold(&*self.state, ctx.id(), done),
                    Ok(done) => part.push(ctx.id(), done),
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

    async fn run_and_save(&self, mut task: Task, ctx: &mut Context<M::Deps>) -> TaskResult<M> {
        let done = supervise::<M>(&mut task, &self.state, ctx).await?;
        if let Some(journal) = self.scope.run.journal.as_ref().filter(|_| task.is_call()) {
            let address = ctx.address();
            let saved = journal.save_result::<M>(&address, task.node, &done).await;
            saved.map_err(|error| ctx.place(error.into()))?;
        }
        Ok(done)
    }
}

/// Awaits `work`, and calls `notice` whenever it has to wait.
#[inline(always)]
fn on_wait<F: Future>(
    mut work: Pin<&mut F>,
    notice: &mut impl FnMut(),
) -> impl Future<Output = F::Output> {
    poll_inline(
        #[inline(always)]
        move |cx| {
            let poll = work.as_mut().poll(cx);
            if poll.is_pending() {
                notice();
            }
            poll
        },
    )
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
    /// Shares shrink as the queue does, so that slow tasks still spread evenly.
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
