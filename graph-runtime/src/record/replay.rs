//! Rebuilds a state from its checkpoints. It runs none of the user's code.

use super::checkpoint::Checkpoint;
use crate::{ErrorKind, RunError, ValueError, state::fields::Fields};

/// A state that has been rebuilt, without its type.
#[derive(Debug, Default)]
pub(crate) struct Replayed {
    pub version: u32,
    pub fields: Fields,
    /// Roughly how many bytes had to be read.
    pub cost: usize,
}

impl Replayed {
    /// Applies the checkpoint's effects, and takes them out of it.
    pub fn add(&mut self, checkpoint: &mut Checkpoint) -> Result<(), RunError> {
        if let Some(version) = checkpoint.snapshot {
            *self = Self {
                version,
                ..Self::default()
            };
        }
        self.cost += checkpoint.size();
        let replayed = self.fields.replay(checkpoint.effects.drain(..));
        replayed.map_err(damaged)
    }
}

pub(crate) fn damaged(cause: ValueError) -> RunError {
    RunError::from_value(ErrorKind::Corrupt, "the thread's history is damaged", cause)
}
