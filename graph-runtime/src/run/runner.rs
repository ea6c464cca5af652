//! The step loop. It serves every kind of run: invoked, streamed, stored and nested.

use std::{
    future::poll_fn,
    iter, mem,
    panic::{AssertUnwindSafe, catch_unwind},
    pin::{Pin, pin},
    sync::Arc,
    task::Poll,
};

use super::{
    engine::{Begin, BoxFuture, Finish, Landing, Launch},
    frontier::Frontier,
    gather::{Gather, check_conflicts},
    held::Held,
    parallel,
    task::{attempt, begin, supervise},
};
use crate::{
    Context, Edge, ErrorKind, EventKind, Payload, RunError, State, TaskId, Topics, Topology,
    Update, Written,
    error::Halt,
    event::let_reader_in,
    layout::Source,
    machine::{Datum, Done, Machine},
    thread::log::Log,
};

struct Runner<M: Machine> {
    state: Held<M::State>,
    frontier: Frontier,
    /// The step under way, or else the last one committed.
    step: u64,
    ctx: Context<M::Deps>,
    gather: Gather<M::State>,
    /// Copies of this step's updates, kept only while something needs them after the commit.
    copies: Vec<(TaskId, Update<M::State>)>,
    /// The edges that this step took, kept only for a listener.
    taken: Vec<usize>,
    handed: Option<Update<M::State>>,
    log: Option<Box<Log<M::State>>>,
    /// `state` may hold part of a step, or a step that the thread lacks.
    torn: bool,
}

pub(super) fn start<M: Machine>(
    deps: Arc<M::Deps>,
    launch: Launch<M::State>,
) -> BoxFuture<Landing<M::State>> {
    let mut runner = Runner::<M> {
        state: Held::Own(launch.state),
        frontier: Frontier::default(),
        step: launch.step,
        ctx: Context::within(deps, Arc::new(launch.scope)),
        gather: Gather::default(),
        copies: Vec::new(),
        taken: Vec::new(),
        handed: launch.handed,
        log: launch.log,
        torn: false,
    };
    let is_new = match launch.from {
        Begin::Start(input) => {
            runner.frontier.next.reserve_exact(1);
            runner.gather.staged = input;
            true
        }
        Begin::Resume(frontier) => {
            runner.frontier = frontier;
            false
        }
    };
    let mut stop = launch.stop;
    Box::pin(async move {
        let result = {
            let span = tracing::info_span!("graph", name = M::LAYOUT.name);
            let mut steps = pin!(runner.steps(is_new));
            poll_fn(|cx| span.in_scope(|| poll_guarded(steps.as_mut(), &mut stop, cx))).await
        };
        // Even a run that succeeds may have cut tasks off, by a node's timeout.
        let scope = &runner.ctx.scope;
        if scope.path.is_empty() && scope.run.spawned.any() {
            Box::pin(scope.run.spawned.all_gone()).await;
        }
        runner.land(result)
    })
}

/// Polls the steps, unless the run has been stopped.
fn poll_guarded<T>(
    steps: Pin<&mut impl Future<Output = Result<T, Halt>>>,
    stop: &mut Option<BoxFuture<RunError>>,
    cx: &mut std::task::Context<'_>,
) -> Poll<Result<T, Halt>> {
    if let Some(Poll::Ready(error)) = stop.as_mut().map(|stop| stop.as_mut().poll(cx)) {
        return Poll::Ready(Err(error.into()));
    }
    catch_unwind(AssertUnwindSafe(|| steps.poll(cx))).unwrap_or_else(|panic| {
        let error = RunError::from_panic("a reducer, a policy or a conversion", &*panic);
        Poll::Ready(Err(error.into()))
    })
}

impl<M: Machine> Runner<M> {
    /// A new run's input waits in `gather`, not yet staged. What most steps do not need is boxed,
    /// which keeps a waiting run small.
    async fn steps(&mut self, is_new: bool) -> Result<Option<Datum>, Halt> {
        let is_watched =
            self.handed.is_some() || self.log.is_some() || self.ctx.scope.run.sink.is_some();
        if is_new {
            self.commit_input()?;
            if is_watched {
                self.publish().await?;
            }
        }
        let last_allowed = self.step.saturating_add(self.ctx.scope.run.step_limit);
        let is_stoppable = self.ctx.scope.run.stoppable;
        loop {
            if let Some(log) = &self.log
                && log.breaks(&self.frontier)?
            {
                return Err(Halt::Paused);
            }
            if self.frontier.next.is_empty() {
                return Ok(self.frontier.finish(M::LAYOUT)?);
            }
            self.step += 1;
            if self.step > last_allowed {
                return Err(self.out_of_steps().into());
            }
            // Nodes that never wait would otherwise keep the thread, and hold off any stop.
            if is_stoppable {
                tokio::task::yield_now().await;
            } else if self.step.is_multiple_of(32) {
                tokio::task::coop::consume_budget().await;
            }

            if is_watched && self.ctx.scope.wants(Topics::STEPS) {
                Box::pin(self.announce_step()).await;
            }
            if let [task] = &mut self.frontier.next[..] {
                let mut done = Done::default();
                if begin::<M>(task, self.step, &mut self.ctx) {
                    let (node, input) = (task.node, &mut task.input);
                    attempt::<M>(node, input, &self.state, &self.ctx, &mut done).await?;
                } else {
                    done = Box::pin(supervise::<M>(task, &self.state, &mut self.ctx)).await?;
                }
                self.frontier.next.pop();
                let node = self.ctx.id().node.index;
                if !is_watched && M::LAYOUT.nodes[node].joins.is_empty() {
                    self.commit_alone(node, done)?;
                    continue;
                }
                self.accept(self.ctx.id(), done)?;
            } else {
                Box::pin(self.run_together()).await?;
            }
            self.commit()?;
            if is_watched {
                self.end_step().await?;
            }
        }
    }

    fn commit_input(&mut self) -> Result<(), RunError> {
        let input = mem::take(&mut self.gather.staged);
        M::State::__stage(&self.state, &mut self.gather.staged, input)?;
        self.gather.ran.reserve_exact(1);
        self.gather.ran.push((Source::Start, None));
        self.commit()
    }

    async fn run_together(&mut self) -> Result<(), Halt> {
        let tasks = mem::take(&mut self.frontier.next);
        let parts = parallel::run_all::<M>(tasks, self.step, self.state.share(), &self.ctx).await?;
        check_conflicts(parts.iter().flatten()).map_err(|(task, error)| self.blame(task, error))?;
        for part in parts {
            for (task, done) in part {
                self.accept(task, done)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn accept(&mut self, task: TaskId, done: Done<M::State>) -> Result<(), RunError> {
        if self.handed.is_some() || self.ctx.scope.wants(Topics::UPDATES) {
            self.copies.push((task, done.update.clone()));
        }
        let added = self.gather.add(&self.state, task, done);
        added.map_err(|error| self.blame(task, error))
    }

    /// Applies what was gathered, and chooses the next step.
    fn commit(&mut self) -> Result<(), RunError> {
        self.torn = true;
        let staged = mem::take(&mut self.gather.staged);
        let state = self.state.make_mut();
        match &mut self.log {
            Some(log) => log.apply(state, staged, &self.gather.ran, &self.frontier)?,
            None => M::State::__commit(state, staged),
        }
        self.torn = self.log.is_some();

        let listening = self.ctx.scope.wants(Topics::ROUTES);
        let (state, deps) = (&*self.state, self.ctx.deps());
        self.frontier.advance(
            M::LAYOUT,
            &mut self.gather.ran,
            listening.then_some(&mut self.taken),
            |from, returned, next| M::route(from, returned, state, deps, next),
        )
    }

    /// `accept` and `commit` in one, for a step with nothing to gather: one task, no join, and
    /// nobody watching.
    #[inline(always)]
    fn commit_alone(&mut self, node: usize, done: Done<M::State>) -> Result<(), RunError> {
        let mut staged = Default::default();
        M::State::__stage(&self.state, &mut staged, done.update)
            .map_err(|refusal| self.blame(self.ctx.id(), refusal.into()))?;
        self.torn = true;
        let state = self.state.make_mut();
        M::State::__commit(state, staged);
        self.torn = false;

        let (ran, deps) = (
            iter::once((Source::Node(node), done.returned)),
            self.ctx.deps(),
        );
        self.frontier
            .follow(M::LAYOUT, ran, None, |from, returned, next| {
                M::route(from, returned, state, deps, next);
            })
    }

    async fn end_step(&mut self) -> Result<(), RunError> {
        self.publish().await?;
        let scope = &self.ctx.scope;
        if scope.wants(Topics::STEPS) {
            scope.emit(self.step, None, EventKind::StepEnd).await;
        }
        // Updates are read while they are fresh, so that their copies do not pile up.
        if scope.wants(Topics::UPDATES) {
            let_reader_in().await;
        }
        Ok(())
    }

    /// Hands on, stores and announces what was committed.
    async fn publish(&mut self) -> Result<(), RunError> {
        if let Some(handed) = &mut self.handed {
            for (_, update) in &self.copies {
                M::State::__chain(handed, update.clone());
            }
        }
        if let Some(log) = &mut self.log {
            let updates = self.copies.iter().map(|(_, update)| update);
            let handed = self.handed.as_ref().map(|all| (all, updates));
            log.checkpoint(self.step, &self.state, &self.frontier, handed)?;
            Box::pin(log.flush()).await?;
            self.torn = false;
        }
        if self.ctx.scope.run.sink.is_some() {
            self.announce_commit().await;
        }
        self.copies.clear();
        Ok(())
    }

    async fn announce_step(&self) {
        let calls = self.frontier.next.iter().filter(|task| task.is_call());
        let tasks = calls.map(|task| task.id(M::LAYOUT)).collect();
        let kind = EventKind::StepStart { tasks };
        self.ctx.scope.emit(self.step, None, kind).await;
    }

    async fn announce_commit(&mut self) {
        let (scope, step) = (&self.ctx.scope, self.step);
        if scope.wants(Topics::UPDATES) {
            for (task, update) in self.copies.drain(..) {
                let nothing_ran =
                    task.item.is_none() && M::LAYOUT.nodes[task.node.index].fanned_out;
                if !nothing_ran {
                    let update = Written::new::<M>(update);
                    scope
                        .emit(step, Some(task), EventKind::Update { update })
                        .await;
                }
            }
        }
        let graph = Topology(M::LAYOUT);
        for index in self.taken.drain(..) {
            let edge = Edge { graph, index };
            scope.emit(step, None, EventKind::Route { edge }).await;
        }
        if scope.wants(Topics::STATE) {
            let state = Payload::state::<M>(self.state.share());
            scope.emit(step, None, EventKind::State { state }).await;
        }
    }

    #[cold]
    fn blame(&self, task: TaskId, error: RunError) -> RunError {
        error.at(&self.ctx.scope.path, self.step, Some(task))
    }

    #[cold]
    fn out_of_steps(&self) -> RunError {
        let limit = self.ctx.scope.run.step_limit;
        let mut next = M::LAYOUT.names(self.frontier.next.iter().map(|task| task.node));
        next.dedup();
        let message = format!(
            "the limit of {limit} steps was reached with `{}` still to run",
            next.join("`, `")
        );
        RunError::new(ErrorKind::StepLimit, message)
    }

    fn land(self, result: Result<Option<Datum>, Halt>) -> Landing<M::State> {
        let state = self.state;
        Landing(match result {
            Ok(exit) => Ok(Finish {
                state: state.into_inner(),
                exit,
                handed: self.handed.unwrap_or_default(),
            }),
            Err(Halt::Paused) => Err(Halt::Paused),
            Err(Halt::Failed(error)) => {
                let path = &self.ctx.scope.path;
                let state = (!self.torn).then(|| state.into_inner());
                let error = error.at(path, self.step, None).with_state(state);
                Err(error.of_context(!path.is_empty()).into())
            }
        })
    }
}
