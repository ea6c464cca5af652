//! Runs the tasks of one step at the same time.
//!
//! Each node has a queue, which tokio tasks, the workers, take from. There is one worker for each
//! core, so tasks that never wait cost no spawn each. A worker whose task does wait first starts
//! another to go on with the queue, unless `#[concurrency]` has fixed their number.

use std::{
    collections::VecDeque,
    future::poll_fn,
    mem,
    pin::pin,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    task::Poll,
};

use tokio::{runtime::Handle, task::JoinSet};
use tracing::{Instrument, Span};

use super::{
    frontier::Task,
    scope::{Alive, Scope},
    task::{TaskResult, run_task},
};
use crate::{
    Context, ErrorKind, RunError, TaskId,
    error::Halt,
    lock,
    machine::{Done, Machine},
};

/// The most tasks that a worker takes at once. Taking several keeps the queue's lock cool.
const MAX_SHARE: usize = 64;

/// Tasks with their places in the step.
type Tasks = VecDeque<(usize, Task)>;
type Finished<M> = Vec<(usize, TaskId, TaskResult<M>)>;

struct Step<M: Machine> {
    number: u64,
    state: Arc<M::State>,
    deps: Arc<M::Deps>,
    scope: Arc<Scope>,
    span: Span,
    cores: usize,
    queues: Vec<Queue>,
    /// Taken away when the step ends or is dropped, which aborts them.
    workers: Mutex<Option<JoinSet<Finished<M>>>>,
}

struct Queue {
    tasks: Mutex<Tasks>,
    concurrency: Option<usize>,
    /// The first place that has failed. Later items are not started.
    failed_at: AtomicUsize,
}

/// Runs `tasks`, and gives their results in order. If any fails, the others that have started are
/// awaited, and the failure that comes first in that order is the step's.
pub(crate) async fn run_all<M: Machine>(
    tasks: Vec<Task>,
    number: u64,
    state: Arc<M::State>,
    ctx: &Context<M::Deps>,
) -> Result<Vec<(TaskId, Done<M::State>)>, Halt> {
    let count = tasks.len();
    let runtime = Handle::try_current().map_err(|cause| {
        RunError::new(ErrorKind::Panic, "parallel steps need tokio").caused_by(cause.into())
    })?;
    let step = Arc::new(Step::<M> {
        number,
        state,
        deps: ctx.deps.clone(),
        scope: ctx.scope.clone(),
        span: Span::current(),
        cores: runtime.metrics().num_workers(),
        queues: queues::<M>(tasks, ctx.deps()),
        workers: Mutex::new(Some(JoinSet::new())),
    });
    let _abort = AbortOnDrop(&step);
    for (index, queue) in step.queues.iter().enumerate() {
        let waiting = lock(&queue.tasks).len();
        for _ in 0..queue.concurrency.unwrap_or(step.cores).min(waiting) {
            step.spawn(index, Tasks::new());
        }
    }

    let mut results = Vec::new();
    results.resize_with(count, || None);
    let next_worker = |cx: &mut std::task::Context<'_>| match &mut *lock(&step.workers) {
        Some(workers) => workers.poll_join_next(cx),
        None => Poll::Ready(None),
    };
    while let Some(joined) = poll_fn(next_worker).await {
        let finished = joined.map_err(|error| match error.try_into_panic() {
            Ok(panic) => RunError::from_panic("a task", &*panic),
            Err(_) => RunError::new(ErrorKind::Cancelled, "tokio is shutting down"),
        })?;
        for (place, task, result) in finished {
            results[place] = Some((task, result));
        }
    }

    let mut paused = false;
    let mut done = Vec::with_capacity(count);
    for (task, result) in results.into_iter().flatten() {
        match result {
            Ok(result) => done.push((task, result)),
            Err(Halt::Paused) => paused = true,
            Err(failed) => return Err(failed),
        }
    }
    if paused { Err(Halt::Paused) } else { Ok(done) }
}

fn queues<M: Machine>(tasks: Vec<Task>, deps: &M::Deps) -> Vec<Queue> {
    let same_node = tasks.chunk_by(|a, b| a.node == b.node);
    let runs: Vec<_> = same_node.map(|run| (run[0].node, run.len())).collect();
    let mut tasks = tasks.into_iter().enumerate();
    let queue = |(node, len)| Queue {
        tasks: Mutex::new(tasks.by_ref().take(len).collect()),
        concurrency: M::policy(node, deps).concurrency.map(|limit| limit.max(1)),
        failed_at: AtomicUsize::new(usize::MAX),
    };
    runs.into_iter().map(queue).collect()
}

struct AbortOnDrop<'a, M: Machine>(&'a Step<M>);

impl<M: Machine> Drop for AbortOnDrop<'_, M> {
    fn drop(&mut self) {
        let workers = lock(&self.0.workers).take();
        drop(workers);
    }
}

impl<M: Machine> Step<M> {
    fn spawn(self: &Arc<Self>, queue: usize, share: Tasks) {
        if let Some(workers) = &mut *lock(&self.workers) {
            let work = self.clone().work(queue, share, Alive::new(&self.scope.run));
            workers.spawn(work.instrument(self.span.clone()));
        }
    }

    async fn work(self: Arc<Self>, index: usize, mut share: Tasks, _alive: Alive) -> Finished<M> {
        let queue = &self.queues[index];
        let mut ctx = Context::within(self.deps.clone(), self.scope.clone());
        let mut finished = Vec::new();
        loop {
            if share.is_empty() {
                tokio::task::coop::consume_budget().await;
                queue.take_share(self.cores, &mut share);
            }
            let Some((place, task)) = share.pop_front() else {
                return finished;
            };
            if place > queue.failed_at.load(Ordering::Relaxed) {
                return finished;
            }

            let id = task.id(M::LAYOUT);
            let mut running = pin!(self.run_and_save(task, &mut ctx));
            let mut hands_over = queue.concurrency.is_none();
            let result = poll_fn(|cx| {
                let poll = running.as_mut().poll(cx);
                if poll.is_pending()
                    && mem::take(&mut hands_over)
                    && !(share.is_empty() && lock(&queue.tasks).is_empty())
                {
                    self.spawn(index, mem::take(&mut share));
                }
                poll
            })
            .await;
            if let Err(Halt::Failed(_)) = result {
                queue.failed_at.fetch_min(place, Ordering::Relaxed);
            }
            finished.push((place, id, result));
        }
    }

    async fn run_and_save(&self, task: Task, ctx: &mut Context<M::Deps>) -> TaskResult<M> {
        let (node, is_call) = (task.node, task.is_call());
        let done = run_task::<M>(task, self.number, &self.state, ctx).await?;
        if let Some(journal) = self.scope.run.journal.as_ref().filter(|_| is_call) {
            let address = ctx.address();
            let saved = Box::pin(journal.save_result::<M>(&address, node, &done)).await;
            saved.map_err(|error| ctx.place(error.into()))?;
        }
        Ok(done)
    }
}

impl Queue {
    /// Shares shrink as the queue does, so that slow tasks still spread evenly.
    fn take_share(&self, cores: usize, share: &mut Tasks) {
        let mut tasks = lock(&self.tasks);
        let size = match self.concurrency {
            Some(_) => 1,
            None => (tasks.len() / (cores * 8)).clamp(1, MAX_SHARE),
        };
        let size = size.min(tasks.len());
        share.extend(tasks.drain(..size));
    }
}
