//! Data that is too large for a Temporal payload is kept in the store, and the payload holds its name.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, TryStreamExt, stream};
use graph_runtime::store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The most bytes that travel inside a payload.
const INLINE: usize = 32 << 10;
/// The most bytes that blobs add to one message, a small part of Temporal's limit of 2 MB.
pub(crate) const MESSAGE_BUDGET: usize = 256 << 10;
/// How many calls one caller has open at the store.
pub(crate) const STORE_CALLS: usize = 8;
const PAGE: usize = 1000;

/// Bytes, or where to find them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Blob {
    /// In Base64.
    Inline(String),
    /// The name of the thread in the store that holds the bytes.
    Stored(String),
}

impl Blob {
    /// About how many bytes it adds to a payload.
    pub fn weight(&self) -> usize {
        let (Self::Inline(text) | Self::Stored(text)) = self;
        text.len() + 32
    }
}

/// One run's part of the store.
///
/// A thread has one writer at a time, so each blob and each task's journal is a thread of its own.
/// Their names begin with the step that needs them, so that they sort by age.
#[derive(Clone)]
pub(crate) struct BlobStore {
    store: Arc<dyn Store>,
    prefix: String,
}

impl BlobStore {
    /// The part for all the runs that ever had this id.
    pub fn of_id(store: Arc<dyn Store>, namespace: &str, id: &str) -> Self {
        // The lengths make sure that one id's prefix is never the start of another's.
        let prefix = format!(
            "temporal/{}:{namespace}/{}:{id}/",
            namespace.len(),
            id.len()
        );
        Self { store, prefix }
    }

    /// The part that belongs to one of those runs.
    pub fn of_run(&self, nonce: u64) -> Self {
        Self {
            store: Arc::clone(&self.store),
            prefix: format!("{}{nonce:016x}/", self.prefix),
        }
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// The thread that keeps a task's questions, recorded effects and subgraphs.
    pub fn journal(&self, step: u64, task: usize) -> Result<ThreadId, StoreError> {
        self.thread(&name(step, task))
    }

    /// Keeps `bytes` until `step` is over. They travel inline if one message has room for `copies`
    /// blobs of their size.
    pub async fn put(&self, step: u64, bytes: Vec<u8>, copies: usize) -> Result<Blob, StoreError> {
        if bytes.len() <= INLINE.min(MESSAGE_BUDGET / copies.max(1)) {
            return Ok(Blob::Inline(BASE64_STANDARD.encode(bytes)));
        }
        self.put_in_store(step, bytes).await
    }

    /// Like [`put`](Self::put), but always in the store.
    pub async fn put_in_store(&self, step: u64, bytes: Vec<u8>) -> Result<Blob, StoreError> {
        // Each blob gets a new name, because a stalled attempt must not overwrite its successor's result.
        let name = name(step, Uuid::new_v4().simple());
        let key = Key::MIN;
        let batch = Batch {
            put: vec![Record { key, bytes }],
            ..Batch::default()
        };
        self.write(self.thread(&name)?, batch).await?;
        Ok(Blob::Stored(name))
    }

    pub async fn get(&self, blob: &Blob) -> Result<Vec<u8>, StoreError> {
        let thread = match blob {
            Blob::Stored(name) => self.thread(name)?,
            Blob::Inline(text) => {
                let bytes = BASE64_STANDARD.decode(text);
                return bytes.map_err(|cause| StoreError::Corrupt(cause.into()));
            }
        };
        let record = self
            .store
            .read(&thread, Key::MIN..=Key::MIN, 1)
            .await?
            .pop();
        record.map(|record| record.bytes).ok_or_else(|| {
            let cause = format!(
                "it has no thread {:?}; do all clients and workers use the same store?",
                thread.as_str()
            );
            StoreError::Incompatible(cause.into())
        })
    }

    /// Removes what only the steps before `step` needed, and tells whether anything of `step`
    /// itself is left.
    pub async fn sweep(&self, step: u64) -> Result<bool, StoreError> {
        let start = |step| format!("{}{}", self.prefix, name(step, ""));
        let (keep, next) = (start(step), start(step + 1));
        let oldest = self.remove_while(|thread| thread < keep.as_str()).await?;
        Ok(oldest.is_some_and(|thread| thread.as_str() < next.as_str()))
    }

    /// Removes everything.
    pub async fn clear(&self) -> Result<(), StoreError> {
        self.remove_while(|_| true).await.map(drop)
    }

    /// Removes threads in order, and returns the first that stays.
    async fn remove_while(
        &self,
        unwanted: impl Fn(&str) -> bool,
    ) -> Result<Option<ThreadId>, StoreError> {
        loop {
            let mut threads = self.store.list(&self.prefix, None, PAGE).await?;
            let last_page = threads.len() < PAGE;
            let kept = threads.split_off(threads.partition_point(|id| unwanted(id.as_str())));
            let everything = || Batch {
                delete: vec![Key::MIN..=Key::MAX],
                ..Batch::default()
            };
            stream::iter(threads)
                .map(Ok)
                .try_for_each_concurrent(STORE_CALLS, |thread| self.write(thread, everything()))
                .await?;
            if last_page || !kept.is_empty() {
                return Ok(kept.into_iter().next());
            }
        }
    }

    async fn write(&self, thread: ThreadId, batch: Batch) -> Result<(), StoreError> {
        let lease = Lease::new(thread, Duration::from_secs(60));
        self.store.acquire(&lease, Claim::TakeOver).await?;
        self.store.write(&lease, batch).await?;
        self.store.release(&lease).await
    }

    fn thread(&self, name: &str) -> Result<ThreadId, StoreError> {
        ThreadId::new(format!("{}{name}", self.prefix))
    }
}

fn name(step: u64, rest: impl std::fmt::Display) -> String {
    format!("{step:020}/{rest}")
}

#[cfg(test)]
mod tests {
    use graph_runtime::store::MemoryStore;

    use super::*;

    fn blobs(store: &MemoryStore, id: &str) -> BlobStore {
        BlobStore::of_id(Arc::new(store.clone()), "default", id)
    }

    #[tokio::test]
    async fn a_blob_is_stored_when_its_copies_would_crowd_a_message() {
        let blobs = blobs(&MemoryStore::new(), "a");
        for (len, copies, stored) in [(INLINE, 1, false), (INLINE + 1, 1, true), (2000, 200, true)]
        {
            let blob = blobs.put(0, vec![7; len], copies).await.unwrap();
            assert_eq!(matches!(blob, Blob::Stored(_)), stored, "{len} x {copies}");
            assert_eq!(blobs.get(&blob).await.unwrap(), vec![7; len]);
        }
    }

    #[tokio::test]
    async fn a_sweep_takes_only_earlier_steps() {
        let blobs = blobs(&MemoryStore::new(), "a");
        for _ in 0..=PAGE {
            blobs.put_in_store(9, vec![9]).await.unwrap();
        }
        let kept = blobs.put_in_store(11, vec![11]).await.unwrap();
        assert!(!blobs.sweep(10).await.unwrap());
        assert!(blobs.sweep(11).await.unwrap());
        assert_eq!(blobs.store.list("", None, 5).await.unwrap().len(), 1);
        assert_eq!(blobs.get(&kept).await.unwrap(), [11]);
    }

    #[tokio::test]
    async fn clearing_an_id_spares_the_ids_that_begin_with_it() {
        let store = MemoryStore::new();
        let (short, long) = (blobs(&store, "a"), blobs(&store, "a/b"));
        let gone = short.put_in_store(0, vec![1]).await.unwrap();
        let kept = long.put_in_store(0, vec![2]).await.unwrap();
        short.clear().await.unwrap();
        assert_eq!(long.get(&kept).await.unwrap(), [2]);
        let error = short.get(&gone).await.unwrap_err().to_string();
        assert!(error.contains("use the same store"), "{error}");
    }
}
