//! A store in front of another, which counts what passes and can fail or stall a call.

use std::{
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use graph_runtime::{
    async_trait,
    store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId},
};
use tokio::sync::Notify;

use super::AnyStore;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The call fails, and never reaches the store.
    Refused,
    /// The call reaches the store, and its reply is lost.
    Unanswered,
    /// Neither this call nor any later one reaches the store, until [`Tap::revive`].
    Crash,
    /// The call waits for [`Tap::revive`].
    Stall,
}

pub struct Tap {
    inner: AnyStore,
    fault: Option<(usize, Fault)>,
    crashed: AtomicBool,
    revived: Notify,
    calls: AtomicUsize,
    writes: AtomicUsize,
    bytes: AtomicUsize,
}

impl Tap {
    /// The fault strikes the call with that number, counting from 0.
    pub fn new(inner: &AnyStore, fault: Option<(usize, Fault)>) -> Arc<Self> {
        Arc::new(Self {
            inner: inner.clone(),
            fault,
            crashed: false.into(),
            revived: Notify::new(),
            calls: 0.into(),
            writes: 0.into(),
            bytes: 0.into(),
        })
    }

    pub fn revive(&self) {
        self.crashed.store(false, SeqCst);
        self.revived.notify_one();
    }

    pub fn calls(&self) -> usize {
        self.calls.load(SeqCst)
    }

    pub fn writes(&self) -> usize {
        self.writes.load(SeqCst)
    }

    /// Read and written.
    pub fn bytes(&self) -> usize {
        self.bytes.load(SeqCst)
    }

    fn weigh(&self, records: &[Record]) {
        let bytes = records.iter().map(|record| record.bytes.len());
        self.bytes.fetch_add(bytes.sum(), SeqCst);
    }

    async fn pass<T>(
        &self,
        call: impl Future<Output = Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        let number = self.calls.fetch_add(1, SeqCst);
        match self.fault.filter(|(at, _)| *at == number) {
            _ if self.crashed.load(SeqCst) => {}
            None => return call.await,
            Some((_, Fault::Refused)) => {}
            Some((_, Fault::Unanswered)) => _ = call.await,
            Some((_, Fault::Crash)) => self.crashed.store(true, SeqCst),
            Some((_, Fault::Stall)) => {
                self.revived.notified().await;
                return call.await;
            }
        }
        Err(StoreError::Unavailable("injected".into()))
    }
}

#[async_trait]
impl Store for Tap {
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError> {
        self.pass(self.inner.acquire(lease, claim)).await
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        self.pass(self.inner.renew(lease)).await
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        self.pass(self.inner.release(lease)).await
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        self.pass(self.inner.is_leased(thread)).await
    }

    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError> {
        self.writes.fetch_add(1, SeqCst);
        self.weigh(&batch.put);
        self.pass(self.inner.write(lease, batch)).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let records = self.pass(self.inner.read(thread, keys, limit)).await?;
        self.weigh(&records);
        Ok(records)
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        self.pass(self.inner.list(prefix, after, limit)).await
    }
}
