//! A store in memory.

use std::{
    collections::{BTreeMap, HashMap},
    ops::{Bound, RangeInclusive},
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use tokio::time::Instant;

use super::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId};
use crate::lock;

/// A store that lasts as long as the process. Clones share their threads.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<Threads>>);

#[derive(Debug, Default)]
struct Threads {
    records: BTreeMap<ThreadId, BTreeMap<Key, Vec<u8>>>,
    holders: HashMap<ThreadId, Holder>,
}

#[derive(Debug)]
struct Holder {
    owner: i64,
    expires: Instant,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Threads {
    fn live_owner(&self, thread: &ThreadId) -> Option<i64> {
        let holder = self.holders.get(thread)?;
        (holder.expires > Instant::now()).then_some(holder.owner)
    }

    fn fence(&self, lease: &Lease) -> Result<(), StoreError> {
        match self.holders.get(lease.thread()) {
            Some(holder) if holder.owner == lease.owner() => Ok(()),
            _ => Err(StoreError::LeaseLost),
        }
    }

    fn hold(&mut self, lease: &Lease) {
        // A renewal never shortens a lease. When a test pauses tokio's clock, a renewal from
        // another runtime may see an earlier time.
        let earlier =
            (self.holders.get(lease.thread())).filter(|holder| holder.owner == lease.owner());
        let expires = Instant::now() + lease.ttl();
        let holder = Holder {
            owner: lease.owner(),
            expires: earlier.map_or(expires, |earlier| earlier.expires.max(expires)),
        };
        self.holders.insert(lease.thread().clone(), holder);
    }
}

#[async_trait]
impl Store for MemoryStore {
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError> {
        let mut threads = lock(&self.0);
        let owner = threads.live_owner(lease.thread());
        if claim == Claim::IfFree && owner.is_some_and(|owner| owner != lease.owner()) {
            return Err(StoreError::Busy);
        }
        threads.hold(lease);
        Ok(())
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        let mut threads = lock(&self.0);
        threads.fence(lease)?;
        threads.hold(lease);
        Ok(())
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        let mut threads = lock(&self.0);
        if threads.fence(lease).is_ok() {
            threads.holders.remove(lease.thread());
        }
        Ok(())
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        Ok(lock(&self.0).live_owner(thread).is_some())
    }

    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError> {
        let mut threads = lock(&self.0);
        threads.fence(lease)?;
        let records = threads.records.entry(lease.thread().clone()).or_default();
        for keys in batch.delete.into_iter().filter(|keys| !keys.is_empty()) {
            records.extract_if(keys, |_, _| true).for_each(drop);
        }
        records.extend(batch.put.into_iter().map(|put| (put.key, put.bytes)));
        if records.is_empty() {
            threads.records.remove(lease.thread());
        }
        Ok(())
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let threads = lock(&self.0);
        let Some(records) = threads.records.get(thread).filter(|_| !keys.is_empty()) else {
            return Ok(Vec::new());
        };
        let newest = records.range(keys).rev().take(limit);
        Ok(newest
            .map(|(&key, bytes)| Record {
                key,
                bytes: bytes.clone(),
            })
            .collect())
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        let start = match after {
            Some(after) if after.as_str() >= prefix => Bound::Excluded(after.clone()),
            _ => ThreadId::new(prefix).map_or(Bound::Unbounded, Bound::Included),
        };
        let threads = lock(&self.0);
        let ids = threads.records.range((start, Bound::Unbounded));
        Ok(ids
            .map(|(id, _)| id)
            .take_while(|id| id.as_str().starts_with(prefix))
            .take(limit)
            .cloned()
            .collect())
    }
}
