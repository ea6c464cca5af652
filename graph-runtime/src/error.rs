//! Why a run, or a call on a thread, failed.

use std::{any::Any, error::Error, fmt};

use serde::{Deserialize, Serialize};

use crate::{BoxError, Path, TaskId, ValueError, store::StoreError};

/// A failure, with where it happened and why.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Debug)]
/// struct Job {
///     port: String,
/// }
///
/// async fn connect(job: &Job) -> Result<()> {
///     job.port.parse::<u16>()?;
///     Ok(())
/// }
///
/// graph! { Flow<Job> { nodes { connect } START -> connect -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let error = Flow.invoke(Job { port: "http".into() }).await.unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Node);
/// assert_eq!((error.node(), error.step()), (Some("connect"), Some(1)));
/// assert!(error.find::<std::num::ParseIntError>().is_some());
/// assert_eq!(error.state::<Job>().unwrap().port, "http");
/// # }
/// ```
pub struct RunError(pub(crate) Box<Details>);

pub(crate) struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    field: Option<String>,
    cause: Option<BoxError>,
    pub state: Option<Box<dyn Any + Send + Sync>>,
    /// Whether the error came from the node's own context, and so describes this run and no other.
    from_context: bool,
}

struct Place {
    path: Path,
    step: u64,
    task: Option<TaskId>,
}

/// What kind of failure a [`RunError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// A node returned an error.
    Node,
    /// A node, route or reducer panicked.
    Panic,
    /// A node ran past its `#[timeout]`.
    NodeTimeout,
    /// The run went past its [`timeout`](crate::Run::timeout).
    RunTimeout,
    /// The run's [`cancel_on`](crate::Run::cancel_on) future finished.
    Cancelled,
    /// The run needs more steps than its [`step_limit`](crate::Run::step_limit).
    StepLimit,
    /// Subgraphs nested deeper than the run's [`depth_limit`](crate::Run::depth_limit).
    DepthLimit,
    /// A reducer refused a write.
    Reducer,
    /// Two tasks of one step wrote a field, and one of them overwrote it.
    WriteConflict,
    /// The run was left waiting at a join, and no branch had reached `END`.
    StalledJoin,
    /// A graph with typed exits reached none, or two.
    Exit,
    /// A task gave one key to two calls of `once` or `call`.
    DuplicateKey,
    /// A node asked a question in a run that has no thread to pause.
    NeedsThread,
    /// The run needs a tokio runtime, or one with timers, and has none.
    NeedsRuntime,
    /// The text cannot be a [`ThreadId`](crate::store::ThreadId).
    InvalidThreadId,
    /// A value could not be stored so that it would read back. Nothing was written.
    Unstorable,
    /// The store failed. [`RunError::find`] gives the [`StoreError`].
    Store,
    /// Another run holds the thread.
    Busy,
    /// Another run took the thread over.
    LeaseLost,
    /// The thread's records are damaged.
    Corrupt,
    /// The thread was stored by a program whose state or graph this one cannot read.
    Incompatible,
    /// The thread or checkpoint does not exist.
    NotFound,
    /// The thread cannot take new input, since its last turn has not finished.
    Unfinished,
    /// The thread was closed.
    Closed,
    /// An answer has the wrong type, or is to no open question. The thread is as it was.
    WrongAnswer,
    /// An edit does not fit the thread. Nothing was changed.
    InvalidEdit,
    /// A node asked for a value that the run was not given with [`context`](crate::Run::context).
    MissingContext,
}

impl ErrorKind {
    pub(crate) fn of_store(error: &StoreError) -> Self {
        match error {
            StoreError::Busy => Self::Busy,
            StoreError::LeaseLost => Self::LeaseLost,
            StoreError::InvalidThreadId => Self::InvalidThreadId,
            _ => Self::Store,
        }
    }
}

impl RunError {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            place: None,
            field: None,
            cause: None,
            state: None,
            from_context: false,
        }))
    }

    /// Turns the error that a node returned into the run's error. An error from the node's own
    /// context keeps its kind, and any other becomes the cause of an `ErrorKind::Node`.
    #[cold]
    pub(crate) fn from_node(error: BoxError) -> Self {
        let failed = Self::new(ErrorKind::Node, "the node failed");
        match error.downcast::<Self>() {
            Ok(own) if own.0.from_context => *own,
            Ok(other) => failed.caused_by(other),
            Err(other) => failed.caused_by(other),
        }
    }

    #[cold]
    pub(crate) fn from_panic(what: &str, payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Self::new(ErrorKind::Panic, format!("{what} panicked"))
            .caused_by(text.unwrap_or("no message").into())
    }

    #[cold]
    pub(crate) fn from_value(
        kind: ErrorKind,
        message: impl Into<String>,
        cause: ValueError,
    ) -> Self {
        let mut error = Self::new(kind, message);
        error.0.field = cause.field().map(str::to_owned);
        error.caused_by(cause.into())
    }

    #[cold]
    pub(crate) fn unstorable(cause: ValueError) -> Self {
        Self::from_value(ErrorKind::Unstorable, "a value cannot be stored", cause)
    }

    pub(crate) fn caused_by(mut self, cause: BoxError) -> Self {
        self.0.cause = Some(cause);
        self
    }

    pub(crate) fn about_field(mut self, field: impl Into<String>) -> Self {
        self.0.field = Some(field.into());
        self
    }

    /// Records where the error happened, unless a subgraph has already recorded a more exact place.
    #[cold]
    pub(crate) fn at(mut self, path: &Path, step: u64, task: Option<TaskId>) -> Self {
        let path = path.clone();
        self.0.place.get_or_insert(Place { path, step, task });
        self
    }

    #[cold]
    pub(crate) fn needs_thread() -> Self {
        let message =
            "only a run on a thread can pause for an answer; start it with `.thread(&store, id)`";
        Self::new(ErrorKind::NeedsThread, message)
    }

    pub(crate) fn of_context(mut self, from_context: bool) -> Self {
        self.0.from_context = from_context;
        self
    }

    /// Whether the error means that the thread cannot be written or read. A retry or a fallback
    /// would then be useless, and might discard the thread's pending writes.
    pub(crate) fn ends_thread(&self) -> bool {
        matches!(
            self.kind(),
            ErrorKind::Store | ErrorKind::LeaseLost | ErrorKind::Incompatible | ErrorKind::Corrupt
        )
    }

    #[cfg(feature = "testing")]
    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The name of the node at fault, if one is.
    pub fn node(&self) -> Option<&'static str> {
        Some(self.0.place.as_ref()?.task?.node().name())
    }

    /// The step, counted from 1 in the graph or subgraph where it happened.
    pub fn step(&self) -> Option<u64> {
        Some(self.0.place.as_ref()?.step)
    }

    /// The path to the subgraph where the error happened. It is empty for the outermost graph.
    pub fn path(&self) -> Path {
        let place = self.0.place.as_ref();
        place.map(|place| place.path.clone()).unwrap_or_default()
    }

    /// The state's field at fault, if one is.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// The first error of type `E` in the chain of causes.
    pub fn find<E: Error + 'static>(&self) -> Option<&E> {
        std::iter::successors(self.source(), |&error| error.source()).find_map(|e| e.downcast_ref())
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place { path, step, task }) = &self.0.place {
            write!(f, "step {step}")?;
            if !path.is_empty() {
                write!(f, " of `{path}`")?;
            }
            if let Some(task) = task {
                write!(f, ", node `{task}`")?;
            }
            f.write_str(": ")?;
        }
        match (&self.0.cause, self.kind()) {
            (Some(cause), ErrorKind::Node) => write!(f, "{cause}"),
            (Some(cause), _) if !self.0.message.is_empty() => {
                write!(f, "{}: {cause}", self.0.message)
            }
            (Some(cause), _) => write!(f, "{cause}"),
            (None, _) => f.write_str(&self.0.message),
        }
    }
}

/// The output is meant for people, since it is what `main` and `unwrap` print.
impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.kind())?;
        let (said, deeper) = (self.to_string(), self.source().and_then(Error::source));
        std::iter::successors(deeper, |&error| error.source())
            .map(ToString::to_string)
            .filter(|cause| !said.contains(cause))
            .try_for_each(|cause| write!(f, "\n  caused by: {cause}"))
    }
}

impl Error for RunError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.cause.as_deref().map(|cause| cause as _)
    }
}

impl From<StoreError> for RunError {
    fn from(error: StoreError) -> Self {
        Self::new(ErrorKind::of_store(&error), "").caused_by(error.into())
    }
}

/// Why a task or a run stopped before its end.
#[derive(Debug)]
pub(crate) enum Halt {
    Paused,
    Failed(RunError),
}

impl From<RunError> for Halt {
    fn from(error: RunError) -> Self {
        Self::Failed(error)
    }
}
