//! Stateful agent workflows, checked and compiled into state machines.

pub mod store;

pub use async_trait::async_trait;

/// Any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A number that differs on each call and in each process. Not for secrets.
fn random() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(())
}

/// No user code runs under our locks, so a poisoned one still guards whole data.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
