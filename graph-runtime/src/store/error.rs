use std::{error::Error, fmt};

use super::MAX_ID_LEN;
use crate::BoxError;

/// Why a store could not do what was asked.
#[derive(Debug)]
#[non_exhaustive]
pub enum StoreError {
    /// Another owner holds the thread's lease.
    Busy,
    /// The lease was released, or another owner has taken the thread over.
    LeaseLost,
    /// The text cannot be a [`ThreadId`](super::ThreadId).
    InvalidThreadId,
    /// The disk or the database has no room.
    Full(BoxError),
    /// The database could not be reached or opened. Trying again later may work.
    Unavailable(BoxError),
    /// The database belongs to another program, or to a newer version of this one.
    Incompatible(BoxError),
    /// The database is damaged.
    Corrupt(BoxError),
    /// Any other failure.
    Other(BoxError),
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Busy => f.write_str("another run holds this thread"),
            Self::LeaseLost => f.write_str("another run has taken this thread over"),
            Self::InvalidThreadId => write!(
                f,
                "a thread id must have 1 to {} bytes, and no NUL",
                MAX_ID_LEN
            ),
            Self::Full(cause) => write!(f, "the store is full: {cause}"),
            Self::Unavailable(cause) => write!(f, "the store is unavailable: {cause}"),
            Self::Incompatible(cause) => write!(f, "the store cannot be used: {cause}"),
            Self::Corrupt(cause) => write!(f, "the store is damaged: {cause}"),
            Self::Other(cause) => write!(f, "the store failed: {cause}"),
        }
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Busy | Self::LeaseLost | Self::InvalidThreadId => None,
            Self::Full(cause)
            | Self::Unavailable(cause)
            | Self::Incompatible(cause)
            | Self::Corrupt(cause)
            | Self::Other(cause) => Some(&**cause),
        }
    }
}
