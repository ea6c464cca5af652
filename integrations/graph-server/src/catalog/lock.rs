//! The lock on a thread, which is the lease on its job.

use std::sync::Arc;

use graph_runtime::store::{Batch, Lease, Store, StoreError};
use tokio::time::sleep;

use super::{ENTRY, Job, TTL, entries::encode};
use crate::problem::Result;

/// The right to run, edit or delete one thread.
pub(crate) struct ThreadLock {
    pub(super) store: Arc<dyn Store>,
    pub(super) lease: Lease,
}

impl ThreadLock {
    /// Renews the lock until `work` is done, and drops the work if another process takes over.
    pub async fn keep_during<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let renewing = async {
            loop {
                sleep(TTL / 3).await;
                match self.store.renew(&self.lease).await {
                    Err(lost @ StoreError::LeaseLost) => return lost,
                    Err(error) => tracing::warn!(%error, "could not renew a lease"),
                    Ok(()) => {}
                }
            }
        };
        tokio::select! {
            result = work => result,
            lost = renewing => Err(lost.into()),
        }
    }

    /// Fails if another process may have taken the lock over. If it succeeds, none can until the
    /// lease runs out again.
    pub async fn confirm(&self) -> Result<()> {
        Ok(self.store.renew(&self.lease).await?)
    }

    pub async fn put_job(&self, job: &Job) -> Result<()> {
        let batch = Batch {
            put: vec![encode(ENTRY, job)?],
            delete: Vec::new(),
        };
        Ok(self.store.write(&self.lease, batch).await?)
    }

    pub async fn clear_job(&self) -> Result<()> {
        let batch = Batch {
            put: Vec::new(),
            delete: vec![ENTRY..=ENTRY],
        };
        Ok(self.store.write(&self.lease, batch).await?)
    }

    pub async fn release(self) {
        release(&*self.store, &self.lease).await;
    }
}

pub(super) async fn release(store: &dyn Store, lease: &Lease) {
    if let Err(error) = store.release(lease).await {
        tracing::warn!(%error, "could not release a lease, which will expire instead");
    }
}
