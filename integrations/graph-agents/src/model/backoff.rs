use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::ModelError;

/// How a [`Model`](super::Model) retries [transient](ModelError::is_transient) errors.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backoff {
    pub attempts: u32,
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    pub const DEFAULT: Self = Self {
        attempts: 4,
        first: Duration::from_millis(500),
        longest: Duration::from_secs(120),
    };

    /// How long to wait now that attempt number `attempt` has failed, or `None` to give up.
    pub fn wait(&self, attempt: u32, error: &ModelError) -> Option<Duration> {
        let asked = error.retry_after().unwrap_or_default();
        if !error.is_transient() || attempt >= self.attempts || asked > self.longest {
            return None;
        }
        let doubled = self.first.saturating_mul(2u32.saturating_pow(attempt - 1));
        let wait = doubled.min(self.longest).max(asked);
        // Up to a quarter more, so that tasks that failed together do not return together.
        let jitter = wait / 1024 * u32::from(RandomState::new().hash_one(attempt) as u8);
        Some(wait.saturating_add(jitter).min(self.longest))
    }
}
