//! The records that the server keeps for itself.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use graph_runtime::store::{Key, Record};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{
    Limits,
    event_log::EventFilter,
    plan::{Failure, Plan},
    problem::{Problem, Result},
};

/// The first byte of every record. JSON follows it.
const VERSION: u8 = 1;

pub(super) fn encode(key: Key, entry: &impl Serialize) -> Result<Record> {
    let mut bytes = vec![VERSION];
    serde_json::to_writer(&mut bytes, entry).map_err(Problem::internal)?;
    Ok(Record { key, bytes })
}

pub(super) fn decode<T: DeserializeOwned>(record: &Record) -> Result<T> {
    match record.bytes.split_first() {
        Some((&VERSION, json)) => serde_json::from_slice(json).map_err(|cause| {
            Problem::internal(format_args!("a record of the server is damaged: {cause}"))
        }),
        _ => Err(Problem::internal(
            "a record of the server is damaged, or from a newer version",
        )),
    }
}

/// A thread's id as clients give it, which leaves room for the catalog's prefixes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ThreadName(String);

impl ThreadName {
    pub fn random() -> Self {
        Self(Uuid::now_v7().to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ThreadName {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let (most, reserved) = (Limits::THREAD_ID_BYTES, super::RESERVED);
        if id.is_empty() || id.len() > most || id.contains('\0') {
            Err(format!(
                "a thread id must have 1 to {most} bytes, and no NUL"
            ))
        } else if id.starts_with(reserved) || matches!(&*id, "search" | "count" | "prune") {
            // The last three are routes, so such a thread could never be read.
            Err(format!("the thread id {id:?} is reserved for the server"))
        } else {
            Ok(Self(id))
        }
    }
}

impl fmt::Display for ThreadName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Microseconds since 1970. It displays as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Timestamp(u64);

impl Timestamp {
    pub fn now() -> Self {
        SystemTime::now().into()
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let since = time
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        Self(since.as_micros().try_into().unwrap_or(u64::MAX))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const END_OF_9999: u64 = 253_402_300_799_000_000;
        let time = SystemTime::UNIX_EPOCH + Duration::from_micros(self.0.min(END_OF_9999));
        humantime::format_rfc3339_micros(time).fmt(f)
    }
}

/// A client's own labels for a thread or a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Option<Map<String, Value>>")]
pub(crate) struct Metadata(Map<String, Value>);

impl Metadata {
    pub fn into_map(self) -> Map<String, Value> {
        self.0
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub fn merged(&self, other: Self) -> Result<Self> {
        let mut merged = self.0.clone();
        merged.extend(other.0);
        Some(merged).try_into().map_err(Problem::invalid)
    }
}

impl TryFrom<Option<Map<String, Value>>> for Metadata {
    type Error = String;

    fn try_from(map: Option<Map<String, Value>>) -> Result<Self, String> {
        let (map, most) = (map.unwrap_or_default(), Limits::METADATA_BYTES);
        match serde_json::to_vec(&map) {
            Ok(json) if json.len() <= most => Ok(Self(map)),
            _ => Err(format!("metadata may have at most {most} bytes")),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ThreadEntry {
    pub id: ThreadName,
    pub graph: Option<String>,
    pub metadata: Metadata,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl ThreadEntry {
    pub fn new(id: ThreadName) -> Self {
        let now = Timestamp::now();
        Self {
            id,
            graph: None,
            metadata: Metadata::default(),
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
    /// Runs never queue, but clients may search for those that do.
    Pending,
    Running,
    Success,
    Error,
    Timeout,
    Interrupted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunEntry {
    pub id: Uuid,
    pub thread: ThreadName,
    pub graph: String,
    pub status: RunStatus,
    pub failure: Option<Failure>,
    pub metadata: Metadata,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// A run that has not ended, with all that another process needs to carry it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Job {
    pub run: RunEntry,
    pub plan: Plan,
    pub view: EventFilter,
    /// The thread's newest checkpoint when the run was accepted.
    pub base: Option<u64>,
    /// Whether the thread is deleted when the run ends.
    pub temporary: bool,
    /// How many times in a row a process has died while it executed this run.
    pub crashes: u32,
}
