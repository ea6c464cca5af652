//! Starts, watches and resumes one run, from any process.

mod status;
mod turn;

use std::{collections::BTreeMap, fmt, marker::PhantomData, time::Duration};

use graph_runtime::{
    Durable, Ending, ErrorKind, NodeId, Stored, Topology, Update, driver::Breakpoints,
    store::StoreError,
};
use temporalio_client::{
    Client, NamespacedClient, WorkflowExecutionStatus, WorkflowHandle,
    errors::WorkflowInteractionError,
};

pub use status::{Outcome, Status};
pub use turn::Turn;

use crate::{Error, Fleet, blobs::BlobStore, limits::HEARTBEAT, workflow::GraphRun};

/// Leaves room in a store's thread id for the namespace and a blob's name.
const MAX_ID_LEN: usize = 512;

/// One run of a graph on a fleet, from [`Fleet::run`]. It is only a handle: any process can make
/// one with the same id and go on.
///
/// Its settings take effect at [`invoke`](Self::invoke), and stay with the run until its end.
pub struct RemoteRun<S, Output = S> {
    handle: Handle,
    types: PhantomData<fn() -> (S, Output)>,
}

/// A [`RemoteRun`] without its types.
#[derive(Clone)]
struct Handle {
    fleet: Fleet,
    graph: Topology,
    id: String,
    breakpoints: Breakpoints,
    pins: Vec<(NodeId, String)>,
    step_limit: u64,
    heartbeat_timeout: Duration,
}

impl Fleet {
    /// The run of `graph` whose workflow id is `id`, which need not exist yet. The graph needs no
    /// deps here.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidThreadId`] if `id` is empty, holds a NUL or is longer than
    /// 512 bytes.
    pub fn run<G: Durable>(
        &self,
        graph: G,
        id: impl AsRef<str>,
    ) -> Result<RemoteRun<G::State, G::Output>, Error> {
        RemoteRun::new(self.clone(), graph.topology(), id.as_ref().to_owned())
    }
}

impl<S: Stored, Output: Ending<S>> RemoteRun<S, Output> {
    fn new(fleet: Fleet, graph: Topology, id: String) -> Result<Self, Error> {
        if id.is_empty() || id.len() > MAX_ID_LEN || id.contains('\0') {
            let message = format!("a run's id must have 1 to {MAX_ID_LEN} bytes, and no NUL");
            let error = Error::new(ErrorKind::InvalidThreadId, message);
            return Err(error.caused_by(StoreError::InvalidThreadId));
        }
        let handle = Handle {
            fleet,
            graph,
            id,
            breakpoints: Breakpoints::default(),
            pins: Vec::new(),
            step_limit: 10_000,
            heartbeat_timeout: Duration::from_secs(30),
        };
        Ok(Self {
            handle,
            types: PhantomData,
        })
    }

    /// The run's id, which is also its workflow's.
    pub fn id(&self) -> &str {
        &self.handle.id
    }

    /// Pauses before each step that would run `node`, which may belong to a subgraph.
    #[must_use]
    pub fn pause_before(mut self, node: NodeId) -> Self {
        self.handle.breakpoints.add_before(node);
        self
    }

    /// Pauses after each step that ran `node`, unless it was the run's last.
    #[must_use]
    pub fn pause_after(mut self, node: NodeId) -> Self {
        self.handle.breakpoints.add_after(node);
        self
    }

    /// Sends the tasks of `node`, a node of the outermost graph, to the workers of another task queue.
    #[must_use]
    pub fn pin(mut self, node: NodeId, queue: impl Into<String>) -> Self {
        self.handle.pins.push((node, queue.into()));
        self
    }

    /// The most steps between an invoke or a resume and the next pause. The default is 10,000.
    #[must_use]
    pub fn step_limit(mut self, steps: u64) -> Self {
        self.handle.step_limit = steps;
        self
    }

    /// How long a worker may be silent before its tasks go to another: from 5 seconds to a day, and
    /// 30 seconds by default.
    #[must_use]
    pub fn heartbeat_timeout(mut self, limit: Duration) -> Self {
        self.handle.heartbeat_timeout = limit.clamp(5 * HEARTBEAT, Duration::from_hours(24));
        self
    }

    /// Starts the run, with `update` applied through the reducers to the default state. Refused with
    /// [`ErrorKind::Unfinished`] while a run with this id is running or paused.
    pub fn invoke(&self, update: Update<S>) -> Turn<S, Output> {
        Turn::new(self.handle.clone(), Some(update))
    }

    /// Goes on from a pause, a failure or a cancellation, without repeating finished tasks. Add any
    /// answers with [`Turn::answer`]. On a finished run it only gives the result again.
    pub fn resume(&self) -> Turn<S, Output> {
        Turn::new(self.handle.clone(), None)
    }

    /// Where the run stands. A worker must be running to answer.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if Temporal has no such run, and [`ErrorKind::Incompatible`] if it is
    /// of another graph, or of a newer version of this crate. [`ErrorKind::Busy`] while an operator
    /// has paused its workflow in Temporal.
    pub async fn status(&self) -> Result<Status<S>, Error> {
        self.handle.status().await
    }

    /// Asks the run to stop, which drops its running tasks. It can be resumed.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if Temporal has no such run.
    pub async fn cancel(&self) -> Result<(), Error> {
        let cancelled = self.handle.workflow().cancel(Default::default()).await;
        cancelled.map_err(|error| self.handle.explain(error))
    }

    /// Removes all that runs with this id have left in the store. Temporal keeps its own history for
    /// the namespace's retention period.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unfinished`] while one is running or paused.
    pub async fn delete(&self) -> Result<(), Error> {
        match self.handle.is_open().await {
            Ok(true) => Err(self.handle.unfinished()),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            _ => Ok(self.handle.blobs().clear().await?),
        }
    }
}

impl Handle {
    fn workflow(&self) -> WorkflowHandle<Client, GraphRun> {
        self.fleet.client.get_workflow_handle(&self.id)
    }

    fn blobs(&self) -> BlobStore {
        BlobStore::of_id(
            self.fleet.store.clone(),
            &self.fleet.client.namespace(),
            &self.id,
        )
    }

    async fn is_open(&self) -> Result<bool, Error> {
        let described = self.workflow().describe(Default::default()).await;
        let status = described.map_err(|error| self.explain(error))?.status();
        // Any other status counts as open, so that nothing of a run that may go on is deleted.
        use WorkflowExecutionStatus::{Canceled, Completed, Failed, Terminated, TimedOut};
        Ok(!matches!(
            status,
            Completed | Failed | Canceled | Terminated | TimedOut
        ))
    }

    fn queues(&self) -> Result<BTreeMap<String, String>, Error> {
        let pinned = |(node, queue): &(NodeId, String)| {
            if node.graph() == self.graph {
                return Ok((node.name().to_owned(), queue.clone()));
            }
            let message = format!(
                "`{node:?}` is not a node of `{}`; a subgraph runs on one worker, so pin the node that runs it",
                self.graph.name()
            );
            Err(Error::new(ErrorKind::Incompatible, message))
        };
        self.pins.iter().map(pinned).collect()
    }

    fn refuse(&self, kind: ErrorKind, what: &str) -> Error {
        Error::new(kind, format!("the run `{}` {what}", self.id))
    }

    fn not_found(&self) -> Error {
        self.refuse(ErrorKind::NotFound, "does not exist")
    }

    fn unfinished(&self) -> Error {
        self.refuse(
            ErrorKind::Unfinished,
            "is still running or paused; `resume` or `cancel` it",
        )
    }

    fn paused_in_temporal(&self) -> Error {
        self.refuse(
            ErrorKind::Busy,
            "is paused in Temporal; unpause its workflow there first",
        )
    }

    fn explain(&self, error: WorkflowInteractionError) -> Error {
        match error {
            WorkflowInteractionError::NotFound(_) => self.not_found(),
            other => Error::temporal(other),
        }
    }
}

impl<S, Output> Clone for RemoteRun<S, Output> {
    fn clone(&self) -> Self {
        Self {
            handle: self.handle.clone(),
            types: PhantomData,
        }
    }
}

impl<S, Output> fmt::Debug for RemoteRun<S, Output> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RemoteRun").field(&self.handle.id).finish()
    }
}
