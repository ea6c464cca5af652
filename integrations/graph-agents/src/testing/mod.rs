//! Models for tests: one that follows a script, and a recorder and player of real ones.

mod recording;
mod scripted;

pub use recording::{Recorder, Replay};
pub use scripted::{Scripted, ScriptedModel};
