//! The life of a run: admitting it, executing it, and recovering it after a crash.
//!
//! Each run is a tokio task of its own, which no client can hold up.

mod admit;
mod answers;
mod execute;
mod recover;

pub(crate) use admit::{NewRun, admit};
pub(crate) use execute::{failure_output, state_output};
pub(crate) use recover::start_recovery;
