//! The server's own data: which threads, runs and assistants there are, and whose.
//!
//! This module reads and changes single entries. `threads`, `runs` and the others build on that, and `rows`
//! is what it needs of the records of a store, or of the tables of a database.

mod assistants;
mod entries;
mod events;
mod format;
mod in_store;
mod lock;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod moving;
mod parts;
mod rows;
mod runs;
mod signals;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod tables;
mod threads;
mod timers;

use std::{ops::RangeInclusive, sync::Arc};

use futures_util::{StreamExt, TryFutureExt, future::BoxFuture, stream::BoxStream};
use graph_runtime::store::{Key, Store};
use tokio::sync::OnceCell;
use uuid::Uuid;

use crate::problem::Result;
pub(crate) use entries::{
    Alarm, AssistantEntry, AssistantVersion, Cancel, CronEntry, Firing, Job, RunEntry, RunStatus,
    ThreadEntry, ThreadStatus,
};
pub(crate) use events::EventBatch;
use format::{Entry, decode, encode};
use in_store::InStore;
pub(crate) use lock::Lock;
pub(crate) use parts::{Metadata, ThreadKey, ThreadName, Timestamp};
use rows::{Change, MEMBERS, Rows};
pub(crate) use rows::{Query, Sort};
pub(crate) use runs::QueueName;
use signals::Signals;
pub(crate) use signals::Topic;

/// The key of a run. Keys sort by age, since a version 7 id begins with its time. A key has two bits
/// fewer than an id, but those two never vary.
fn run_key(id: Uuid) -> Key {
    let (high, low) = id.as_u64_pair();
    Key::new(high & Key::MAX.checkpoint, low & Key::MAX.entry).max(*MEMBERS.start())
}

/// Where a catalog is kept.
pub(crate) enum Home {
    Store,
    #[cfg(feature = "sqlite")]
    Sqlite(graph_sqlite::SqliteStore),
    #[cfg(feature = "postgres")]
    Postgres(graph_postgres::PostgresStore),
}

type FindStatus =
    Box<dyn Fn(ThreadEntry) -> BoxFuture<'static, Result<Option<ThreadStatus>>> + Send + Sync>;

pub(crate) struct Catalog {
    /// The store of the graphs' threads, which also has the locks.
    pub store: Arc<dyn Store>,
    pub signals: Arc<Signals>,
    rows: Box<dyn Rows>,
    status_of: FindStatus,
    migrated: OnceCell<()>,
}

impl Catalog {
    /// `status_of` is for the threads that a migration brings in.
    pub fn new(store: Arc<dyn Store>, home: Home, status_of: FindStatus) -> Self {
        let signals = Arc::new(Signals::new());
        #[cfg(any(feature = "postgres", feature = "sqlite"))]
        let tables = |db| {
            Box::new(tables::Tables {
                db,
                store: store.clone(),
                signals: signals.clone(),
            })
        };
        let rows: Box<dyn Rows> = match home {
            Home::Store => Box::new(InStore(store.clone())),
            #[cfg(feature = "sqlite")]
            Home::Sqlite(store) => tables(Box::new(store)),
            #[cfg(feature = "postgres")]
            Home::Postgres(store) => tables(Box::new(tables::postgres::Postgres::beside(&store))),
        };
        Self {
            store,
            signals,
            rows,
            status_of,
            migrated: OnceCell::new(),
        }
    }

    /// Whether a search can go by status, and any process can stream or cancel any run.
    pub fn is_database(&self) -> bool {
        self.rows.is_database()
    }

    /// Whether it has been migrated, and answers.
    pub async fn probe(&self) -> Result<bool> {
        Ok(self.migrated.initialized()
            && self
                .get::<ThreadEntry>("graph-server/probe", rows::ONLY)
                .await?
                .is_none())
    }

    /// Migrating on first use lets a server start while its store is down.
    async fn rows(&self) -> Result<&dyn Rows> {
        self.migrated
            .get_or_try_init(|| self.rows.migrate(&*self.status_of))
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
