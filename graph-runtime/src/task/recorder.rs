//! The interface through which a run is recorded.
//!
//! Tasks and the step loop reach a thread, or a driver's journal, only through `Recorder` and
//! `StepRecorder`. Their methods take and return plain data, so a recorder needs no knowledge of a
//! graph's types. The methods only queue their changes, and [`Recorder::flush`] makes those
//! durable.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::keys::{Site, UniqueKey};
use super::policy::OnRetry;
use crate::{
    Change, Path, RunError, TaskId, Value, ValueError, async_trait,
    state::{change::Effect, fields::Fields},
    step::{
        frontier::Frontier,
        saved::{Fit, SavedFrontier, SavedOutput, SavedStep, Setback, is_default},
    },
    topology::{address::Address, layout::Layout},
};

/// Keeps the work that is done within a step of the outermost graph.
#[async_trait]
pub(crate) trait Recorder: Send + Sync {
    /// Returns once all that has been queued is durable.
    async fn flush(&self) -> Result<(), RunError>;

    /// Whether the records outlast the run. Only then can the run pause.
    fn is_durable(&self) -> bool;

    /// Whether the last write ended so long ago that further tasks should wait for the next write.
    fn is_behind(&self) -> bool;

    /// The random number that makes this step's idempotency keys unique.
    fn nonce(&self) -> u64;

    fn start_task(&self, task: &Address) -> TaskStart;

    /// Forgets the task's subgraphs, except for those that go on after a retry.
    fn retry_task(&self, task: &Address, on_retry: OnRetry) -> Result<(), RunError>;

    /// Notes, for the thread's transcript, that an attempt of the task has failed.
    fn note_setback(&self, task: Address, setback: Setback) -> Result<(), RunError>;

    fn finish_task(&self, task: &Address, output: SavedOutput) -> Result<(), RunError>;

    fn recall_effect(&self, address: &Address) -> Option<SavedEffect>;

    fn record_effect(&self, address: Address, effect: SavedEffect) -> Result<(), RunError>;

    fn abandoned_effects(&self) -> &[(String, Value)];

    /// Gives the question's answer, or else opens the question.
    fn ask(&self, ask: Ask<'_>) -> Result<Reply, RunError>;

    /// The version and fields of the input on which this graph has run at `address`, if that is known.
    fn subgraph_input(
        &self,
        address: &Address,
        graph: &Layout,
    ) -> Result<Option<(u32, Fields)>, RunError>;

    /// Gives a subgraph a new input, and edits each saved copy of its state.
    fn replace_input(
        &self,
        address: &Address,
        input: Snapshot,
        edit: EditState<'_>,
    ) -> Result<(), RunError>;

    /// Starts recording a subgraph's steps. If the subgraph has run before, `restore` is called
    /// with its last checkpoint.
    fn open_subgraph(
        &self,
        subgraph: SubgraphStart,
        restore: &mut dyn FnMut(SavedGraph<'_>) -> Result<Fit, RunError>,
    ) -> Result<Box<dyn StepRecorder>, RunError>;
}

/// Keeps the steps of one graph or subgraph.
pub(crate) trait StepRecorder: Send + Sync {
    /// Whether the graph is to pause at a breakpoint now. If so, the pause is queued.
    fn pauses_at(&self, frontier: &Frontier) -> Result<bool, RunError>;

    /// Whether the recorder needs each task's writes and the edges that were taken, for its log.
    fn keeps_log(&self) -> bool;

    fn checkpoint(&mut self, step: CommittedStep<'_>) -> Result<(), RunError>;
}

/// What became of a task in an earlier run.
pub(crate) enum TaskStart {
    /// It has to run.
    Unfinished,
    Finished(SavedOutput),
    /// It waits for an answer that this run does not bring.
    Waiting,
}

/// The result of a `once`. It is part of the stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedEffect {
    pub result: Value,
    /// The keys that were used within the effect.
    #[serde(default, skip_serializing_if = "is_default")]
    pub keys: Vec<UniqueKey>,
}

/// A question, as a node asks it.
pub(crate) struct Ask<'a> {
    pub task: Address,
    pub id: TaskId,
    pub step: u64,
    pub path: &'a Path,
    pub site: Site,
    /// How often this attempt has asked under the key, counting this question.
    pub uses: usize,
    /// The start of the key, which an answer may leave out.
    pub prefix: Option<String>,
    pub question: &'a Value,
    pub deadline: Option<Deadline>,
    pub check_answer: fn(&Value) -> Result<(), ValueError>,
    pub answer_schema: &'a dyn Fn() -> Value,
}

/// When a question stops waiting, and what its answer then is.
pub(crate) struct Deadline {
    pub timer: Timer,
    pub default: Value,
}

/// It is part of the stored format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Timer {
    /// In microseconds since 1970.
    due: u64,
    /// Whether the task waits only for the time, and asks nobody.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_sleep: bool,
}

impl Timer {
    /// The end of the year 9999. Every system can tell the time until then.
    const LATEST: u64 = 253_402_300_799_000_000;

    pub fn new(due: SystemTime, is_sleep: bool) -> Self {
        let since_1970 = due
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        let due = since_1970
            .as_nanos()
            .div_ceil(1000)
            .min(Self::LATEST.into()) as u64;
        Self { due, is_sleep }
    }

    pub fn due(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_micros(self.due.min(Self::LATEST))
    }

    pub fn has_passed(self) -> bool {
        self.due() <= SystemTime::now()
    }
}

impl Ask<'_> {
    /// The address of the task's `count`th question under this key: `key`, `key#2` and so on.
    pub fn address(&self, count: usize) -> Address {
        match count {
            ..=1 => self.task.key(&self.site.key),
            _ => self.task.key(&format!("{}#{count}", self.site.key)),
        }
    }
}

pub(crate) struct Reply {
    /// The key that the question is shown under, which is numbered if the task has used it before.
    pub key: String,
    pub answer: Option<Value>,
}

/// A subgraph that a task is about to run.
pub(crate) struct SubgraphStart {
    pub layout: &'static Layout,
    pub address: Address,
    pub path: Path,
    /// The nesting depth of the graph that owns the state: an ancestor's depth if the subgraph
    /// shares that ancestor's state, and otherwise its own.
    pub state_depth: usize,
    /// Whether it goes on from its failed step when its task is retried.
    pub resumes: bool,
    /// Whether the task has already made an attempt in this run.
    pub is_retry: bool,
}

/// A whole state. It is part of the stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// The version of the state's type.
    pub version: u32,
    pub effects: Vec<Effect>,
}

impl Snapshot {
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.effects.iter().map(|effect| &effect.value)
    }
}

/// Takes the version and fields of a saved state, and gives the edited state.
pub(crate) type EditState<'a> = &'a dyn Fn(u32, &Fields) -> Result<Snapshot, RunError>;

/// A graph at its last checkpoint.
pub(crate) struct SavedGraph<'a> {
    pub step: u64,
    pub version: u32,
    pub fields: &'a Fields,
    pub frontier: &'a SavedFrontier,
    /// All that it has written for its parent.
    pub for_parent: &'a [Change],
}

/// A step that has been applied to the state.
pub(crate) struct CommittedStep<'a> {
    pub number: u64,
    pub saved: SavedStep,
    /// What each task, or else the input, wrote. It is empty unless the recorder keeps a log.
    pub writes: Vec<(Option<TaskId>, Vec<Change>)>,
    /// The edges that were taken, if the recorder keeps a log.
    pub taken: &'a [usize],
    /// The version of the state's type.
    pub version: u32,
    /// Gives the whole state. It is a function, since most checkpoints hold only what changed.
    pub snapshot: &'a dyn Fn() -> Result<Vec<Effect>, RunError>,
    /// Gives what a subgraph has written for its parent.
    pub for_parent: &'a dyn Fn(Since) -> Result<Vec<Change>, RunError>,
}

#[derive(Clone, Copy)]
pub(crate) enum Since {
    Start,
    LastStep,
}
