//! A node's `#[retry]`, `#[timeout]`, `#[on_error]` and `#[concurrency]`.

#![allow(missing_docs, reason = "public only for generated code")]

use std::time::Duration;

use crate::{ErrorKind, RunError, step::erased::Erased};

#[derive(Clone, Copy)]
pub struct Policy {
    pub retry: Retry,
    /// The limit applies to each attempt.
    pub timeout: Option<Duration>,
    /// The callee number of the `on_error` fallback, as `Machine::call` takes it.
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

    pub(crate) fn on_retry(&self) -> OnRetry {
        match self.retry {
            Retry { resume: true, .. } => OnRetry::Resume,
            Retry { attempts: ..=1, .. } if self.fallback.is_none() => OnRetry::Never,
            Retry { .. } => OnRetry::Restart,
        }
    }
}

/// What becomes of a task's subgraphs if the task makes another attempt.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum OnRetry {
    /// The task makes only one attempt.
    #[default]
    Never,
    Restart,
    Resume,
}

#[derive(Clone, Copy)]
pub struct Retry {
    /// This counts the first attempt too.
    pub attempts: u32,
    pub backoff: Duration,
    pub max_backoff: Duration,
    pub factor: f64,
    pub jitter: bool,
    /// Whether subgraphs go on from their failed step, instead of starting afresh.
    pub resume: bool,
    pub when: fn(&RunError) -> bool,
    pub copy_argument: fn(&Erased) -> Option<Erased>,
}

impl Retry {
    pub const DEFAULT: Self = Self {
        attempts: 1,
        backoff: Duration::from_millis(100),
        max_backoff: Duration::from_secs(30),
        factor: 2.0,
        jitter: true,
        resume: false,
        // Any other kind of error comes from a bug or a limit, and would only happen again.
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
