//! The server's own data, kept in the same store as the graphs' threads under a reserved prefix.
//!
//! - `threads/ID` holds the thread's entry, followed by its ended runs in the order of their ids.
//! - `jobs/ID` holds the run under way. Its lease is the right to run, edit or delete the thread,
//!   so a job whose lease has lapsed is one to pick up.

mod entries;
mod lock;

use std::{ops::RangeInclusive, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};
use graph_runtime::store::{Batch, Claim, Key, Lease, Store, StoreError, ThreadId};
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::problem::{Problem, Result};
pub(crate) use entries::{Job, Metadata, RunEntry, RunStatus, ThreadEntry, ThreadName, Timestamp};
use entries::{decode, encode};
pub(crate) use lock::ThreadLock;
use lock::release;

const RESERVED: &str = "graph-server/";
const THREADS: &str = "graph-server/threads/";
const JOBS: &str = "graph-server/jobs/";

const ENTRY: Key = Key::MIN;
const RUNS: RangeInclusive<Key> = Key::new(0, 1)..=Key::MAX;
const TTL: Duration = Duration::from_secs(10);
const PAGE: usize = 1000;

fn store_id(prefix: &str, thread: &ThreadName) -> Result<ThreadId> {
    Ok(ThreadId::new(format!("{prefix}{thread}"))?)
}

/// The key of an ended run. Keys sort by age, since a version 7 id begins with its time. A key has
/// two bits fewer than an id, but those two never vary.
fn run_key(id: Uuid) -> Key {
    let (high, low) = id.as_u64_pair();
    Key::new(high & Key::MAX.checkpoint, low & Key::MAX.entry).max(*RUNS.start())
}

fn missing(thread: &ThreadName) -> Problem {
    Problem::not_found(format_args!("thread {:?}", thread.as_str()))
}

pub(crate) struct Catalog {
    store: Arc<dyn Store>,
}

impl Catalog {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store }
    }

    async fn read<T: DeserializeOwned>(&self, id: &ThreadId, key: Key) -> Result<Option<T>> {
        let records = self.store.read(id, key..=key, 1).await?;
        records.first().map(decode).transpose()
    }

    async fn names(&self, prefix: &str) -> Result<Vec<ThreadName>> {
        let mut ids = Vec::new();
        loop {
            let page = self.store.list(prefix, ids.last(), PAGE).await?;
            let is_last = page.len() < PAGE;
            ids.extend(page);
            if is_last {
                let name =
                    |id: &ThreadId| id.as_str().strip_prefix(prefix)?.to_owned().try_into().ok();
                return Ok(ids.iter().filter_map(name).collect());
            }
        }
    }

    /// Runs `change` and writes the batch that it makes, with other writers of the entry kept out.
    async fn write<T>(
        &self,
        thread: &ThreadName,
        change: impl FnOnce(Option<ThreadEntry>) -> Result<(Batch, T)>,
    ) -> Result<T> {
        let lease = Lease::new(store_id(THREADS, thread)?, TTL);
        let (deadline, mut pause) = (Instant::now() + 2 * TTL, Duration::from_millis(1));
        while let Err(error) = self.store.acquire(&lease, Claim::IfFree).await {
            if !matches!(error, StoreError::Busy) || Instant::now() > deadline {
                return Err(error.into());
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(100));
        }
        let written = async {
            let (batch, result) = change(self.read(lease.thread(), ENTRY).await?)?;
            self.store.write(&lease, batch).await?;
            Ok(result)
        };
        let written = written.await;
        release(&*self.store, &lease).await;
        written
    }

    pub async fn find_thread(&self, thread: &ThreadName) -> Result<Option<ThreadEntry>> {
        self.read(&store_id(THREADS, thread)?, ENTRY).await
    }

    pub async fn thread(&self, thread: &ThreadName) -> Result<ThreadEntry> {
        self.find_thread(thread)
            .await?
            .ok_or_else(|| missing(thread))
    }

    /// The entries of those of the named threads that exist, or else of all threads.
    pub async fn threads(&self, names: Option<Vec<ThreadName>>) -> Result<Vec<ThreadEntry>> {
        let names = match names {
            Some(names) => names,
            None => self.names(THREADS).await?,
        };
        let reads = stream::iter(names).map(|name| async move { self.find_thread(&name).await });
        let entries: Vec<_> = reads.buffered(16).try_collect().await?;
        Ok(entries.into_iter().flatten().collect())
    }

    /// Stores what `change` makes of the thread's entry, which it gets if there is one.
    pub async fn put_thread(
        &self,
        thread: &ThreadName,
        change: impl FnOnce(Option<ThreadEntry>) -> Result<ThreadEntry>,
    ) -> Result<ThreadEntry> {
        self.write(thread, |entry| {
            let entry = change(entry)?;
            let put = vec![encode(ENTRY, &entry)?];
            Ok((
                Batch {
                    put,
                    delete: Vec::new(),
                },
                entry,
            ))
        })
        .await
    }

    pub async fn update_thread(
        &self,
        thread: &ThreadName,
        change: impl FnOnce(&mut ThreadEntry) -> Result<()>,
    ) -> Result<ThreadEntry> {
        self.put_thread(thread, |entry| {
            let mut entry = entry.ok_or_else(|| missing(thread))?;
            change(&mut entry)?;
            entry.updated_at = Timestamp::now();
            Ok(entry)
        })
        .await
    }

    async fn delete(&self, thread: &ThreadName, keys: RangeInclusive<Key>) -> Result<()> {
        let batch = Batch {
            delete: vec![keys],
            put: Vec::new(),
        };
        self.write(thread, |_| Ok((batch, ()))).await
    }

    pub async fn delete_thread(&self, thread: &ThreadName) -> Result<()> {
        self.delete(thread, Key::MIN..=Key::MAX).await
    }

    pub async fn delete_run(&self, run: &RunEntry) -> Result<()> {
        self.delete(&run.thread, run_key(run.id)..=run_key(run.id))
            .await
    }

    pub async fn put_ended_run(&self, run: &RunEntry) -> Result<()> {
        self.write(&run.thread, |entry| {
            let mut entry = entry.ok_or_else(|| missing(&run.thread))?;
            entry.updated_at = run.updated_at;
            let put = vec![encode(ENTRY, &entry)?, encode(run_key(run.id), run)?];
            Ok((
                Batch {
                    put,
                    delete: Vec::new(),
                },
                (),
            ))
        })
        .await
    }

    pub async fn job(&self, thread: &ThreadName) -> Result<Option<Job>> {
        self.read(&store_id(JOBS, thread)?, ENTRY).await
    }

    pub async fn threads_with_jobs(&self) -> Result<Vec<ThreadName>> {
        self.names(JOBS).await
    }

    pub async fn ended_run(&self, thread: &ThreadName, id: Uuid) -> Result<Option<RunEntry>> {
        self.read(&store_id(THREADS, thread)?, run_key(id)).await
    }

    pub async fn run(&self, thread: &ThreadName, id: Uuid) -> Result<RunEntry> {
        // An ended run is recorded before its job is cleared, so reads in this order cannot miss it.
        let current = self.job(thread).await?.map(|job| job.run);
        let ended = self.ended_run(thread, id).await?;
        (current.into_iter().chain(ended).find(|run| run.id == id)).ok_or_else(|| {
            Problem::not_found(format_args!("run {id} in the thread {:?}", thread.as_str()))
        })
    }

    /// The thread's latest runs, newest first.
    pub async fn runs(&self, thread: &ThreadName, limit: usize) -> Result<Vec<RunEntry>> {
        let current = self.job(thread).await?.map(|job| Ok(job.run));
        let ended = self
            .store
            .read(&store_id(THREADS, thread)?, RUNS, limit)
            .await?;
        let mut runs: Vec<RunEntry> = current
            .into_iter()
            .chain(ended.iter().map(decode))
            .collect::<Result<_>>()?;
        runs.dedup_by_key(|run| run.id);
        Ok(runs)
    }

    /// Locks the thread if no live process has it, whether or not it has a job.
    pub async fn lock(&self, thread: &ThreadName) -> Result<ThreadLock> {
        let lease = Lease::new(store_id(JOBS, thread)?, TTL);
        self.store.acquire(&lease, Claim::IfFree).await?;
        Ok(ThreadLock {
            store: self.store.clone(),
            lease,
        })
    }

    /// Does `work` with a thread that has no run, and fails if it has one.
    pub async fn while_idle<T>(
        &self,
        thread: &ThreadName,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let lock = self.lock(thread).await?;
        let result = lock.keep_during(async {
            self.ensure_idle(thread).await?;
            work.await
        });
        let result = result.await;
        lock.release().await;
        result
    }

    pub async fn ensure_idle(&self, thread: &ThreadName) -> Result<()> {
        self.job(thread)
            .await?
            .map_or(Ok(()), |_| Err(Problem::busy()))
    }
}
