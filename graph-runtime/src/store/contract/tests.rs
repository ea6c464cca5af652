//! The suite passes a sound store, and catches the mistakes that a new one is likely to make.

use std::ops::RangeInclusive;

use async_trait::async_trait;

use crate::store::{Batch, Claim, Key, Lease, MemoryStore, Record, Store, StoreError, ThreadId};

#[derive(Clone, Copy, PartialEq)]
enum Flaw {
    NoFence,
    NoRenewal,
    OldestFirst,
    WildcardPrefix,
    NotAtomic,
}

struct Flawed(MemoryStore, Flaw);

#[async_trait]
impl Store for Flawed {
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError> {
        self.0.acquire(lease, claim).await
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        match self.1 {
            Flaw::NoRenewal => self.0.write(lease, Batch::default()).await,
            _ => self.0.renew(lease).await,
        }
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        self.0.release(lease).await
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        self.0.is_leased(thread).await
    }

    async fn write(&self, lease: &Lease, mut batch: Batch) -> Result<(), StoreError> {
        if self.1 == Flaw::NoFence {
            self.0.acquire(lease, Claim::TakeOver).await?;
        }
        if self.1 == Flaw::NotAtomic && batch.put.len() > 1 {
            let put = batch.put.split_off(1);
            self.0.write(lease, batch).await?;
            tokio::task::yield_now().await;
            batch = super::put(put);
        }
        self.0.write(lease, batch).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let mut records = self.0.read(thread, keys, limit).await?;
        if self.1 == Flaw::OldestFirst {
            records.reverse();
        }
        Ok(records)
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        let prefix = match self.1 {
            Flaw::WildcardPrefix => prefix.trim_end_matches('%'),
            _ => prefix,
        };
        self.0.list(prefix, after, limit).await
    }
}

fn check(store: impl Store) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().build().unwrap();
    runtime.block_on(super::check(store));
}

#[test]
fn the_memory_store_passes() {
    check(MemoryStore::new());
}

#[test]
#[should_panic = "gets LeaseLost"]
fn a_missing_fence_is_caught() {
    check(Flawed(MemoryStore::new(), Flaw::NoFence));
}

#[test]
#[should_panic = "renewal starts the time to live again"]
fn a_renewal_that_does_nothing_is_caught() {
    check(Flawed(MemoryStore::new(), Flaw::NoRenewal));
}

#[test]
#[should_panic = "highest first"]
fn the_wrong_order_is_caught() {
    check(Flawed(MemoryStore::new(), Flaw::OldestFirst));
}

#[test]
#[should_panic = "is literal text"]
fn a_wildcard_in_a_prefix_is_caught() {
    check(Flawed(MemoryStore::new(), Flaw::WildcardPrefix));
}

#[test]
#[should_panic = "all of a batch or none"]
fn a_batch_in_two_parts_is_caught() {
    check(Flawed(MemoryStore::new(), Flaw::NotAtomic));
}
