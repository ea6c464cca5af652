use graph_runtime::store::StoreError;
use rusqlite::{Error, ErrorCode};

/// The kind of failure that SQLite reported. It borrows, since many writes may share one failure.
pub(crate) fn classify(error: &Error) -> StoreError {
    let cause = match error {
        Error::SqliteFailure(code, text) => Error::SqliteFailure(*code, text.clone()).into(),
        other => other.to_string().into(),
    };
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => StoreError::Full(cause),
        Some(ErrorCode::NotADatabase) => StoreError::Incompatible(cause),
        Some(ErrorCode::DatabaseCorrupt) => StoreError::Corrupt(cause),
        Some(
            ErrorCode::CannotOpen
            | ErrorCode::DatabaseBusy
            | ErrorCode::DatabaseLocked
            | ErrorCode::FileLockingProtocolFailed
            | ErrorCode::PermissionDenied
            | ErrorCode::ReadOnly
            | ErrorCode::SystemIoFailure,
        ) => StoreError::Unavailable(cause),
        _ => match error {
            Error::InvalidColumnType(..)
            | Error::IntegralValueOutOfRange(..)
            | Error::FromSqlConversionFailure(..)
            | Error::Utf8Error(..) => StoreError::Corrupt(cause),
            _ => StoreError::Other(cause),
        },
    }
}

/// Turns SQLite's errors into the store's.
pub(crate) trait OrStoreError<T> {
    fn or_store_error(self) -> Result<T, StoreError>;
}

impl<T> OrStoreError<T> for rusqlite::Result<T> {
    fn or_store_error(self) -> Result<T, StoreError> {
        self.map_err(|error| classify(&error))
    }
}
