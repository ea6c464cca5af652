//! Runs a subgraph inside a task.

use std::sync::Arc;

use tokio::task::JoinSet;
use tracing::Instrument;

use super::{
    engine::{Engine, Finish, Landing, Launch},
    scope::Alive,
};
use crate::{ErrorKind, RunError, State, TaskContext, error::Halt, thread};

/// Every so many levels a subgraph gets a tokio task of its own, so that no stack grows with depth.
const LEVELS_PER_STACK: usize = 4;

/// How a subgraph stands to the task that runs it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation<'a> {
    /// It is the node, works on a copy of the state, and hands back its writes.
    Shared,
    /// It is the node, and has its own state.
    Mapped,
    /// The node calls it under this key.
    Called(&'a str),
}

impl TaskContext {
    /// If the subgraph pauses, so does this task, and the future never finishes.
    pub(crate) async fn run_child<S: State, Exit: 'static>(
        &self,
        engine: Arc<dyn Engine<S>>,
        input: S,
        relation: Relation<'_>,
    ) -> Result<Finish<S, Exit>, RunError> {
        let launch = self.launch(&*engine, input, relation);
        let launch = launch.map_err(|error| self.raise(error))?;
        let is_deep = launch
            .scope
            .path()
            .segments()
            .len()
            .is_multiple_of(LEVELS_PER_STACK);
        let busy = self.busy();
        let run = engine.run(launch);
        let landing = if is_deep {
            let alive = self.scope.run.spawned.add();
            let mut aborted_on_drop = JoinSet::new();
            aborted_on_drop.spawn(outlive(alive, run).in_current_span());
            let landing = aborted_on_drop.join_next().await.and_then(Result::ok);
            let stopped = || RunError::new(ErrorKind::Cancelled, "the subgraph was stopped");
            landing.unwrap_or_else(|| Landing(Err(stopped().into())))
        } else {
            run.await
        };
        drop(busy);
        match landing.typed() {
            Ok(finish) => return Ok(finish),
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Paused) => {}
        }
        self.park().await
    }

    fn launch<S: State>(
        &self,
        engine: &dyn Engine<S>,
        input: S,
        relation: Relation<'_>,
    ) -> Result<Launch<S>, RunError> {
        let (parent, layout) = (&self.scope, engine.layout());
        let limit = parent.run.depth_limit;
        let depth = parent.path().segments().len() + 1;
        if depth > limit {
            let message = format!(
                "`{}` would nest subgraphs more than {limit} deep",
                layout.name
            );
            return Err(RunError::new(ErrorKind::DepthLimit, message));
        }
        let key = match relation {
            Relation::Called(key) => Some(key),
            Relation::Shared | Relation::Mapped => None,
        };
        let is_shared = relation == Relation::Shared;
        let state_depth = if is_shared {
            parent.place().state_depth
        } else {
            depth
        };
        let path = parent.path().child(self.id(), key);
        let address = self.address().key(key.unwrap_or_default());
        let scope = parent.child(path, address, state_depth);
        let mut launch = Launch::new(scope, input);
        launch.handed = is_shared.then(Default::default);
        if let Some(journal) = &parent.run.journal {
            thread::log::attach_child(journal, engine, &mut launch)?;
        }
        Ok(launch)
    }
}

async fn outlive<T>(_alive: Alive, work: impl Future<Output = T>) -> T {
    work.await
}
