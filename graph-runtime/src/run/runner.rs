//! The step loop. It serves every kind of run: invoked, streamed, stored and nested.

use std::{mem, sync::Arc};

use super::{
    attempt::attempt,
    guard::{Guard, guarded},
    launch::{Begin, Finished, Launch, RunResult},
    lazy_arc::LazyArc,
    machine::Machine,
    observers::Observers,
    parallel,
    supervise::{attempt_within, begin, supervise},
};
use crate::{
    BoxFuture, Context, ErrorKind, EventKind, RunError, State, TaskId, Topics, Update,
    error::Halt,
    event::queue::let_reader_in,
    step::{
        erased::Erased,
        frontier::Frontier,
        gather::Gather,
        next::{Detail, Ran},
        task::TaskOutput,
    },
    topology::layout::Source,
    trace::{self, SharedSpans},
};

/// Many thousands of runs may be waiting at once, so whatever most of them do not need is boxed,
/// both here and in the futures below.
struct Runner<M: Machine> {
    state: LazyArc<M::State>,
    frontier: Frontier,
    /// The context's step is the one under way, or else the last one that was committed.
    ctx: Context<M::Deps>,
    observers: Option<Box<Observers<M::State>>>,
    spans: Option<Box<SharedSpans>>,
    /// Whether the run begins at `START`, and is not resumed.
    is_new: bool,
    /// Whether `state` may hold part of a step, or a step that has not been recorded.
    is_torn: bool,
}

pub(super) fn start<M: Machine>(
    deps: Arc<M::Deps>,
    launch: Launch<M::State>,
) -> BoxFuture<RunResult<M::State>> {
    let (frontier, input) = match launch.from {
        Begin::Start(input) => (Frontier::default(), Some(input)),
        Begin::Resume(frontier) => (frontier, None),
    };
    let span = launch
        .span
        .unwrap_or_else(|| trace::graph_span(M::LAYOUT.name));
    let mut runner = Runner::<M> {
        spans: SharedSpans::of(&span),
        state: LazyArc::Own(launch.state),
        frontier,
        is_new: input.is_some(),
        observers: Observers::new(&launch.scope, input, launch.for_parent, launch.recorder),
        ctx: Context::within(M::LAYOUT, deps, Arc::new(launch.scope), launch.step),
        is_torn: false,
    };
    let guard = Guard::new(span, launch.stop);
    Box::pin(async move {
        let mut result = guarded(guard, runner.steps()).await;
        // Even a run that succeeds may have cut tasks off, by a node's timeout.
        let scope = &runner.ctx.scope;
        if let Some(spawned) = scope
            .run
            .still_running()
            .filter(|_| scope.path().is_empty())
        {
            result = Box::pin(async { (spawned.closed().await, result).1 }).await;
        }
        runner.finish(result)
    })
}

impl<M: Machine> Runner<M> {
    #[expect(
        clippy::manual_async_fn,
        reason = "an `async fn` would hold `self` twice"
    )]
    fn steps(&mut self) -> impl Future<Output = Result<Option<Erased>, Halt>> {
        async move {
            if self.is_new {
                self.enter()?;
                self.publish(false).await?;
            }
            let run = &self.ctx.scope.run;
            let last_allowed = self.ctx.step.saturating_add(run.step_limit);
            let (is_stoppable, is_supervised) = (run.stoppable, run.supervises());
            loop {
                if let Some(observers) = &self.observers
                    && let Some((_, recorder)) = &observers.recorder
                    && recorder.pauses_at(&self.frontier)?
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

                #[cfg(feature = "testing")]
                let is_last =
                    is_supervised && super::stand_in::is_last_step(&self.ctx, &self.frontier);
                if self.observers.is_some() && self.ctx.scope.wants(Topics::STEPS) {
                    Box::pin(self.announce_step()).await;
                }
                if let [task] = &mut self.frontier.next[..]
                    && !task.is_many()
                {
                    let mut output = TaskOutput::default();
                    let is_plain = begin::<M>(task, &mut self.ctx) && !is_supervised;
                    if is_plain && !trace::is_on() {
                        let (node, input) = (task.node, &mut task.input);
                        attempt::<M>(node, input, &self.state, &self.ctx, &mut output).await?;
                    } else if is_plain
                        && self.ctx.step > SharedSpans::AFTER_STEP
                        && let Some(spans) = &mut self.spans
                    {
                        let span = spans.node(task.node, M::LAYOUT.nodes[task.node].name);
                        Box::pin(attempt_within::<M>(
                            span,
                            task,
                            &self.state,
                            &self.ctx,
                            &mut output,
                        ))
                        .await?;
                    } else {
                        output = Box::pin(supervise::<M>(task, &self.state, &mut self.ctx)).await?;
                    }
                    self.frontier.next.clear();
                    if let Some(observers) = &mut self.observers {
                        observers.keep(&self.ctx.scope, self.ctx.id(), &output.update);
                    }
                    // One task has nothing to be gathered with or to clash with.
                    let mut staged = Default::default();
                    M::State::__stage(&self.state, &mut staged, output.update)
                        .map_err(|refusal| self.blame(self.ctx.id(), refusal.into()))?;
                    let node = Source::Node(self.ctx.id().node.index);
                    self.commit(staged, &mut [(node, output.returned)])?;
                } else {
                    Box::pin(self.run_together()).await?;
                }
                #[cfg(feature = "testing")]
                if is_last {
                    self.frontier = Frontier::default();
                }
                if self.observers.is_some() {
                    self.publish(true).await?;
                }
                #[cfg(feature = "testing")]
                if is_last {
                    return Ok(None);
                }
            }
        }
    }
    fn enter(&mut self) -> Result<(), RunError> {
        let input = self
            .observers
            .as_mut()
            .and_then(|observers| observers.input());
        let mut gather = Gather::of_input(&*self.state, input.unwrap_or_default())?;
        self.frontier.next.reserve_exact(1);
        self.commit(gather.staged, &mut gather.ran)?;
        #[cfg(feature = "testing")]
        if let Some(frontier) = super::stand_in::first_frontier(&self.ctx) {
            self.frontier = frontier;
            self.observers
                .iter_mut()
                .flat_map(|observers| &mut observers.taken)
                .for_each(Vec::clear);
        }
        Ok(())
    }

    async fn run_together(&mut self) -> Result<(), Halt> {
        let tasks = mem::take(&mut self.frontier.next);
        let (state, folds) = (self.state.share(), self.observers.is_none());
        let outputs = parallel::run_all::<M>(tasks, state, &self.ctx, folds).await?;
        let mut gather = Gather::default();
        for (_, outputs) in outputs {
            for (task, output) in outputs.0 {
                if let Some(observers) = &mut self.observers {
                    observers.keep(&self.ctx.scope, task, &output.update);
                }
                let added = gather.add(&*self.state, task, output);
                added.map_err(|error| self.blame(task, error))?;
            }
        }
        Ok(self.commit(gather.staged, &mut gather.ran)?)
    }

    /// Applies a step's writes, and chooses the next step by the edges of what `ran`.
    #[inline(always)]
    fn commit(&mut self, staged: Update<M::State>, ran: &mut [Ran]) -> Result<(), RunError> {
        self.is_torn = true;
        let state = self.state.make_mut();
        if let Some(observers) = &mut self.observers
            && let Some((translator, _)) = &observers.recorder
        {
            observers.saved = translator.commit(state, staged, ran, &self.frontier)?;
        } else {
            M::State::__commit(state, staged);
            self.is_torn = false;
        }
        let detail = match &mut self.observers {
            Some(observers) => {
                (observers.taken.as_mut()).map_or(Detail::Tasks, Detail::TasksAndEdges)
            }
            None => Detail::None,
        };
        let deps = self.ctx.deps();
        self.frontier.advance(
            M::LAYOUT,
            ran,
            detail,
            #[inline(always)]
            |from, returned, next| M::route(from, returned, state, deps, next),
        )
    }

    /// Records what was committed, and only then announces it.
    async fn publish(&mut self, ends_step: bool) -> Result<(), RunError> {
        let (Some(observers), scope) = (&mut self.observers, &self.ctx.scope) else {
            return Ok(());
        };
        observers.record(self.ctx.step, &self.state, &self.frontier)?;
        if let Some(recorder) = &scope.run.recorder {
            recorder.flush().await?;
            self.is_torn = false;
        }
        let overflow = observers.announce::<M>(scope, self.ctx.step, &mut self.state, ends_step);
        if let Some((sink, overflow)) = scope.run.sink.as_ref().zip(overflow) {
            sink.room(overflow).await;
        }
        // The reader takes the updates now, so that their copies do not pile up.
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

    fn finish(self, result: Result<Option<Erased>, Halt>) -> RunResult<M::State> {
        RunResult(match result {
            Ok(exit) => Ok(Finished {
                state: self.state.into_inner(),
                exit,
                for_parent: (self.observers)
                    .and_then(|observers| observers.for_parent)
                    .unwrap_or_default(),
            }),
            Err(Halt::Paused) => Err(Halt::Paused),
            Err(Halt::Failed(error)) => {
                let path = self.ctx.scope.path();
                let state = (!self.is_torn).then(|| self.state.into_inner());
                let error = error.at(path, self.ctx.step, None).with_state(state);
                Err(error.of_context(!path.is_empty()).into())
            }
        })
    }
}
