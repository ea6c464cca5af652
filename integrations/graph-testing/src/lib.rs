//! Tests [`graph_runtime`] workflows before they ship. Add it under `[dev-dependencies]`.
//!
//! | To | See |
//! | --- | --- |
//! | run a graph with some nodes replaced, or only a part of it | [`stub!`], [`Stubbing`] |
//! | find out what a crash would do to it | [`Rehearsal`] |
//! | find the stored threads that a new version could not resume | [`DeployCheck`] |
//! | count, fail or delay the calls to a store | [`hook`] |

#[cfg(doctest)]
mod compile_fail;
mod deploy;
pub mod hook;
mod rehearsal;
mod stub;
mod stubbing;

pub use deploy::{Cause, DeployCheck, DeployReport, Remedy};
pub use rehearsal::{Crash, Effects, Finding, Problem, Rehearsal, RehearsalError, Report};
pub use stub::Stub;
pub use stubbing::Stubbing;

/// No user code runs under our locks, so a poisoned one still guards whole data.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/testing.md")]
struct TestingPage;
