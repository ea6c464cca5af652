//! One task's run, as its node sees it: the context, and what a node can do through it.

mod ask;
pub(crate) mod keys;
mod once;
#[cfg(feature = "testing")]
pub(crate) mod overrides;
mod pause;
pub mod policy;
pub(crate) mod recorder;
pub(crate) mod scope;
pub(crate) mod values;

use std::{
    collections::HashMap,
    fmt,
    ops::Deref,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    ErrorKind, EventKind, NodeId, Path, Payload, RunError, TaskId, Topics, Value,
    error::Halt,
    lock,
    topology::{
        address::Address,
        layout::{Layout, NodeLayout},
    },
};
use keys::Keys;
use pause::Pause;
use policy::OnRetry;
use recorder::{Recorder, SavedEffect};
use scope::{RunScope, Scope};

/// A node's second parameter: the graph's deps, and all of [`TaskContext`].
pub struct Context<Deps = ()> {
    pub(crate) deps: Arc<Deps>,
    pub(crate) task: TaskContext,
}

impl<Deps> Context<Deps> {
    /// A context outside any run, for testing a node alone.
    pub fn new(deps: Deps) -> Self {
        static ALONE: Layout = Layout {
            itself: || &ALONE,
            name: "test",
            doc: "",
            nodes: &[NodeLayout::PLAIN],
            joins: &[],
            edges: &[],
            typed_exit: false,
        };
        let scope = Arc::new(Scope::root(RunScope::default()));
        Self::within(&ALONE, Arc::new(deps), scope, 1)
    }

    pub(crate) fn within(
        layout: &'static Layout,
        deps: Arc<Deps>,
        scope: Arc<Scope>,
        step: u64,
    ) -> Self {
        let task = TaskContext {
            id: TaskId {
                node: NodeId::new(layout, 0),
                item: None,
            },
            scope,
            step,
            attempt: 1,
            progress: OnceLock::new(),
        };
        Self { deps, task }
    }

    /// What was given to `.with(deps)`.
    pub fn deps(&self) -> &Deps {
        &self.deps
    }
}

impl<Deps> Deref for Context<Deps> {
    type Target = TaskContext;

    fn deref(&self) -> &TaskContext {
        &self.task
    }
}

impl<Deps> fmt::Debug for Context<Deps> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task.fmt(f)
    }
}

/// The part of a [`Context`] that does not depend on the graph, for code that nodes share.
pub struct TaskContext {
    pub(crate) scope: Arc<Scope>,
    id: TaskId,
    pub(crate) step: u64,
    attempt: u32,
    /// This is made on first use, since most tasks never need it.
    progress: OnceLock<Box<Mutex<Progress>>>,
}

/// What a task has done so far.
#[derive(Default)]
pub(crate) struct Progress {
    pub keys: Keys,
    pause: Pause,
    pub on_retry: OnRetry,
    /// In a run that has no recorder, the results of `once` are kept here across attempts.
    effects: HashMap<String, SavedEffect>,
    /// In a run that has no recorder, this records the subgraphs that a later attempt will resume.
    pub subgraphs: Option<Arc<dyn Recorder>>,
}

impl TaskContext {
    /// The task that is running.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// The step of this graph or subgraph, from 1. On a thread the count continues across turns.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The path to this task's subgraph. It is empty in the outermost graph.
    pub fn path(&self) -> &Path {
        self.scope.path()
    }

    /// Text that is the same on every attempt and resume of this task, and differs for every other
    /// task, including a replay of this one. Give it to services that drop repeated requests.
    pub fn idempotency_key(&self) -> String {
        format!("{:016x}/{}", self.scope.run.nonce(), self.address())
    }

    /// Sends a [custom event](EventKind::Custom), waiting if the stream's buffer is full. Does
    /// nothing if nobody listens.
    pub async fn emit(&self, event: impl Serialize + Send + Sync + 'static) {
        if self.scope.wants(Topics::CUSTOM) {
            let kind = EventKind::Custom {
                attempt: self.attempt,
                payload: Payload::new(event),
            };
            self.scope.emit(self.step, Some(self.id), kind).await;
        }
    }

    /// Readies the context for another task. It is reused so that a step allocates nothing.
    #[inline(always)]
    pub(crate) fn begin(&mut self, id: TaskId) {
        (self.id, self.attempt) = (id, 1);
        // The test spares most steps a call to the box's destructor.
        if self.progress.get().is_some() {
            self.progress.take();
        }
    }

    /// Prepares the context for another attempt. The task keeps its answers and recorded effects.
    /// Its subgraphs start afresh, except for those that resume after a retry.
    pub(crate) fn next_attempt(&mut self) -> Result<(), RunError> {
        self.attempt += 1;
        let (on_retry, in_memory) = {
            let mut progress = self.progress();
            progress.keys = Keys::default();
            (progress.on_retry, progress.subgraphs.clone())
        };
        let mut recorders = self.recorder().into_iter().chain(&in_memory);
        let forgotten = recorders.try_for_each(|it| it.retry_task(&self.address(), on_retry));
        forgotten.map_err(|error| self.raise(error))
    }

    pub(crate) fn progress(&self) -> MutexGuard<'_, Progress> {
        lock(self.progress.get_or_init(Box::default))
    }

    pub(crate) fn recorder(&self) -> Option<&Arc<dyn Recorder>> {
        self.scope.run.recorder.as_ref()
    }

    pub(crate) fn address(&self) -> Address {
        self.scope.address_of(self.step, self.id)
    }

    /// Sends one of the events of [`Topics::NODES`].
    pub(crate) async fn announce(&self, kind: EventKind) {
        if self.scope.wants(Topics::NODES) {
            self.scope.emit(self.step, Some(self.id), kind).await;
        }
    }

    /// Marks `error` as having happened in this task.
    #[cold]
    pub(crate) fn raise(&self, error: RunError) -> RunError {
        let error = error.at(self.scope.path(), self.step, Some(self.id));
        error.of_context(true)
    }

    /// Fails this task with `error`.
    #[cold]
    pub(crate) fn fail(&self, error: RunError) -> Halt {
        self.raise(error).into()
    }

    fn parse_stored<T: DeserializeOwned>(&self, key: &str, stored: &Value) -> Result<T, RunError> {
        stored.parse().map_err(|cause| {
            let message = format!("what is stored under {key:?} has another type");
            self.raise(RunError::from_value(
                ErrorKind::Incompatible,
                message,
                cause,
            ))
        })
    }
}

impl fmt::Debug for TaskContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("task", &self.id)
            .field("step", &self.step)
            .field("attempt", &self.attempt)
            .finish_non_exhaustive()
    }
}
