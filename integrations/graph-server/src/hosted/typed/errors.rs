//! What the runtime's errors mean for a request, and for a run.

use axum::http::StatusCode;
use graph_runtime::{ErrorKind, RunError, store::StoreError};

use crate::{
    plan::Ending,
    problem::{Problem, Result},
};

impl From<&RunError> for Problem {
    fn from(error: &RunError) -> Self {
        let status = match (error.kind(), error.find::<StoreError>()) {
            (_, Some(cause)) => return cause.into(),
            (ErrorKind::Busy, _) => return Self::busy(),
            (ErrorKind::LeaseLost, _) => return StoreError::LeaseLost.into(),
            (ErrorKind::NotFound, _) => StatusCode::NOT_FOUND,
            (ErrorKind::Closed | ErrorKind::Incompatible, _) => StatusCode::CONFLICT,
            (
                ErrorKind::Corrupt | ErrorKind::Store | ErrorKind::Panic | ErrorKind::NeedsRuntime,
                _,
            ) => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self::new(status, error)
    }
}

impl From<RunError> for Problem {
    fn from(error: RunError) -> Self {
        Self::from(&error)
    }
}

pub(super) fn found<T>(result: Result<T, RunError>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// A node's own error ends its run, even if it came from a store.
pub(super) fn ending(error: RunError) -> Result<Ending> {
    let is_of_thread = matches!(
        error.kind(),
        ErrorKind::Store | ErrorKind::Busy | ErrorKind::LeaseLost
    );
    match Problem::from(&error) {
        problem if is_of_thread && problem.may_pass() => Err(problem),
        _ => Ok(error.into()),
    }
}
