use std::{error::Error, fmt, sync::Arc};

use deadpool_postgres::{HookError, PoolError};
use graph_runtime::{BoxError, store::StoreError};

/// A failure of the driver or the pool. It can be cloned, since many writes may share one.
#[derive(Clone, Debug)]
pub(crate) struct Failure(Arc<PoolError>);

impl Failure {
    fn driver_error(&self) -> Option<&tokio_postgres::Error> {
        match &*self.0 {
            PoolError::Backend(error) | PoolError::PostCreateHook(HookError::Backend(error)) => {
                Some(error)
            }
            _ => None,
        }
    }

    /// The server's SQLSTATE, if it was the server that refused.
    fn code(&self) -> Option<&str> {
        Some(self.driver_error()?.code()?.code())
    }

    /// Whether no other statement would have fared better.
    pub(crate) fn is_outage(&self) -> bool {
        // Lost connections, too many of them, a shutdown, and a standby that cannot write.
        self.code().is_none_or(|code| {
            code.starts_with("08") || code.starts_with("57P") || ["53300", "25006"].contains(&code)
        })
    }
}

impl From<PoolError> for Failure {
    fn from(error: PoolError) -> Self {
        Self(Arc::new(error))
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        PoolError::Backend(error).into()
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        let kind = match failure.code() {
            Some("53100") => Self::Full,
            Some("XX001" | "XX002") => Self::Corrupt,
            _ if failure.is_outage() => Self::Unavailable,
            _ => Self::Other,
        };
        kind(cause(failure))
    }
}

/// The driver's own messages, such as "db error", say little without their source.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(error) = self.driver_error() else {
            return self.0.fmt(f);
        };
        match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => f.write_str(refusal.message()),
            (None, Some(source)) => write!(f, "{error}: {source}"),
            (None, None) => error.fmt(f),
        }
    }
}

impl Error for Failure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.driver_error()?.source()
    }
}

pub(crate) fn cause(failure: Failure) -> BoxError {
    Box::new(failure)
}

pub(crate) fn shut_down() -> StoreError {
    StoreError::Unavailable("the tokio runtime that it was connected on has shut down".into())
}

/// Turns the driver's and the pool's errors into the store's.
pub(crate) trait OrStoreError<T> {
    fn or_store_error(self) -> Result<T, StoreError>;
}

impl<T, E: Into<Failure>> OrStoreError<T> for Result<T, E> {
    fn or_store_error(self) -> Result<T, StoreError> {
        self.map_err(|error| error.into().into())
    }
}
