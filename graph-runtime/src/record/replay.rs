//! Rebuilds a state from its checkpoints. It runs none of the user's code.

use std::mem;

use serde::Deserialize;

use super::{
    checkpoint::{Checkpoint, Head},
    corrupt, decode,
};
use crate::{
    ErrorKind, RunError, ValueError,
    state::{change::Effect, fields::Fields},
    store::Record,
};

/// A state that has been rebuilt, without its type.
#[derive(Clone, Debug, Default)]
pub(crate) struct Replayed {
    pub version: u32,
    pub fields: Fields,
    /// Roughly how many bytes had to be read.
    pub cost: usize,
    /// Roughly the most memory that `fields` can take, which is that of all the effects so far.
    pub memory: usize,
}

/// As much of a [`Head`] as the state depends on.
#[derive(Deserialize)]
struct HeadChanges {
    checkpoint: Changes,
    #[serde(default)]
    has_parts: bool,
}

/// As much of a [`Checkpoint`] as the state depends on.
#[derive(Deserialize)]
pub(crate) struct Changes {
    pub snapshot: Option<u32>,
    effects: Vec<Effect>,
    /// Roughly the size of the whole checkpoint.
    #[serde(skip)]
    cost: usize,
}

impl Changes {
    /// Reads the checkpoint whose own record is `head`, and whose parts are among `others`.
    fn read(head: &Record, others: &[Record]) -> Result<Self, RunError> {
        let HeadChanges {
            mut checkpoint,
            has_parts,
        } = decode(head.key, &head.bytes)?;
        if has_parts {
            let mut whole: Head = decode(head.key, &head.bytes)?;
            whole.join_parts(head.key.checkpoint, others)?;
            return Ok(Self::take(&mut whole.checkpoint));
        }
        checkpoint.cost = head.bytes.len();
        Ok(checkpoint)
    }

    /// Takes the effects out of the checkpoint.
    pub fn take(checkpoint: &mut Checkpoint) -> Self {
        Self {
            snapshot: checkpoint.snapshot,
            cost: checkpoint.size(),
            effects: mem::take(&mut checkpoint.effects),
        }
    }
}

impl Replayed {
    /// Applies the checkpoint's effects, and takes them out of it.
    pub fn add(&mut self, checkpoint: &mut Checkpoint) -> Result<(), RunError> {
        self.apply(Changes::take(checkpoint))
    }

    pub fn apply(&mut self, changes: Changes) -> Result<(), RunError> {
        if let Some(version) = changes.snapshot {
            *self = Self {
                version,
                ..Self::default()
            };
        }
        self.cost += changes.cost;
        self.memory += (changes.effects.iter().map(|effect| effect.value.memory())).sum::<usize>();
        self.fields.replay(changes.effects).map_err(damaged)
    }
}

/// Replays a thread's checkpoints, oldest first. Those that follow a snapshot have consecutive ids, since each
/// fork begins with one. Damage counts only if no snapshot follows it.
#[derive(Default)]
pub(crate) struct Replay(Option<(u64, Result<Replayed, RunError>)>);

impl Replay {
    /// Adds the checkpoints among `records`, which come highest key first.
    pub fn add_records(&mut self, records: &[Record]) {
        let checkpoints = records.chunk_by(|a, b| a.key.checkpoint == b.key.checkpoint);
        for (head, others) in checkpoints.rev().filter_map(<[_]>::split_last) {
            if head.key.entry == 0 {
                let id = head.key.checkpoint;
                let state = Changes::read(head, others).and_then(|it| self.take_with(id, it));
                self.0 = Some((id, state));
            }
        }
    }

    /// Takes the state so far, with the `changes` of checkpoint `id`.
    pub fn take_with(&mut self, id: u64, changes: Changes) -> Result<Replayed, RunError> {
        let before = id.saturating_sub(1);
        let mut state = match self.0.take() {
            _ if changes.snapshot.is_some() => Replayed::default(),
            Some((last, state)) if last == before => state?,
            _ => return Err(corrupt(before, &"it is missing")),
        };
        state.apply(changes).map(|()| state)
    }
}

pub(crate) fn damaged(cause: ValueError) -> RunError {
    RunError::from_value(ErrorKind::Corrupt, "the thread's history is damaged", cause)
}
