//! What a node can reach while it runs.

use std::{
    collections::HashMap,
    fmt,
    future::poll_fn,
    ops::Deref,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, OnceLock},
    task::Poll,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    BoxError, ErrorKind, EventKind, Graph, NodeId, Path, Payload, RunError, TaskId, Topics, Value,
    error::Halt,
    layout::{Layout, NodeLayout},
    lock,
    machine::Ending,
    run::{child::Relation, scope::LazyScope},
    state::column::Codec,
    thread::address::Address,
    value::shape::schema_of,
};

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
        Self::within(&ALONE, Arc::new(deps), LazyScope::default())
    }

    pub(crate) fn within(layout: &'static Layout, deps: Arc<Deps>, scope: LazyScope) -> Self {
        let task = TaskContext {
            id: TaskId {
                node: NodeId::new(layout, 0),
                item: None,
            },
            scope,
            step: 1,
            attempt: 1,
            notes: OnceLock::new(),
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
    pub(crate) scope: LazyScope,
    id: TaskId,
    pub(crate) step: u64,
    attempt: u32,
    /// Most tasks never need any.
    notes: OnceLock<Box<Mutex<Notes>>>,
}

#[derive(Default)]
struct Notes {
    /// How often this attempt has used each key.
    uses: HashMap<(Purpose, String), usize>,
    /// The results of `once` in a run without a thread, kept across attempts.
    results: HashMap<String, Value>,
    /// How often a paused part of the node has been polled.
    parks: u64,
    /// The calls of `once` and `call` that a pause should let finish.
    busy: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Purpose {
    Ask,
    Once,
    Call,
}

impl TaskContext {
    /// The task that is running.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// The step of this graph or subgraph, from 1. On a thread it counts on across turns.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// Which attempt this is, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// The way to this subgraph. Empty in the outermost graph.
    pub fn path(&self) -> &Path {
        self.scope.path()
    }

    /// Text that is the same on every attempt and resume of this task, and differs for every other
    /// task, including a replay of this one. Give it to services that drop repeated requests.
    pub fn idempotency_key(&self) -> String {
        let run = &self.scope.run;
        let nonce = run.journal.as_ref().map_or(run.nonce, |j| j.nonce());
        format!("{nonce:016x}/{}", self.address())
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

    /// Asks a person. The thread pauses until it is resumed with an answer that is an `Answer`; then
    /// the node runs again from its start, and this call returns the answer.
    ///
    /// A key that one task asks again is a new question, `key#2`.
    pub async fn ask<Answer: DeserializeOwned>(
        &self,
        key: &str,
        question: impl Serialize,
    ) -> Result<Answer, RunError> {
        let Some(journal) = &self.scope.run.journal else {
            return Err(self.raise(needs_thread()));
        };
        let mut key = key.to_owned();
        // The numbered key counts as used too, in case the node also asks under it.
        while let repeat @ 2.. = self.count_use(Purpose::Ask, &key) {
            key = format!("{key}#{repeat}");
        }
        let value = Value::of(&question).map_err(|e| self.raise(RunError::unstorable(e)))?;
        let fits = |answer: &Value| answer.parse::<Answer>().map(drop);
        let busy = self.busy();
        let answer = journal
            .ask(self, &key, &value, fits, schema_of::<Answer>)
            .await;
        drop(busy);
        if let Some(value) = answer.map_err(|error| self.raise(error))? {
            if self.scope.wants(Topics::NODES) {
                let (key, value) = (key.clone(), value.clone());
                self.announce(EventKind::Answer { key, value }).await;
            }
            return self.reread(&key, &value);
        }
        self.announce(EventKind::Question { key, value }).await;
        self.park().await
    }

    /// Runs `effect` unless this task already has, and gives its result. On a thread the result is
    /// stored before this returns, so a retry or a resume does not repeat the effect. An `Err` is
    /// not recorded.
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, BoxError> {
        self.claim(Purpose::Once, key)?;
        let journal = self.scope.run.journal.as_ref();
        let address = self.address().key(key);
        let earlier = match journal {
            Some(journal) => journal.recall(&address),
            None => self.notes().results.get(key).cloned(),
        };
        if let Some(result) = earlier {
            return Ok(self.reread(key, &result)?);
        }

        let mut busy = Some(self.busy());
        let mut effect = pin!(effect);
        let result = poll_fn(|cx| {
            let parks = self.notes().parks;
            let poll = effect.as_mut().poll(cx);
            if self.notes().parks != parks {
                // The effect is itself waiting for a person, so it will not finish.
                busy = None;
            }
            poll
        })
        .await?;
        let value = Codec::STANDARD.store(&result);
        let value = value.map_err(|error| self.raise(RunError::unstorable(error)))?;
        match journal {
            Some(journal) => journal
                .remember(address, value)
                .await
                .map_err(|e| self.raise(e))?,
            None => _ = self.notes().results.insert(key.to_owned(), value),
        }
        Ok(result)
    }

    /// Runs another graph as part of this task. It streams, checkpoints and pauses under `key`, which
    /// must differ from the task's other calls and be the same when the task runs again.
    pub async fn call<G: Graph>(
        &self,
        key: &str,
        graph: G,
        input: G::State,
    ) -> Result<G::Output, RunError> {
        self.claim(Purpose::Call, key)?;
        let end = self
            .run_child(graph.__engine(), input, Relation::Called(key))
            .await?;
        Ok(G::Output::__assemble(end.state, end.exit))
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        lock(self.notes.get_or_init(Box::default))
    }

    fn count_use(&self, purpose: Purpose, key: &str) -> usize {
        let mut notes = self.notes();
        let uses = notes.uses.entry((purpose, key.to_owned())).or_default();
        *uses += 1;
        *uses
    }

    fn claim(&self, purpose: Purpose, key: &str) -> Result<(), RunError> {
        if self.count_use(purpose, key) == 1 {
            return Ok(());
        }
        let message = format!("the key {key:?} was used twice in one task; give each use its own");
        Err(self.raise(RunError::new(ErrorKind::DuplicateKey, message)))
    }

    fn reread<T: DeserializeOwned>(&self, key: &str, stored: &Value) -> Result<T, RunError> {
        stored.parse().map_err(|cause| {
            let message = format!("what is stored under {key:?} has another type");
            self.raise(RunError::from_value(
                ErrorKind::Incompatible,
                message,
                cause,
            ))
        })
    }

    #[inline]
    pub(crate) fn begin(&mut self, id: TaskId) {
        (self.id, self.attempt) = (id, 1);
        self.notes.take();
    }

    /// A new attempt keeps its answers and recorded effects, and starts its subgraphs afresh.
    pub(crate) fn next_attempt(&mut self) {
        self.attempt += 1;
        self.notes().uses.clear();
        if let Some(journal) = &self.scope.run.journal {
            journal.forget_subgraphs(&self.address());
        }
    }

    pub(crate) fn address(&self) -> Address {
        self.scope.address_of(self.step, self.id)
    }

    pub(crate) async fn announce(&self, kind: EventKind) {
        if self.scope.wants(Topics::NODES) {
            self.scope.emit(self.step, Some(self.id), kind).await;
        }
    }

    #[cold]
    pub(crate) fn place(&self, halt: Halt) -> Halt {
        match halt {
            Halt::Failed(error) => self.raise(error).into(),
            Halt::Paused => Halt::Paused,
        }
    }

    pub(crate) fn raise(&self, error: RunError) -> RunError {
        let error = error.at(self.scope.path(), self.step, Some(self.id));
        error.of_context(true)
    }

    /// Pauses the task. Whoever polls it sees that, and drops it.
    pub(crate) async fn park<T>(&self) -> T {
        poll_fn(|_| {
            self.notes().parks += 1;
            Poll::Pending
        })
        .await
    }

    #[inline]
    pub(crate) fn has_paused(&self) -> bool {
        self.notes.get().is_some_and(|notes| lock(notes).parks > 0)
    }

    #[inline]
    pub(crate) fn can_stop_for_pause(&self) -> bool {
        self.has_paused() && self.notes().busy == 0
    }

    pub(crate) fn busy(&self) -> Busy<'_> {
        self.notes().busy += 1;
        Busy(self)
    }
}

pub(crate) struct Busy<'a>(&'a TaskContext);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.notes().busy -= 1;
    }
}

pub(crate) fn needs_thread() -> RunError {
    let message =
        "only a run on a thread can pause for an answer; start it with `.thread(&store, id)`";
    RunError::new(ErrorKind::NeedsThread, message)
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
