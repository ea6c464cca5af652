//! Runs a graph inside a task of another.

use std::sync::Arc;

use tokio::task::JoinSet;
use tracing::Instrument;

use crate::{
    ErrorKind, RunError, State, TaskContext,
    error::Halt,
    journal::recorder::JournalRecorder,
    run::{
        engine::Engine,
        launch::{Finished, Launch, RunResult},
        workers::tracked,
    },
    task::{
        policy::OnRetry,
        recorder::{Recorder, Snapshot, SubgraphStart},
        scope::Location,
    },
};

/// At every multiple of this depth, a subgraph runs in a tokio task of its own, so that deep
/// nesting cannot overflow the stack.
const LEVELS_PER_STACK: usize = 4;

/// How a subgraph relates to the task that runs it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation<'a> {
    /// The subgraph is the node. It works on a copy of the parent's state, and hands back its
    /// writes.
    Shared,
    /// The subgraph is the node, and has its own state.
    Mapped,
    /// The node calls the subgraph under this key. If `resumes` is set, a retry of the node goes on
    /// from the subgraph's failed step.
    Called { key: &'a str, resumes: bool },
}

impl TaskContext {
    /// Runs a subgraph within this task. If the subgraph pauses, so does the task, and the future
    /// never finishes.
    pub(crate) async fn run_subgraph<S: State, Exit: 'static>(
        &self,
        engine: Arc<dyn Engine<S>>,
        input: S,
        relation: Relation<'_>,
    ) -> Result<Finished<S, Exit>, RunError> {
        let launch = self.launch(&*engine, input, relation);
        let launch = launch.map_err(|error| self.raise(error))?;
        let depth = launch.scope.path().segments().len();
        let running = self.must_finish();
        let run = engine.run(launch);
        let result = if depth.is_multiple_of(LEVELS_PER_STACK) {
            // The set aborts its task when it is dropped.
            let mut task = JoinSet::new();
            task.spawn(tracked(&self.scope.run, run.in_current_span()));
            let stopped = || RunError::new(ErrorKind::Cancelled, "the subgraph was stopped");
            (task.join_next().await.and_then(Result::ok))
                .unwrap_or_else(|| RunResult(Err(stopped().into())))
        } else {
            run.await
        };
        drop(running);
        match result.typed() {
            Ok(finished) => return Ok(finished),
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Paused) => {}
        }
        self.pause().await
    }

    /// If the subgraph under `key` has run before with a different input, calls `on_edit` to bring
    /// its saved state in line with `input`.
    pub(crate) fn carry_input<S: State>(
        &self,
        engine: &dyn Engine<S>,
        key: &str,
        input: &S,
        on_edit: impl Fn(&S, &S, &mut S),
    ) -> Result<(), RunError> {
        let Some(recorder) = self.recorder_for(engine, true)? else {
            return Ok(());
        };
        let address = self.address().key(key);
        let Some((version, old)) = recorder.subgraph_input(&address, engine.layout())? else {
            return Ok(());
        };
        let translator = engine.translator()?;
        let snapshot = |state: &S| {
            let (version, effects) = (translator.state.version, translator.snapshot(state)?);
            Ok(Snapshot { version, effects })
        };
        let (old, new) = (translator.load_state(version, &old)?, snapshot(input)?);
        if snapshot(&old)?.values().eq(new.values()) {
            return Ok(());
        }
        recorder.replace_input(&address, new, &|version, fields| {
            let mut state = translator.load_state(version, fields)?;
            on_edit(&old, input, &mut state);
            snapshot(&state)
        })
    }

    fn launch<S: State>(
        &self,
        engine: &dyn Engine<S>,
        input: S,
        relation: Relation<'_>,
    ) -> Result<Launch<S>, RunError> {
        let (parent, layout) = (&self.scope, engine.layout());
        let limit = parent.run.depth_limit as usize;
        let depth = parent.path().segments().len() + 1;
        if depth > limit {
            let message = format!(
                "`{}` would nest subgraphs more than {limit} deep",
                layout.name
            );
            return Err(RunError::new(ErrorKind::DepthLimit, message));
        }
        let (key, resumes) = match relation {
            Relation::Called { key, resumes } => (Some(key), resumes),
            Relation::Shared | Relation::Mapped => (None, false),
        };
        let resumes = resumes || self.progress().on_retry == OnRetry::Resume;
        let is_shared = relation == Relation::Shared;
        let state_depth = if is_shared {
            parent.location().state_depth
        } else {
            depth
        };
        let path = parent.path().child(self.id(), key);
        let address = self.address().key(key.unwrap_or_default());

        let recorder = self.recorder_for(engine, resumes)?;
        let location = Location::new(path, address, state_depth);
        let mut launch = Launch::new(parent.child(location, recorder.clone()), input);
        launch.for_parent = is_shared.then(Default::default);
        if let Some(recorder) = recorder {
            let location = launch.scope.location();
            let start = SubgraphStart {
                layout,
                address: location.address.clone(),
                path: location.path.clone(),
                state_depth,
                resumes,
                is_retry: self.attempt() > 1,
            };
            attach(&*recorder, start, engine, &mut launch)?;
        }
        Ok(launch)
    }

    /// Chooses a subgraph's recorder. On a thread, the subgraph shares the thread's recorder. In a
    /// run without a thread, a subgraph that `resumes` is recorded in memory for as long as this
    /// task may make another attempt.
    fn recorder_for<S: State>(
        &self,
        engine: &dyn Engine<S>,
        resumes: bool,
    ) -> Result<Option<Arc<dyn Recorder>>, RunError> {
        let (inherited, codecs) = (self.recorder(), engine.codecs());
        if inherited.is_some_and(|recorder| recorder.is_durable()) {
            return Ok(inherited.cloned());
        }
        let mut progress = self.progress();
        if codecs.state.is_none() || !codecs.stores_data {
            return match progress.on_retry {
                OnRetry::Resume => Err(cannot_resume(engine.layout().name)),
                OnRetry::Never | OnRetry::Restart => Ok(None),
            };
        }
        if inherited.is_some() || !resumes || progress.on_retry == OnRetry::Never {
            return Ok(inherited.cloned());
        }
        let in_memory = || Arc::new(JournalRecorder::in_memory(self.scope.run.nonce())) as _;
        Ok(Some(
            progress.subgraphs.get_or_insert_with(in_memory).clone(),
        ))
    }
}

/// Makes the subgraph record its steps, and go on from the last one if it has run before.
fn attach<S: State>(
    recorder: &dyn Recorder,
    start: SubgraphStart,
    engine: &dyn Engine<S>,
    launch: &mut Launch<S>,
) -> Result<(), RunError> {
    let translator = engine.translator()?;
    let steps = recorder.open_subgraph(start, &mut |saved| {
        let (state, fit) = translator.restore(saved.version, saved.fields)?;
        launch.state = state;
        if let Some(for_parent) = &mut launch.for_parent {
            *for_parent = translator.load_update(saved.version, saved.for_parent)?;
        }
        launch.resume(&translator, saved.step, saved.frontier)?;
        Ok(fit)
    })?;
    launch.recorder = Some((translator, steps));
    Ok(())
}

fn cannot_resume(graph: &str) -> RunError {
    let message = format!(
        "`resume = true` has to save the steps of `{graph}`, so its state must be `Default`, and its \
         fields, arguments, routed values and exits must be `Serialize` and `Deserialize`"
    );
    RunError::new(ErrorKind::Unstorable, message)
}
