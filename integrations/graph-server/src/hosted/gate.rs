//! A store whose writes wait for leave, so that a run's events can be saved before its step is.

use std::{ops::RangeInclusive, sync::Arc};

use async_trait::async_trait;
use graph_runtime::store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId};
use tokio::sync::{mpsc, oneshot};

type Result<T> = std::result::Result<T, StoreError>;

/// A write goes ahead when this is dropped.
pub(super) type Leave = oneshot::Sender<()>;

pub(super) struct Gated {
    pub store: Arc<dyn Store>,
    pub requests: mpsc::UnboundedSender<Leave>,
}

#[async_trait]
impl Store for Gated {
    async fn write(&self, lease: &Lease, batch: Batch) -> Result<()> {
        let (leave, given) = oneshot::channel();
        if self.requests.send(leave).is_ok() {
            _ = given.await;
        }
        self.store.write(lease, batch).await
    }

    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<()> {
        self.store.acquire(lease, claim).await
    }

    async fn renew(&self, lease: &Lease) -> Result<()> {
        self.store.renew(lease).await
    }

    async fn release(&self, lease: &Lease) -> Result<()> {
        self.store.release(lease).await
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool> {
        self.store.is_leased(thread).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        self.store.read(thread, keys, limit).await
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>> {
        self.store.list(prefix, after, limit).await
    }
}
