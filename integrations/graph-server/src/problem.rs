//! What a client is told when its request fails.

use std::fmt::Display;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use graph_runtime::store::StoreError;
use serde_json::json;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub status: StatusCode,
    pub detail: String,
    /// Whether another process's work on the thread is the cause.
    is_contention: bool,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        let detail = detail.to_string();
        Self {
            status,
            detail,
            is_contention: false,
        }
    }

    pub fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::invalid(format_args!("not supported: {what}"))
    }

    pub fn not_found(what: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, format_args!("there is no {what}"))
    }

    pub fn conflict(detail: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    fn contention(detail: impl Display) -> Self {
        Self {
            is_contention: true,
            ..Self::conflict(detail)
        }
    }

    pub fn busy() -> Self {
        Self::contention("the thread is busy: wait for its run to end, or cancel it")
    }

    /// Whether it comes of an outage or of another process's work, so that trying again may succeed.
    pub fn may_pass(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE || self.is_contention
    }

    pub fn stale() -> Self {
        Self::conflict("the thread has changed since the checkpoint in `if_checkpoint`")
    }

    pub fn outdated() -> Self {
        Self::conflict("the thread has changed since the version in `if_version`")
    }

    pub fn not_here() -> Self {
        Self::conflict(
            "this process cannot cancel the run: another has it, or it is about to be picked up",
        )
    }

    pub fn too_many(limit: usize, what: &str) -> Self {
        let detail = format_args!("the server is at its limit of {limit} {what}");
        Self::new(StatusCode::TOO_MANY_REQUESTS, detail)
    }

    pub fn shutting_down() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the server is shutting down",
        )
    }

    pub fn internal(detail: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }
}

impl From<&StoreError> for Problem {
    fn from(error: &StoreError) -> Self {
        let status = match error {
            StoreError::Busy => return Self::busy(),
            StoreError::LeaseLost => return Self::contention(error),
            StoreError::InvalidThreadId => StatusCode::UNPROCESSABLE_ENTITY,
            StoreError::Full(_) => StatusCode::INSUFFICIENT_STORAGE,
            StoreError::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::from(&error)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        if self.status.is_server_error() {
            tracing::error!(status = self.status.as_u16(), "{}", self.detail);
        }
        let mut response = (self.status, Json(json!({ "detail": self.detail }))).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
        response
    }
}
