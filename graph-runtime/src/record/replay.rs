//! Rebuilds a state from its checkpoints. It runs none of the user's code.

use std::mem;

use serde::Deserialize;

use super::checkpoint::Checkpoint;
use crate::{
    ErrorKind, RunError, ValueError,
    state::{change::Effect, fields::Fields},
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

/// As much of a [`Head`](super::checkpoint::Head) as the state depends on.
#[derive(Deserialize)]
pub(crate) struct HeadChanges {
    pub checkpoint: Changes,
    #[serde(default)]
    pub has_parts: bool,
}

/// As much of a [`Checkpoint`] as the state depends on.
#[derive(Deserialize)]
pub(crate) struct Changes {
    pub snapshot: Option<u32>,
    effects: Vec<Effect>,
    /// Roughly the size of the whole checkpoint.
    #[serde(skip)]
    pub cost: usize,
}

impl Changes {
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

pub(crate) fn damaged(cause: ValueError) -> RunError {
    RunError::from_value(ErrorKind::Corrupt, "the thread's history is damaged", cause)
}
