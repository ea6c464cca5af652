//! Failures of the driver, and what each means to a store.

use std::{error::Error, fmt, io, sync::Arc};

use graph_runtime::store::StoreError;

/// Why a statement or a connection failed. It can be cloned, since many writes may share one.
#[derive(Clone, Debug)]
pub(crate) enum Failure {
    Driver(Arc<tokio_postgres::Error>),
    TimedOut,
}

impl Failure {
    fn driver_error(&self) -> Option<&tokio_postgres::Error> {
        match self {
            Self::Driver(error) => Some(error),
            Self::TimedOut => None,
        }
    }

    fn io_error(&self) -> Option<&io::Error> {
        self.source()?.downcast_ref()
    }

    /// The server's SQLSTATE, if it was the server that refused.
    fn code(&self) -> Option<&str> {
        Some(self.driver_error()?.code()?.code())
    }

    /// Whether the server cannot be used at present, so that any other statement would fail too.
    pub(crate) fn is_outage(&self) -> bool {
        // The codes stand for a lost connection, a shutdown, and too many connections.
        let is_down =
            |code: &str| code.starts_with("08") || code.starts_with("57P") || code == "53300";
        !self.lacks_password() && (self.code().is_none_or(is_down) || self.is_read_only())
    }

    /// Whether the server is a standby, or takes no writes for another reason.
    pub(crate) fn is_read_only(&self) -> bool {
        // A standby gives `0A000` for any use of the leases, since their table is unlogged. The I/O
        // error is the driver's own, from its check of `target_session_attrs`.
        matches!(self.code(), Some("25006" | "0A000"))
            || self.io_error().is_some_and(|error| {
                error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none()
            })
    }

    /// Whether the TLS handshake failed, or `pg_hba.conf` has no line for this kind of connection.
    pub(crate) fn may_be_due_to_tls(&self) -> bool {
        let inner = self.io_error().and_then(io::Error::get_ref);
        self.code() == Some("28000") || inner.is_some_and(|inner| inner.is::<rustls::Error>())
    }

    fn lacks_password(&self) -> bool {
        (self.source()).is_some_and(|cause| cause.to_string() == "password missing")
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(Arc::new(error))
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
        kind(failure.into())
    }
}

/// The driver's own messages, such as "db error", say little without their source.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(error) = self.driver_error() else {
            return f.write_str("the server did not answer within `connect_timeout`");
        };
        match (error.as_db_error(), error.source()) {
            _ if self.lacks_password() => f.write_str(
                "the server wants a `password`; give it in the connection string or in PGPASSWORD, \
                 since a password file is not read",
            ),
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

pub(crate) fn shut_down() -> StoreError {
    StoreError::Unavailable("the tokio runtime that it was connected on has shut down".into())
}

/// Turns the driver's errors into the store's.
pub(crate) trait OrStoreError<T> {
    fn or_store_error(self) -> Result<T, StoreError>;
}

impl<T, E: Into<Failure>> OrStoreError<T> for Result<T, E> {
    fn or_store_error(self) -> Result<T, StoreError> {
        self.map_err(|error| error.into().into())
    }
}
