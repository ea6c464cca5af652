//! What workers and clients share: a connection to Temporal, a task queue and a store.

use std::{fmt, sync::Arc};

use graph_runtime::store::Store;
use temporalio_client::Client;

/// The workers of one Temporal task queue, and the store that they share. Clones share a connection.
#[derive(Clone)]
pub struct Fleet {
    pub(crate) client: Client,
    pub(crate) queue: String,
    pub(crate) store: Arc<dyn Store>,
}

impl Fleet {
    /// Uses a client of your own, for what [`Fleet::builder`] does not offer, such as mutual TLS or a
    /// payload codec.
    pub fn new(client: Client, queue: impl Into<String>, store: impl Store) -> Self {
        Self {
            client,
            queue: queue.into(),
            store: Arc::new(store),
        }
    }

    /// The workers of another task queue, such as one that nodes are [pinned](crate::RemoteRun::pin) to.
    #[must_use]
    pub fn on_queue(&self, queue: impl Into<String>) -> Self {
        let queue = queue.into();
        Self {
            queue,
            ..self.clone()
        }
    }
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fleet")
            .field("queue", &self.queue)
            .finish_non_exhaustive()
    }
}
