//! Why a call failed.

use std::{error::Error, fmt};

use graph_runtime::{BoxError, store::StoreError};

pub(crate) type Result<T, E = MemoryError> = std::result::Result<T, E>;

/// Why a call to a [`Memory`](crate::Memory) failed.
#[derive(Debug)]
#[non_exhaustive]
pub enum MemoryError {
    /// A namespace, key or value is past a limit or of the wrong type. The text says which.
    Invalid(String),
    /// The embedder failed, or gave vectors that cannot be used.
    Embedder(BoxError),
    /// A search by meaning met a document that has no vector from the present model. Call
    /// [`Memory::reindex`](crate::Memory::reindex).
    NeedsReindex,
    /// The database failed.
    Store(StoreError),
}

impl fmt::Display for MemoryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(why) => f.write_str(why),
            Self::Embedder(cause) => write!(f, "the embedder failed: {cause}"),
            Self::NeedsReindex => f.write_str(
                "some documents were stored with another embedding model, another dimension or no \
                 model; call `Memory::reindex`, or search by words",
            ),
            Self::Store(cause) => cause.fmt(f),
        }
    }
}

impl Error for MemoryError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Embedder(cause) => Some(&**cause),
            Self::Store(cause) => Some(cause),
            Self::Invalid(_) | Self::NeedsReindex => None,
        }
    }
}

impl From<StoreError> for MemoryError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
