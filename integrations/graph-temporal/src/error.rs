//! Why a run, or a call about one, failed.

use std::{error::Error as StdError, fmt, iter};

use graph_runtime::{BoxError, ErrorKind, Path, RunError, store::StoreError};
use serde::{Deserialize, Serialize};
use temporalio_sdk::ApplicationFailure;

/// The most bytes of a message that are sent through Temporal. It cuts off a larger failure.
const MAX_MESSAGE: usize = 2048;

/// A failure, with where it happened and why.
///
/// It is a [`RunError`] that may have crossed machines, so a node's own error survives as text.
/// When Temporal itself fails, the kind is [`ErrorKind::Store`].
pub struct Error {
    failure: Box<Failure>,
    cause: Option<BoxError>,
}

/// The part of an [`Error`] that can be sent through Temporal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub kind: ErrorKind,
    pub message: String,
    pub node: Option<String>,
    pub step: Option<u64>,
    pub path: Path,
    pub field: Option<String>,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            node: None,
            step: None,
            path: Path::default(),
            field: None,
        }
    }

    /// The failure that an activity or the workflow ended with.
    pub fn from_temporal(error: &temporalio_common::error::IncomingError) -> Self {
        use temporalio_common::error::IncomingError::Application;
        let ours = match error {
            Application(failure) => failure.details().ok().flatten(),
            _ => None,
        };
        ours.unwrap_or_else(|| Self::new(ErrorKind::Store, error.to_string()))
    }
}

impl From<Failure> for ApplicationFailure {
    fn from(failure: Failure) -> Self {
        Self::builder(failure.message.clone())
            .type_name(format!("{:?}", failure.kind))
            .non_retryable(true)
            .details(failure)
            .build()
    }
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Failure::new(kind, message).into()
    }

    pub(crate) fn temporal(cause: impl Into<BoxError>) -> Self {
        let cause = cause.into();
        // The client's own message, such as "transport error", often says little without its root.
        let chain = iter::successors(cause.source(), |&cause| cause.source());
        let message = match chain.last().map(ToString::to_string) {
            Some(root) if !cause.to_string().contains(&root) => format!("{cause}: {root}"),
            _ => cause.to_string(),
        };
        Self::new(ErrorKind::Store, format!("Temporal failed: {message}")).caused_by(cause)
    }

    pub(crate) fn caused_by(mut self, cause: impl Into<BoxError>) -> Self {
        self.cause = Some(cause.into());
        self
    }

    fn causes(&self) -> impl Iterator<Item = &(dyn StdError + 'static)> {
        iter::successors(self.source(), |&cause| cause.source())
    }

    /// Whether the same work may succeed later or on another worker.
    pub(crate) fn is_transient(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::Store | ErrorKind::Busy | ErrorKind::LeaseLost
        ) && !matches!(
            self.find(),
            Some(StoreError::Incompatible(_) | StoreError::Corrupt(_))
        )
    }

    /// The part that can be sent through Temporal, with the causes added to the message.
    pub(crate) fn into_failure(self) -> Failure {
        let mut message = self.failure.message.clone();
        for cause in self.causes().map(ToString::to_string) {
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        if message.len() > MAX_MESSAGE {
            message.truncate(message.floor_char_boundary(MAX_MESSAGE));
            message.push('…');
        }
        Failure {
            message,
            ..*self.failure
        }
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.failure.kind
    }

    /// The name of the node at fault, if one is.
    pub fn node(&self) -> Option<&str> {
        self.failure.node.as_deref()
    }

    /// The step, counted from 1 in the graph or subgraph where it happened.
    pub fn step(&self) -> Option<u64> {
        self.failure.step
    }

    /// The way to the subgraph where it happened. Empty for the outermost graph.
    pub fn path(&self) -> &Path {
        &self.failure.path
    }

    /// The state's field at fault, if one is.
    pub fn field(&self) -> Option<&str> {
        self.failure.field.as_deref()
    }

    /// The first error of type `E` in the chain of causes. Only a failure of this process has any.
    pub fn find<E: StdError + 'static>(&self) -> Option<&E> {
        self.causes().find_map(|cause| cause.downcast_ref())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.failure.message)
    }
}

/// Written for people to read, since this is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())?;
        let mut deeper = self.causes().skip(1);
        deeper.try_for_each(|cause| write!(f, "\n  caused by: {cause}"))
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.cause.as_deref().map(|cause| cause as _)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let failure = Box::new(failure);
        Self {
            failure,
            cause: None,
        }
    }
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        let failure = Box::new(Failure {
            node: error.node().map(str::to_owned),
            step: error.step(),
            path: error.path(),
            field: error.field().map(str::to_owned),
            ..Failure::new(error.kind(), error.to_string())
        });
        Self {
            failure,
            cause: Some(error.into()),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        RunError::from(error).into()
    }
}
