//! How entries are stored: a byte that names the format, and then JSON, which may be compressed.

use std::fmt::Display;

use lz4_flex::block;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::Timestamp;
use super::entries::{
    Alarm, AssistantEntry, AssistantVersion, CronEntry, Job, RunEntry, ThreadEntry, ThreadStatus,
};
use crate::{
    identity::Identity,
    plan::START,
    problem::{Problem, Result},
};

const FORMAT: u8 = 2;
/// The JSON of format 2 as a block of LZ4, after its length. It is for events, since every token repeats its metadata.
const COMPRESSED: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Table {
    Threads,
    /// The runs that have ended, grouped by their threads.
    Runs,
    /// The runs that have not.
    Jobs,
    Assistants,
    Versions,
    Crons,
    Alarms,
    /// The events of runs, and those of threads' feeds. Only a database has these.
    Events,
    Feeds,
}

/// The parts of an entry that it can be found by. Times are in microseconds.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    pub owner: String,
    pub graph: String,
    #[cfg_attr(not(any(feature = "postgres", feature = "sqlite")), expect(dead_code))]
    pub status: Option<ThreadStatus>,
    pub created: i64,
    pub updated: i64,
    /// When the server has something to do about it.
    pub due: Option<i64>,
}

pub(crate) trait Entry: Clone + Serialize + DeserializeOwned + Send + Sync {
    const TABLE: Table;

    fn columns(&self) -> Columns {
        Columns::default()
    }

    /// Turns the JSON of format 1 into that of the present format.
    fn upgrade(_json: &mut Value) {}
}

pub(super) fn encode<T: Entry>(entry: &T) -> Result<Vec<u8>> {
    let mut bytes = vec![FORMAT];
    serde_json::to_writer(&mut bytes, entry).map_err(Problem::internal)?;
    if matches!(T::TABLE, Table::Events | Table::Feeds) {
        bytes = [
            &[COMPRESSED][..],
            &block::compress_prepend_size(&bytes[1..]),
        ]
        .concat();
    }
    Ok(bytes)
}

pub(super) fn decode<T: Entry>(bytes: &[u8]) -> Result<T> {
    let entry = match bytes.split_first() {
        Some((&COMPRESSED, block)) => serde_json::from_slice(&decompress(block)?),
        Some((&FORMAT, json)) => serde_json::from_slice(json),
        Some((1, json)) => serde_json::from_slice(json).and_then(|fields| {
            let mut json = Value::Object(fields);
            T::upgrade(&mut json);
            T::deserialize(json)
        }),
        _ => {
            return Err(Problem::internal(
                "a record of the server is damaged, or from a newer version",
            ));
        }
    };
    entry.map_err(damaged)
}

fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    let (len, block) = block::uncompressed_size(bytes).map_err(damaged)?;
    // No block grows more than this, so a damaged length cannot exhaust the memory.
    block::decompress(block, len.min(block.len().saturating_mul(255))).map_err(damaged)
}

fn damaged(cause: impl Display) -> Problem {
    Problem::internal(format_args!("a record of the server is damaged: {cause}"))
}

/// Format 1 had no owners.
fn add_owner(thread: Option<&mut Value>) {
    if let Some(thread) = thread {
        *thread = json!({ "owner": "", "name": thread });
    }
}

impl Entry for ThreadEntry {
    const TABLE: Table = Table::Threads;

    fn columns(&self) -> Columns {
        Columns {
            owner: self.id.owner.as_str().into(),
            graph: self.graph.clone().unwrap_or_default(),
            status: self.status,
            created: self.created_at.micros(),
            updated: self.updated_at.micros(),
            due: None,
        }
    }

    fn upgrade(json: &mut Value) {
        add_owner(json.get_mut("id"));
    }
}

impl Entry for RunEntry {
    const TABLE: Table = Table::Runs;

    fn upgrade(json: &mut Value) {
        add_owner(json.get_mut("thread"));
    }
}

impl Entry for Job {
    const TABLE: Table = Table::Jobs;

    fn columns(&self) -> Columns {
        let due = self
            .due
            .filter(|_| self.cancel.is_none())
            .unwrap_or(self.run.created_at);
        Columns {
            graph: self.run.graph.clone(),
            due: Some(due.micros()),
            ..Columns::default()
        }
    }

    fn upgrade(json: &mut Value) {
        add_owner(json.pointer_mut("/run/thread"));
        json["identity"] = json!(Identity::unowned());
        json["origin"] = json["base"].as_u64().unwrap_or(START).into();
        json["attempts"] = json["crashes"]
            .as_u64()
            .unwrap_or_default()
            .saturating_add(1)
            .into();
    }
}

impl Entry for AssistantEntry {
    const TABLE: Table = Table::Assistants;

    fn columns(&self) -> Columns {
        Columns {
            owner: self.owner.as_str().into(),
            graph: self.current.graph.clone(),
            created: self.created_at.micros(),
            updated: self.updated_at.micros(),
            ..Columns::default()
        }
    }
}

impl Entry for AssistantVersion {
    const TABLE: Table = Table::Versions;
}

impl Entry for CronEntry {
    const TABLE: Table = Table::Crons;

    fn columns(&self) -> Columns {
        Columns {
            owner: self.identity.owner().into(),
            graph: self.graph.clone(),
            status: None,
            created: self.created_at.micros(),
            updated: self.updated_at.micros(),
            due: self.next.filter(|_| self.is_enabled).map(Timestamp::micros),
        }
    }
}

impl Entry for Alarm {
    const TABLE: Table = Table::Alarms;

    fn columns(&self) -> Columns {
        Columns {
            due: Some(self.due.micros()),
            ..Columns::default()
        }
    }
}

impl Table {
    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    pub(super) const ALL: [Self; 9] = [
        Self::Threads,
        Self::Runs,
        Self::Jobs,
        Self::Assistants,
        Self::Versions,
        Self::Crons,
        Self::Alarms,
        Self::Events,
        Self::Feeds,
    ];

    /// The columns of an entry that is in a store's record.
    pub(super) fn columns(self, bytes: &[u8]) -> Result<Columns> {
        match self {
            Self::Threads => decode::<ThreadEntry>(bytes).map(|entry| entry.columns()),
            Self::Jobs => decode::<Job>(bytes).map(|entry| entry.columns()),
            Self::Assistants => decode::<AssistantEntry>(bytes).map(|entry| entry.columns()),
            Self::Crons => decode::<CronEntry>(bytes).map(|entry| entry.columns()),
            Self::Alarms => decode::<Alarm>(bytes).map(|entry| entry.columns()),
            Self::Runs | Self::Versions | Self::Events | Self::Feeds => Ok(Columns::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::EventBatch;

    #[test]
    fn events_are_compressed_and_damage_to_them_is_named() {
        let frame = |number| {
            json!([
                "all",
                format!("event: messages\ndata: {:600}\nid: 1-{number}\n\n", "")
            ])
        };
        let json = json!({
            "thread": { "owner": "", "name": "a" },
            "view": { "modes": [], "subgraphs": false },
            "last": { "attempt": 1, "number": 100 },
            "frames": Value::from_iter((1..=100).map(frame)),
            "covers": null,
            "output": null,
            "at": Timestamp::now(),
        });
        let read = |bytes: &[u8]| decode::<EventBatch>(bytes).map_err(|problem| problem.detail);
        let plain = [&[FORMAT], json.to_string().as_bytes()].concat();
        let stored = encode(&read(&plain).unwrap()).ok().unwrap();
        assert!(stored.len() < plain.len() / 10);
        assert_eq!(json!(read(&stored).unwrap()), json);
        for len in [1, 3, stored.len() / 2] {
            assert!(read(&stored[..len]).is_err_and(|detail| detail.contains("is damaged")));
        }
    }
}
