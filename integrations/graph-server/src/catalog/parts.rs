//! The names, times and labels that entries are made of.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{
    Limits,
    identity::Owner,
    problem::{Problem, Result},
};

/// A thread's id as clients give it, which leaves room for the catalog's prefixes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ThreadName(String);

impl ThreadName {
    pub fn random() -> Self {
        Self::of(Uuid::now_v7())
    }

    pub fn of(id: Uuid) -> Self {
        Self(id.to_string())
    }

    pub fn of_owner(self, owner: Owner) -> ThreadKey {
        ThreadKey { owner, name: self }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for ThreadName {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let (most, reserved) = (Limits::THREAD_ID_BYTES, "graph-server/");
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

/// A thread among those of all owners. Everything that reads or changes a thread takes one of these.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct ThreadKey {
    pub owner: Owner,
    pub name: ThreadName,
}

impl ThreadKey {
    /// The id under which the store has its checkpoints.
    pub fn stored(&self) -> String {
        self.owner.scope(&self.name)
    }
}

/// Microseconds since 1970. It displays as RFC 3339.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Timestamp(u64);

impl Timestamp {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn micros(self) -> i64 {
        self.0.try_into().unwrap_or(i64::MAX)
    }

    pub fn plus(self, delay: Duration) -> Self {
        Self(
            self.0
                .saturating_add(delay.as_micros().try_into().unwrap_or(u64::MAX)),
        )
    }

    /// How long it is until then.
    pub fn remaining(self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(Self::now().0))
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

impl From<jiff::Timestamp> for Timestamp {
    fn from(time: jiff::Timestamp) -> Self {
        Self(time.as_microsecond().try_into().unwrap_or_default())
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = jiff::Timestamp::from_microsecond(self.micros()).unwrap_or(jiff::Timestamp::MAX);
        write!(f, "{time:.6}")
    }
}

/// A client's own labels for a thread or a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Option<Map<String, Value>>")]
pub(crate) struct Metadata(Map<String, Value>);

impl Metadata {
    pub fn of(key: &str, value: &str) -> Self {
        Self(Map::from_iter([(key.into(), value.into())]))
    }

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
