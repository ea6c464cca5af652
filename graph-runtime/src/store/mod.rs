//! Where threads are kept.
//!
//! A [`Store`] holds, for each thread, opaque records in [`Key`] order and at most one [`Lease`].
//! What the records mean is the runtime's business, so a new store needs no knowledge of graphs.

#[cfg(any(test, feature = "contract"))]
pub mod contract;
mod error;
mod memory;
mod types;

use std::{ops::RangeInclusive, sync::Arc};

use async_trait::async_trait;

pub use error::StoreError;
pub use memory::MemoryStore;
pub use types::{Batch, Claim, Durability, Key, Lease, Record, ThreadId};

const MAX_ID_LEN: usize = 1024;

/// Storage for threads. It keeps each thread's records in key order, and one lease that decides who
/// may write them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a store",
    label = "not a store",
    note = "pass a reference to an open store, such as `&MemoryStore::new()` or `&SqliteStore::open(path).await?`"
)]
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Makes `lease` the thread's lease, until its time to live has passed. The thread need not
    /// have any records.
    ///
    /// Fails with [`StoreError::Busy`] if the claim is [`Claim::IfFree`] and another owner's lease
    /// has not expired.
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError>;

    /// Starts the lease's time to live again.
    ///
    /// Fails with [`StoreError::LeaseLost`] if it was released or another owner has acquired the
    /// thread since. Expiry alone does not lose a lease.
    async fn renew(&self, lease: &Lease) -> Result<(), StoreError>;

    /// Frees the thread. Does nothing if the lease was already lost.
    async fn release(&self, lease: &Lease) -> Result<(), StoreError>;

    /// Whether the thread has a lease that has not expired.
    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError>;

    /// Applies the batch whole or not at all, and returns once it is durable.
    ///
    /// Fails like [`renew`](Store::renew), and then changes nothing. The check and the change are
    /// one atomic act: that is what fences out a stalled former owner.
    ///
    /// The future may be dropped or left unpolled at any moment. It then holds up no other call,
    /// and its batch is applied before the lease's next one, or never.
    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError>;

    /// The last `limit` records within `keys`, highest key first, as of one moment.
    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError>;

    /// The first `limit` threads that have records, begin with the literal text `prefix` and come
    /// after `after`, in the order of their ids' bytes.
    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError>;
}

#[async_trait]
impl<T: Store + ?Sized> Store for Arc<T> {
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError> {
        T::acquire(self, lease, claim).await
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        T::renew(self, lease).await
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        T::release(self, lease).await
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        T::is_leased(self, thread).await
    }

    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError> {
        T::write(self, lease, batch).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        T::read(self, thread, keys, limit).await
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        T::list(self, prefix, after, limit).await
    }
}
