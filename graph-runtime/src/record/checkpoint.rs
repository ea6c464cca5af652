//! The record of a graph between two steps.

use std::mem;

use serde::{Deserialize, Serialize};

use super::{
    FIRST_PART, FORMAT, HEADER_LEN, deserialize, log::Log, part_keys, seal, serialize, step_number,
    unseal,
};
use crate::{
    RunError, Value,
    state::change::Effect,
    step::saved::{Position, is_default},
    store::{Key, Record},
    trace::RunSpan,
};

/// What made a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// New input.
    Input,
    /// A step.
    Step,
    /// An edit of the newest checkpoint.
    Edit,
    /// An edit of an older checkpoint, which starts a branch.
    Fork,
    /// [`Thread::close`](crate::Thread::close).
    Close,
}

/// A graph between two steps. The outermost graph's checkpoints are the thread's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    #[serde(deserialize_with = "step_number")]
    pub step: u64,
    pub origin: Origin,
    /// If this is present, `effects` make the whole state, at this version of its type. Otherwise
    /// they change the state of the checkpoint just before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub snapshot: Option<u32>,
    pub effects: Vec<Effect>,
    pub position: Position,
    /// The step's log, for transcripts. Format 1 has none. A subgraph's log is kept in a note
    /// instead, because notes outlast the subgraph's checkpoints.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<Log>,
}

impl Checkpoint {
    /// Stores `log` in the checkpoint, unless the log is too large.
    pub fn keep_log(&mut self, mut log: Log) {
        log.pack(&self.effects);
        self.log = (log.size() <= Log::MAX_SIZE).then_some(log);
    }

    /// Replaces the effects with the `whole` state. The log may refer to the old effects, so it is
    /// packed again.
    pub fn make_snapshot(&mut self, version: u32, whole: Vec<Effect>) {
        let effects = mem::replace(&mut self.effects, whole);
        self.snapshot = Some(version);
        if let Some(mut log) = self.log.take() {
            log.unpack(&effects);
            self.keep_log(log);
        }
    }

    /// Roughly its size in bytes.
    pub fn size(&self) -> usize {
        let Position {
            last,
            before,
            after,
        } = &self.position;
        let tasks = [
            last,
            &before.next,
            &before.deferred,
            &after.next,
            &after.deferred,
        ];
        let values = (tasks.into_iter().flatten())
            .map(|task| 16 + task.value.as_ref().map_or(0, Value::size));
        let effects = self.effects.iter().map(|effect| 32 + effect.value.size());
        128 + self.log.as_ref().map_or(0, Log::size) + values.chain(effects).sum::<usize>()
    }
}

/// A checkpoint of the outermost graph, with its place in the thread.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub parent: Option<u64>,
    /// No checkpoint before this one is needed to rebuild the state.
    pub base: u64,
    /// When it was made, in milliseconds since 1970.
    pub time: u64,
    /// A random number that makes the next step's idempotency keys unique.
    pub nonce: u64,
    pub checkpoint: Checkpoint,
    /// Whether this branch may ask a question at an address where one was shown before, as after a
    /// fork. Its question ids then get a suffix that makes them unique.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reuses_ids: bool,
    /// The checkpoints whose recorded effects a `restart` has abandoned since a turn last ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub abandoned: Vec<u64>,
    /// Whether the effects did not fit, and are in records of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_parts: bool,
    /// The span of the newest traced run, up to this checkpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub span: Option<RunSpan>,
}

impl Head {
    /// Gives one record, or several if the effects are too large for one.
    pub fn encode(&mut self, id: u64) -> Result<Vec<Record>, RunError> {
        let (key, bytes) = (Key::new(id, 0), serialize(&self)?);
        if bytes.len() <= Record::MAX_LEN {
            return Ok(vec![seal(FORMAT, key, bytes)]);
        }
        drop(bytes);
        let effects = mem::take(&mut self.checkpoint.effects);
        self.has_parts = true;
        let head = super::encode(key, &self);
        (self.checkpoint.effects, self.has_parts) = (effects, false);
        let (mut records, effects) = (vec![head?], serialize(&self.checkpoint.effects)?);
        let parts = effects[HEADER_LEN..].chunks(Record::MAX_LEN - HEADER_LEN);
        for (entry, part) in (FIRST_PART..).zip(parts) {
            let bytes = [&[0; HEADER_LEN], part].concat();
            records.push(seal(FORMAT, Key::new(id, entry), bytes));
        }
        Ok(records)
    }

    /// Restores the checkpoint's effects from the parts among its `records`, which come highest key first.
    pub fn join_parts(&mut self, id: u64, records: &[Record]) -> Result<(), RunError> {
        let mut body = Vec::new();
        for part in (records.iter().rev()).filter(|record| part_keys(id).contains(&record.key)) {
            body.extend_from_slice(unseal(part.key, &part.bytes)?);
        }
        (self.checkpoint.effects, self.has_parts) = (deserialize(id, &body)?, false);
        Ok(())
    }
}
