//! A node's `#[retry]`, `#[timeout]`, `#[on_error]` and `#[concurrency]`.

#![allow(missing_docs, reason = "public only for generated code")]

use std::time::Duration;

use crate::{ErrorKind, RunError, machine::Datum};

#[derive(Clone, Copy)]
pub struct Policy {
    pub retry: Retry,
    /// For each attempt.
    pub timeout: Option<Duration>,
    /// What to call in the node's place.
    pub fallback: Option<usize>,
    pub concurrency: Option<usize>,
}

impl Policy {
    pub const NONE: Self = Self {
        retry: Retry::DEFAULT,
        timeout: None,
        fallback: None,
        concurrency: None,
    };
}

#[derive(Clone, Copy)]
pub struct Retry {
    /// Counting the first.
    pub attempts: u32,
    pub backoff: Duration,
    pub max_backoff: Duration,
    pub factor: f64,
    pub jitter: bool,
    pub when: fn(&RunError) -> bool,
    pub copy_argument: fn(&Datum) -> Option<Datum>,
}

impl Retry {
    pub const DEFAULT: Self = Self {
        attempts: 1,
        backoff: Duration::from_millis(100),
        max_backoff: Duration::from_secs(30),
        factor: 2.0,
        jitter: true,
        // Anything else is a bug or a limit, and would only happen again.
        when: |error| matches!(error.kind(), ErrorKind::Node | ErrorKind::NodeTimeout),
        copy_argument: |_| None,
    };

    /// How long to wait after attempt number `failed`.
    pub(crate) fn delay(&self, failed: u32) -> Duration {
        let grown = self.backoff.as_secs_f64() * self.factor.powf(f64::from(failed - 1));
        let longest = self.max_backoff.max(self.backoff);
        let delay = Duration::try_from_secs_f64(grown).map_or(longest, |delay| delay.min(longest));
        if self.jitter {
            let half = delay / 2;
            half + half.mul_f64((crate::random() % 1024) as f64 / 1024.0)
        } else {
            delay
        }
    }
}
