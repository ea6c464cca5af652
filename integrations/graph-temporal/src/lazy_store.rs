//! Puts off taking a journal's lease until the first write, since most tasks never write.

use std::{ops::RangeInclusive, sync::Arc};

use async_trait::async_trait;
use graph_runtime::store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId};
use tokio::sync::OnceCell;

/// A store for one thread that is believed to be empty. It does nothing until the first write.
pub(crate) struct LazyStore {
    store: Arc<dyn Store>,
    opened: OnceCell<()>,
}

impl LazyStore {
    pub fn new(store: Arc<dyn Store>) -> Self {
        let opened = OnceCell::new();
        Self { store, opened }
    }

    /// Fails if a later attempt at the task got there first.
    async fn open(&self, lease: &Lease) -> Result<(), StoreError> {
        self.store.acquire(lease, Claim::IfFree).await?;
        if self
            .store
            .read(lease.thread(), Key::MIN..=Key::MAX, 1)
            .await?
            .is_empty()
        {
            return Ok(());
        }
        self.store.release(lease).await?;
        Err(StoreError::LeaseLost)
    }

    fn if_opened(&self) -> Option<&dyn Store> {
        self.opened.get().map(|()| &*self.store)
    }
}

#[async_trait]
impl Store for LazyStore {
    async fn acquire(&self, _: &Lease, _: Claim) -> Result<(), StoreError> {
        Ok(())
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        let Some(store) = self.if_opened() else {
            return Ok(());
        };
        store.renew(lease).await
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        let Some(store) = self.if_opened() else {
            return Ok(());
        };
        store.release(lease).await
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        self.store.is_leased(thread).await
    }

    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError> {
        self.opened.get_or_try_init(|| self.open(lease)).await?;
        self.store.write(lease, batch).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let Some(store) = self.if_opened() else {
            return Ok(Vec::new());
        };
        store.read(thread, keys, limit).await
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        self.store.list(prefix, after, limit).await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use graph_runtime::store::MemoryStore;

    use super::*;

    #[tokio::test]
    async fn a_stalled_first_attempt_cannot_write_over_a_later_one() {
        let store = Arc::new(MemoryStore::new());
        let thread = ThreadId::new("journal").unwrap();
        let attempt = || {
            (
                LazyStore::new(store.clone()),
                Lease::new(thread.clone(), Duration::from_secs(60)),
            )
        };
        let batch = |byte| Batch {
            put: vec![Record {
                key: Key::MIN,
                bytes: vec![byte],
            }],
            ..Batch::default()
        };
        let ((stalled, stalled_lease), (later, later_lease)) = (attempt(), attempt());

        later.write(&later_lease, batch(2)).await.unwrap();
        let during = stalled.write(&stalled_lease, batch(1)).await;
        assert!(matches!(during, Err(StoreError::Busy)));
        later.release(&later_lease).await.unwrap();
        let after = stalled.write(&stalled_lease, batch(1)).await;
        assert!(matches!(after, Err(StoreError::LeaseLost)));

        let kept = store.read(&thread, Key::MIN..=Key::MAX, 9).await.unwrap();
        assert_eq!(kept[0].bytes, [2]);
    }
}
