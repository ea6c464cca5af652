//! What the server keeps about threads, runs, assistants and timers.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::parts::{Metadata, ThreadKey, ThreadName, Timestamp};
use crate::{
    event_log::EventFilter,
    identity::{Identity, Owner},
    json::Fields,
    plan::{Config, Failure, Order, Plan, Strategy},
    problem::{Problem, Result},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ThreadStatus {
    Idle,
    Busy,
    Interrupted,
    Error,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThreadEntry {
    pub id: ThreadKey,
    pub graph: Option<String>,
    /// The assistant of its latest run, unless that was the graph's own.
    pub assistant: Option<Uuid>,
    pub metadata: Metadata,
    /// Its status when the server last changed it, for searches. Format 1 has none.
    pub status: Option<ThreadStatus>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl ThreadEntry {
    pub fn new(id: ThreadKey) -> Self {
        let now = Timestamp::now();
        Self {
            id,
            graph: None,
            assistant: None,
            metadata: Metadata::default(),
            status: Some(ThreadStatus::Idle),
            created_at: now,
            updated_at: now,
        }
    }

    /// Ties the thread to `graph`, unless it has another: only the graph that wrote a history can read it.
    pub fn bind(&mut self, graph: &str) -> Result<()> {
        match self.graph.get_or_insert_with(|| graph.into()) {
            bound if bound == graph => Ok(()),
            bound => Err(Problem::invalid(format_args!(
                "the thread belongs to the graph {bound:?}, not {graph:?}"
            ))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunStatus {
    Pending,
    Running,
    Success,
    Error,
    Timeout,
    Interrupted,
}

impl RunStatus {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunEntry {
    pub id: Uuid,
    pub thread: ThreadKey,
    pub graph: String,
    /// There is none for the graph's own assistant.
    pub assistant: Option<Uuid>,
    #[serde(default)]
    pub strategy: Strategy,
    pub status: RunStatus,
    pub failure: Option<Failure>,
    pub metadata: Metadata,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// How a run is stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cancel {
    /// What it has stored is kept.
    #[default]
    Interrupt,
    /// It is removed, with its checkpoints.
    Rollback,
}

/// A run that has not ended, with all that another process needs to carry it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub run: RunEntry,
    pub identity: Identity,
    pub plan: Plan,
    /// What is still to be done to the thread before the graph runs.
    pub order: Option<Order>,
    pub view: EventFilter,
    /// Whether it writes to its thread's feed even if nobody listens yet.
    #[serde(default)]
    pub feeds: bool,
    /// Whether the thread is deleted when the run ends.
    pub temporary: bool,
    /// It does not begin before this.
    pub due: Option<Timestamp>,
    pub firing: Option<Firing>,
    /// The thread's newest checkpoint before the run changed anything. It is set when the run's turn comes.
    pub origin: Option<u64>,
    /// The thread's newest checkpoint once the order had been carried out.
    pub base: Option<u64>,
    /// How far the subgraphs within that checkpoint had come.
    pub progress: Option<String>,
    /// How many times a process has taken it. Only the latest may change it.
    pub attempts: u32,
    /// How many times in a row a process has died while it executed this run.
    pub crashes: u32,
    pub cancel: Option<Cancel>,
}

impl Job {
    pub fn new(run: RunEntry, identity: Identity, plan: Plan) -> Self {
        Self {
            run,
            identity,
            plan,
            order: Some(Order::default()),
            view: EventFilter::default(),
            feeds: false,
            temporary: false,
            due: None,
            firing: None,
            origin: None,
            base: None,
            progress: None,
            attempts: 0,
            crashes: 0,
            cancel: None,
        }
    }
}

/// One version of an assistant, which is a graph with settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AssistantVersion {
    pub number: u32,
    pub graph: String,
    pub name: String,
    pub description: Option<String>,
    pub config: Config,
    pub context: Fields,
    pub metadata: Metadata,
    pub created_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AssistantEntry {
    pub id: Uuid,
    pub owner: Owner,
    /// The version that runs use.
    pub current: AssistantVersion,
    /// The highest number that a version has been given.
    pub versions: u32,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CronEntry {
    pub id: Uuid,
    /// That of whoever created it or last changed it. Its runs have this identity.
    pub identity: Identity,
    pub graph: String,
    pub assistant: Option<Uuid>,
    /// With none, each run gets a thread of its own.
    pub thread: Option<ThreadName>,
    pub schedule: String,
    pub timezone: Option<String>,
    pub end_time: Option<Timestamp>,
    pub is_enabled: bool,
    /// The body of the request for each of its runs.
    pub payload: Fields,
    pub metadata: Metadata,
    /// When it fires next, if it ever does.
    pub next: Option<Timestamp>,
    /// The latest of its times whose run has ended.
    pub fired: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// The run that goes on with a thread once a sleep or a deadline has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Alarm {
    pub due: Timestamp,
    /// The run that paused, whose identity and settings the new one has.
    pub job: Job,
}

/// The cron that started a run, and for which of its times.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Firing {
    pub cron: Uuid,
    pub time: Timestamp,
}
