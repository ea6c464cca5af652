use std::fmt;
use std::time::Duration;

use crate::Limit;

/// Why a model gave no usable reply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelError {
    kind: ModelErrorKind,
    message: String,
    retry_after: Option<Duration>,
    attempts: u32,
    pub(crate) limit: Option<Limit>,
}

/// The kinds of [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// Too many requests. Retried.
    RateLimited,
    /// The server failed or is overloaded. Retried.
    Server,
    /// The server could not be reached, or its reply was cut short. Retried.
    Connection,
    /// The server went silent. Retried.
    Timeout,
    /// The server refused: a wrong key or model, no credit, a prompt too long, a content filter.
    Rejected,
    /// The reply could not be read, or never fitted the type that was asked for.
    InvalidReply,
    /// The model is not set up for this request: a missing key, a bad URL, a certificate that is not
    /// trusted, a script or a recording with no reply to it.
    Setup,
    /// The model was not asked, because the turn has reached one of its [`Limits`](crate::Limits).
    LimitReached,
}

impl ModelError {
    /// An error of this kind. `message` must hold no secret: it reaches logs and checkpoints.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            retry_after: None,
            attempts: 1,
            limit: None,
        }
    }

    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::new(ModelErrorKind::Setup, message)
    }

    pub(crate) fn at_limit(limit: Limit) -> Self {
        let message = format!("the turn has reached its {limit}");
        Self {
            limit: Some(limit),
            ..Self::new(ModelErrorKind::LimitReached, message)
        }
    }

    /// Sets how long the server asked its clients to wait.
    #[must_use]
    pub fn with_retry_after(mut self, wait: Duration) -> Self {
        self.retry_after = Some(wait);
        self
    }

    pub(crate) fn after(mut self, attempts: u32) -> Self {
        self.attempts = attempts;
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// How long the server asked its clients to wait.
    pub fn retry_after(&self) -> Option<Duration> {
        self.retry_after
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        use ModelErrorKind::*;
        matches!(self.kind, RateLimited | Server | Connection | Timeout)
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(wait) = self.retry_after {
            write!(f, " (asked to wait {wait:?})")?;
        }
        if self.attempts > 1 {
            write!(f, " (after {} attempts)", self.attempts)?;
        }
        Ok(())
    }
}

impl std::error::Error for ModelError {}

/// The start of a text that may be of any length, for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(500) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
