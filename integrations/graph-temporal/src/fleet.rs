//! The way in: a Temporal namespace, a task queue and a store.

use std::{fmt, sync::Arc};

use graph_runtime::{Durable, ErrorKind, store::Store};
use temporalio_client::{Client, ClientOptions, ConnectionOptions, Url, WorkflowHistory};
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::{Error, RemoteRun, Worker, workflow::GraphRun};

/// The workers of one Temporal task queue, and the store that they share. Clones share a connection.
#[derive(Clone)]
pub struct Fleet {
    pub(crate) client: Client,
    pub(crate) queue: String,
    pub(crate) store: Arc<dyn Store>,
}

impl Fleet {
    /// Connects to the namespace `default` at a `url` such as `http://localhost:7233`.
    ///
    /// Every worker and client of `queue` must be given the same `store`.
    ///
    /// # Errors
    ///
    /// If `url` is not such a URL, or the server cannot be reached.
    pub async fn connect(
        url: impl AsRef<str>,
        queue: impl Into<String>,
        store: impl Store,
    ) -> Result<Self, Error> {
        let url = Url::parse(url.as_ref())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| {
            Error::temporal("its address must be a URL such as http://localhost:7233")
        })?;
        let options = ConnectionOptions::new(url).build();
        let client = Client::connect(options, ClientOptions::new("default").build()).await;
        Ok(Self::new(client.map_err(Error::temporal)?, queue, store))
    }

    /// Uses a client of your own, for another namespace, an API key, mutual TLS or a payload codec.
    pub fn new(client: Client, queue: impl Into<String>, store: impl Store) -> Self {
        Self {
            client,
            queue: queue.into(),
            store: Arc::new(store),
        }
    }

    /// The workers of another task queue, such as one that nodes are [pinned](RemoteRun::pin) to.
    #[must_use]
    pub fn on_queue(&self, queue: impl Into<String>) -> Self {
        let queue = queue.into();
        Self {
            queue,
            ..self.clone()
        }
    }

    /// A worker for this task queue.
    pub fn worker(&self) -> Worker {
        Worker::new(self.clone())
    }

    /// The run of `graph` whose workflow id is `id`, which need not exist yet. The graph needs no
    /// deps here.
    ///
    /// # Errors
    ///
    /// If `id` is empty, holds a NUL or is longer than 512 bytes.
    pub fn run<G: Durable>(
        &self,
        graph: G,
        id: impl AsRef<str>,
    ) -> Result<RemoteRun<G::State, G::Output>, Error> {
        RemoteRun::new(self.clone(), graph.topology(), id.as_ref().to_owned())
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fleet")
            .field("queue", &self.queue)
            .finish_non_exhaustive()
    }
}

/// Checks that this version of the crate can replay a run's history, which Temporal's client fetches
/// or reads from a file. It needs no store and no graph.
///
/// # Errors
///
/// [`ErrorKind::Incompatible`] if it cannot.
pub async fn replay(history: WorkflowHistory) -> Result<(), Error> {
    let options = WorkflowReplayerOptions::new().register_workflow::<GraphRun>();
    let replayer = WorkflowReplayer::new(options.map_err(Error::temporal)?.build());
    let replayed = replayer
        .map_err(Error::temporal)?
        .replay_workflow(history)
        .await;
    replayed.map_err(|cause| {
        Error::new(
            ErrorKind::Incompatible,
            format!("the history does not replay: {cause}"),
        )
    })
}
