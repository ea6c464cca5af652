use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use super::ModelError;

/// How a [`Model`](super::Model) retries [transient](ModelError::is_transient) errors.
///
/// The default is four attempts, with waits that double from half a second, up to two minutes.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    attempts: u32,
    first: Duration,
    longest: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self::attempts(4)
    }
}

impl Backoff {
    /// So many attempts in all. One means no retry.
    pub fn attempts(attempts: u32) -> Self {
        Self {
            attempts,
            first: Duration::from_millis(500),
            longest: Duration::from_secs(120),
        }
    }

    /// Sets the wait before the second attempt.
    pub fn first_wait(mut self, wait: Duration) -> Self {
        self.first = wait;
        self
    }

    /// Sets the longest wait. If a server asks for a longer one, the call fails at once.
    pub fn longest_wait(mut self, wait: Duration) -> Self {
        self.longest = wait;
        self
    }

    /// How long to wait now that attempt number `attempt` has failed, or `None` to give up.
    pub(super) fn wait(&self, attempt: u32, error: &ModelError) -> Option<Duration> {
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
