//! The test suite that every [`Store`] must pass. Needs the `contract` feature.

mod leases;
mod races;
mod records;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use super::{Batch, Claim, Key, Lease, Record, Store, ThreadId};

/// Checks `store` against every rule of the [`Store`] trait that can be tested without a crash.
///
/// It works on threads with a random prefix and removes them if it passes, so the store need not be
/// empty. It takes a few seconds, on a tokio runtime whose time is enabled and not paused.
///
/// # Panics
///
/// At the first rule that the store breaks, with a message that states the rule.
///
/// ```
/// use graph_runtime::store::{MemoryStore, contract};
///
/// # tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
/// contract::check(MemoryStore::new()).await;
/// # });
/// ```
pub async fn check(store: impl Store) {
    let subject = Subject {
        store: Arc::new(store),
        prefix: format!("contract-{:016x}/", crate::random()),
    };
    leases::check(&subject).await;
    records::check(&subject).await;
    races::check(&subject).await;
    subject.clean_up().await;
}

/// A time to live that is longer than the suite takes on any machine.
const LONG: Duration = Duration::from_secs(3600);

/// The store under test, with shorthands for calls that must succeed.
#[derive(Clone)]
struct Subject {
    store: Arc<dyn Store>,
    prefix: String,
}

impl Subject {
    fn id(&self, name: &str) -> ThreadId {
        ThreadId::new(format!("{}{name}", self.prefix)).expect("the suite's ids are valid")
    }

    fn lease(&self, name: &str) -> Lease {
        Lease::new(self.id(name), LONG)
    }

    async fn hold(&self, name: &str) -> Lease {
        let lease = self.lease(name);
        let acquired = self.store.acquire(&lease, Claim::IfFree).await;
        acquired.expect("a free thread can be acquired");
        lease
    }

    async fn take_over(&self, thread: &ThreadId) -> Lease {
        let lease = Lease::new(thread.clone(), LONG);
        let acquired = self.store.acquire(&lease, Claim::TakeOver).await;
        acquired.expect("any thread can be taken over");
        lease
    }

    async fn release(&self, lease: &Lease) {
        let released = self.store.release(lease).await;
        released.expect("any lease can be released, even a lost one");
    }

    async fn is_leased(&self, lease: &Lease) -> bool {
        let leased = self.store.is_leased(lease.thread()).await;
        leased.expect("any thread's lease can be looked up")
    }

    async fn write(&self, lease: &Lease, batch: Batch) {
        let written = self.store.write(lease, batch).await;
        written.expect("the owner of a lease can write");
    }

    async fn all(&self, thread: &ThreadId) -> Vec<Record> {
        let read = self.store.read(thread, Key::MIN..=Key::MAX, usize::MAX);
        read.await.expect("any thread can be read")
    }

    /// The names of the threads listed, without the suite's prefix.
    async fn list(&self, prefix: &str, after: Option<&str>, limit: usize) -> Vec<String> {
        let prefix = format!("{}{prefix}", self.prefix);
        let after = after.map(|name| self.id(name));
        let ids = self.store.list(&prefix, after.as_ref(), limit).await;
        let ids = ids.expect("threads can be listed by any prefix");
        let name = |id: &ThreadId| Some(id.as_str().strip_prefix(&self.prefix)?.to_owned());
        let names: Option<_> = ids.iter().map(name).collect();
        names.expect("listed threads begin with the prefix")
    }

    async fn clean_up(&self) {
        for name in self.list("", None, usize::MAX).await {
            let lease = self.take_over(&self.id(&name)).await;
            self.write(&lease, replace_all([])).await;
            self.release(&lease).await;
        }
        let left = self.list("", None, usize::MAX).await;
        assert!(left.is_empty(), "emptied threads are not listed: {left:?}");
    }
}

fn record(checkpoint: u64, entry: u64, bytes: impl Into<Vec<u8>>) -> Record {
    Record {
        key: Key::new(checkpoint, entry),
        bytes: bytes.into(),
    }
}

fn put(records: impl IntoIterator<Item = Record>) -> Batch {
    Batch {
        delete: Vec::new(),
        put: records.into_iter().collect(),
    }
}

fn replace_all(records: impl IntoIterator<Item = Record>) -> Batch {
    Batch {
        delete: vec![Key::MIN..=Key::MAX],
        ..put(records)
    }
}
