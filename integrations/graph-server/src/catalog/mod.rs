//! The server's own data: which threads, runs and assistants there are, and whose.
//!
//! This module reads and changes single entries. `threads`, `runs` and `assistants` build on that.

mod assistants;
mod entries;
mod format;
mod in_store;
mod lock;
mod parts;
mod rows;
mod runs;
mod threads;

use std::{ops::RangeInclusive, sync::Arc};

use futures_util::{StreamExt, TryFutureExt, stream::BoxStream};
use graph_runtime::store::{Key, Store};
use tokio::sync::OnceCell;
use uuid::Uuid;

use crate::problem::Result;
pub(crate) use entries::{
    AssistantEntry, AssistantVersion, Cancel, Job, RunEntry, RunStatus, ThreadEntry, ThreadStatus,
};
use format::{Entry, decode, encode};
use in_store::InStore;
pub(crate) use lock::ThreadLock;
pub(crate) use parts::{Metadata, ThreadKey, ThreadName, Timestamp};
use rows::{Change, MEMBERS, Rows};
pub(crate) use rows::{Query, Sort};
pub(crate) use runs::QueueName;

/// The key of a run. Keys sort by age, since a version 7 id begins with its time. A key has two bits
/// fewer than an id, but those two never vary.
fn run_key(id: Uuid) -> Key {
    let (high, low) = id.as_u64_pair();
    Key::new(high & Key::MAX.checkpoint, low & Key::MAX.entry).max(*MEMBERS.start())
}

pub(crate) struct Catalog {
    /// The store of the graphs' threads, which also has the locks.
    pub store: Arc<dyn Store>,
    rows: Box<dyn Rows>,
    migrated: OnceCell<()>,
}

impl Catalog {
    pub fn in_store(store: Arc<dyn Store>) -> Self {
        Self {
            rows: Box::new(InStore(store.clone())),
            store,
            migrated: OnceCell::new(),
        }
    }

    /// Migrating on first use lets a server start while its store is down.
    async fn rows(&self) -> Result<&dyn Rows> {
        self.migrated
            .get_or_try_init(|| self.rows.migrate())
            .await?;
        Ok(&*self.rows)
    }

    /// The last `limit` entries of a group within `keys`, highest key first.
    async fn read<T: Entry>(
        &self,
        group: &str,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<T>> {
        let rows = self
            .rows()
            .await?
            .read(T::TABLE, group, keys, limit.min(i32::MAX as usize))
            .await?;
        rows.iter().map(|bytes| decode(bytes)).collect()
    }

    async fn get<T: Entry>(&self, group: &str, key: Key) -> Result<Option<T>> {
        Ok(self.read(group, key..=key, 1).await?.pop())
    }

    /// Replaces an entry with what `change` makes of it, and returns that. `None` is no entry.
    async fn change<T: Entry>(
        &self,
        group: &str,
        key: Key,
        mut change: impl FnMut(Option<T>) -> Result<Option<T>> + Send,
    ) -> Result<Option<T>> {
        let mut changed = None;
        let mut decide = |old: Option<&[u8]>| {
            changed = change(old.map(decode).transpose()?)?;
            let Some(entry) = &changed else {
                return Ok(Change::Delete);
            };
            let bytes = encode(entry)?;
            Ok(if old == Some(&bytes) {
                Change::Keep
            } else {
                Change::Put(bytes, entry.columns())
            })
        };
        self.rows()
            .await?
            .change(T::TABLE, group, key, &mut decide)
            .await?;
        Ok(changed)
    }

    async fn put<T: Entry>(&self, group: &str, key: Key, entry: &T) -> Result<()> {
        self.rows()
            .await?
            .put(T::TABLE, group, key, encode(entry)?, entry.columns())
            .await
    }

    async fn remove<T: Entry>(&self, group: &str, key: Key) -> Result<()> {
        self.rows()
            .await?
            .change(T::TABLE, group, key, &mut |_| Ok(Change::Delete))
            .await
    }

    fn find<T: Entry>(&self, query: Query) -> BoxStream<'_, Result<T>> {
        let rows = self
            .rows()
            .map_ok(|rows| rows.find(T::TABLE, query))
            .try_flatten_stream();
        rows.map(|bytes| decode(&bytes?)).boxed()
    }
}
