//! The step loop. It serves every kind of run: invoked, streamed, stored and nested.

use std::{mem, sync::Arc};

use super::{
    STEP_LIMIT,
    engine::{Begin, BoxFuture, Finish, Landing, Launch},
    frontier::{Frontier, Ran, Seen},
    gather::Gather,
    guard::{Guard, guarded},
    held::Held,
    parallel,
    scope::{LazyScope, Shared},
    task::{attempt, begin, supervise},
    watch::Watch,
};
use crate::{
    Context, ErrorKind, EventKind, RunError, State, TaskId, Topics, Update,
    error::Halt,
    layout::Source,
    machine::{Datum, Done, Machine},
    sink::let_reader_in,
};

/// Many thousands of runs may be waiting at once, so what most do not need is boxed, here and in
/// the futures below.
struct Runner<M: Machine> {
    state: Held<M::State>,
    frontier: Frontier,
    /// Its step is the one under way, or else the last one committed.
    ctx: Context<M::Deps>,
    watch: Option<Box<Watch<M::State>>>,
    /// It begins at `START`.
    is_new: bool,
    /// `state` may hold part of a step, or a step that the thread lacks.
    torn: bool,
}

pub(super) fn start<M: Machine>(
    deps: Arc<M::Deps>,
    launch: Launch<M::State>,
) -> BoxFuture<Landing<M::State>> {
    let (frontier, input) = match launch.from {
        Begin::Start(input) => (Frontier::default(), Some(input)),
        Begin::Resume(frontier) => (frontier, None),
    };
    let mut runner = Runner::<M> {
        state: Held::Own(launch.state),
        frontier,
        is_new: input.is_some(),
        watch: Watch::new(&launch.scope, launch.handed, launch.log, input),
        ctx: Context::within(M::LAYOUT, deps, LazyScope::new(launch.scope)),
        torn: false,
    };
    runner.ctx.task.step = launch.step;
    let guard = Guard::new(M::LAYOUT.name, launch.stop);
    Box::pin(async move {
        let result = guarded(guard, runner.steps()).await;
        // Even a run that succeeds may have cut tasks off, by a node's timeout.
        let result = match runner.ctx.scope.if_made() {
            Some(scope) if scope.path().is_empty() && scope.run.spawned.any() => {
                Box::pin(scope.run.spawned.outwait(result)).await
            }
            _ => result,
        };
        runner.land(result)
    })
}

impl<M: Machine> Runner<M> {
    async fn steps(&mut self) -> Result<Option<Datum>, Halt> {
        if self.is_new {
            self.enter()?;
            self.publish(false).await?;
        }
        let run = self.ctx.scope.if_made().map(|scope| &scope.run);
        let last_allowed =
            (self.ctx.step).saturating_add(run.map_or(STEP_LIMIT, |run| run.step_limit));
        let is_stoppable = run.is_some_and(|run| run.stoppable);
        let is_supervised = run.is_some_and(Shared::supervises);
        loop {
            if let Some(log) = self.watch.as_ref().and_then(|watch| watch.log.as_ref())
                && log.breaks(&self.frontier)?
            {
                return Err(Halt::Paused);
            }
            if self.frontier.next.is_empty() {
                return Ok(self.frontier.finish(M::LAYOUT)?);
            }
            self.ctx.task.step += 1;
            if self.ctx.step > last_allowed {
                return Err(self.out_of_steps().into());
            }
            // Nodes that never wait would otherwise keep the thread, and hold off any stop.
            if is_stoppable {
                tokio::task::yield_now().await;
            } else if self.ctx.step.is_multiple_of(32) {
                tokio::task::coop::consume_budget().await;
            }

            if self.watch.is_some() && self.ctx.scope.wants(Topics::STEPS) {
                Box::pin(self.announce_step()).await;
            }
            if let [task] = &mut self.frontier.next[..]
                && !task.is_many()
            {
                let mut done = Done::default();
                if begin::<M>(task, &mut self.ctx) && !is_supervised {
                    let (node, input) = (task.node, &mut task.input);
                    attempt::<M>(node, input, &self.state, &self.ctx, &mut done).await?;
                } else {
                    done = Box::pin(supervise::<M>(task, &self.state, &mut self.ctx)).await?;
                }
                self.frontier.next.clear();
                if let Some(watch) = &mut self.watch {
                    watch.note(&self.ctx.scope, self.ctx.id(), &done.update);
                }
                self.commit_task(done.update, done.returned)?;
            } else {
                Box::pin(self.run_together()).await?;
            }
            if self.watch.is_some() {
                self.publish(true).await?;
            }
        }
    }

    fn enter(&mut self) -> Result<(), RunError> {
        let mut gather = Gather::default();
        if let Some(input) = self.watch.as_mut().and_then(|watch| watch.input.take()) {
            M::State::__stage(&self.state, &mut gather.staged, input)?;
        }
        gather.ran.push((Source::Start, None));
        self.frontier.next.reserve_exact(1);
        self.commit_gathered(gather)
    }

    async fn run_together(&mut self) -> Result<(), Halt> {
        let tasks = mem::take(&mut self.frontier.next);
        let (state, folds) = (self.state.share(), self.watch.is_none());
        let parts = parallel::run_all::<M>(tasks, state, &self.ctx, folds).await?;
        let mut gather = Gather::default();
        for (_, part) in parts {
            for (task, done) in part.0 {
                if let Some(watch) = &mut self.watch {
                    watch.note(&self.ctx.scope, task, &done.update);
                }
                let added = gather.add(&*self.state, task, done);
                added.map_err(|error| self.blame(task, error))?;
            }
        }
        Ok(self.commit_gathered(gather)?)
    }

    /// Commits a step of one task, which has nothing to gather or to clash with.
    #[inline(always)]
    fn commit_task(
        &mut self,
        update: Update<M::State>,
        returned: Option<Datum>,
    ) -> Result<(), RunError> {
        let mut staged = Default::default();
        M::State::__stage(&self.state, &mut staged, update)
            .map_err(|refusal| self.blame(self.ctx.id(), refusal.into()))?;
        let from = Source::Node(self.ctx.id().node.index);
        self.commit(staged, [(from, returned)])
    }

    #[inline(never)]
    fn commit_gathered(&mut self, gather: Gather<M::State>) -> Result<(), RunError> {
        self.commit(gather.staged, gather.ran)
    }

    /// Applies a step's writes, and chooses the next step by the edges of what `ran`.
    #[inline(always)]
    fn commit(
        &mut self,
        staged: Update<M::State>,
        ran: impl AsRef<[Ran]> + IntoIterator<Item = Ran>,
    ) -> Result<(), RunError> {
        self.torn = true;
        let state = self.state.make_mut();
        let (log, seen) = match &mut self.watch {
            Some(watch) => {
                let seen = watch
                    .taken
                    .as_mut()
                    .map_or(Seen::Tasks, Seen::TasksAndEdges);
                (watch.log.as_mut(), seen)
            }
            None => (None, Seen::Nothing),
        };
        match log {
            Some(log) => log.apply(state, staged, ran.as_ref(), &self.frontier)?,
            None => {
                M::State::__commit(state, staged);
                self.torn = false;
            }
        }
        let deps = self.ctx.deps();
        self.frontier.advance(
            M::LAYOUT,
            ran,
            seen,
            #[inline(always)]
            |from, returned, next| M::route(from, returned, state, deps, next),
        )
    }

    /// Hands on, stores and announces what was committed.
    async fn publish(&mut self, ends_step: bool) -> Result<(), RunError> {
        let Some(watch) = &mut self.watch else {
            return Ok(());
        };
        if let Some(journal) = watch.record(self.ctx.step, &self.state, &self.frontier)? {
            Box::pin(journal.flush()).await?;
            self.torn = false;
        }
        let scope = &self.ctx.scope;
        let overflow = watch.announce::<M>(scope, self.ctx.step, &mut self.state, ends_step);
        if let Some((sink, overflow)) = scope.run.sink.as_ref().zip(overflow) {
            sink.room(overflow).await;
        }
        // Updates are read while they are fresh, so that their copies do not pile up.
        if ends_step && scope.wants(Topics::UPDATES) {
            let_reader_in().await;
        }
        Ok(())
    }

    async fn announce_step(&self) {
        let calls = self.frontier.next.iter().filter(|task| task.is_call());
        let tasks = calls.map(|task| task.id(M::LAYOUT)).collect();
        let kind = EventKind::StepStart { tasks };
        self.ctx.scope.emit(self.ctx.step, None, kind).await;
    }

    #[cold]
    fn blame(&self, task: TaskId, error: RunError) -> RunError {
        error.at(self.ctx.scope.path(), self.ctx.step, Some(task))
    }

    #[cold]
    fn out_of_steps(&self) -> RunError {
        let limit = self.ctx.scope.run.step_limit;
        let mut next = M::LAYOUT.names(self.frontier.next.iter().map(|task| task.node));
        next.dedup();
        let message = format!(
            "the limit of {limit} steps was reached with `{}` still to run; `step_limit` raises it",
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
                handed: self
                    .watch
                    .and_then(|watch| watch.handed)
                    .unwrap_or_default(),
            }),
            Err(Halt::Paused) => Err(Halt::Paused),
            Err(Halt::Failed(error)) => {
                let path = self.ctx.scope.path();
                let state = (!self.torn).then(|| state.into_inner());
                let error = error.at(path, self.ctx.step, None).with_state(state);
                Err(error.of_context(!path.is_empty()).into())
            }
        })
    }
}
