//! A store that counts the bytes that pass. graph-testing has one too, but it would add its stubs to the
//! step loop of every benchmark.

use std::{
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use graph_runtime::{
    async_trait,
    store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId},
};
use graph_sqlite::SqliteStore;

type Result<T> = std::result::Result<T, StoreError>;

#[derive(Clone)]
pub struct Counted {
    store: SqliteStore,
    read: Arc<AtomicUsize>,
    written: Arc<AtomicUsize>,
}

impl Counted {
    pub fn new(store: SqliteStore) -> Self {
        Self {
            store,
            read: Arc::default(),
            written: Arc::default(),
        }
    }

    /// The bytes that have been read and written since the last call.
    pub fn take(&self) -> (usize, usize) {
        (self.read.swap(0, Relaxed), self.written.swap(0, Relaxed))
    }
}

fn count(total: &AtomicUsize, records: &[Record]) {
    total.fetch_add(
        records.iter().map(|record| record.bytes.len()).sum(),
        Relaxed,
    );
}

#[async_trait]
impl Store for Counted {
    async fn write(&self, lease: &Lease, batch: Batch) -> Result<()> {
        count(&self.written, &batch.put);
        self.store.write(lease, batch).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>> {
        let records = self.store.read(thread, keys, limit).await;
        records.inspect(|records| count(&self.read, records))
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

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>> {
        self.store.list(prefix, after, limit).await
    }
}
