//! Models for tests: one that follows a script, and a recorder and player of real ones.

mod recording;
mod scripted;

pub use recording::{Recorder, Replay};
pub use scripted::{Scripted, ScriptedModel};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A test that panicked elsewhere should not cause a second, misleading failure here.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
