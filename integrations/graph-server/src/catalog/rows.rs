//! What the catalog needs of the place where it is kept.
//!
//! A row is named by its table, its group and its key. The tables that are searched have one row in a group.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use futures_util::{TryStreamExt, future::BoxFuture, stream::BoxStream};
use graph_runtime::store::Key;

use super::{
    entries::{ThreadEntry, ThreadStatus},
    format::{Columns, Table},
};
use crate::{identity::Owner, problem::Result};

/// The key of a row that is alone in its group.
pub(super) const ONLY: Key = Key::MIN;
/// The keys of all other rows.
pub(super) const MEMBERS: RangeInclusive<Key> = Key::new(0, 1)..=Key::MAX;

pub(crate) enum Change {
    Keep,
    Put(Vec<u8>, Columns),
    Delete,
}

/// Decides what becomes of a row. It may be asked again, if another writer comes between.
pub(crate) type Decide<'a> = &'a mut (dyn FnMut(Option<&[u8]>) -> Result<Change> + Send);

/// Reads a thread to find its status, if this server can.
pub(crate) type StatusOf<'a> =
    &'a (dyn Fn(ThreadEntry) -> BoxFuture<'static, Result<Option<ThreadStatus>>> + Send + Sync);

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Sort {
    Id,
    #[default]
    Created,
    Updated,
}

/// A search among one owner's entries.
#[derive(Clone)]
pub(crate) struct Query {
    pub owner: Owner,
    /// The graphs that an entry may have. The empty name stands for none.
    pub graphs: Vec<String>,
    /// Only [a database](Rows::is_database) looks at this.
    #[cfg_attr(not(any(feature = "postgres", feature = "sqlite")), expect(dead_code))]
    pub status: Option<ThreadStatus>,
    pub created: RangeInclusive<i64>,
    pub updated: RangeInclusive<i64>,
    pub sort: Sort,
    pub ascending: bool,
    /// How many entries the caller expects to read.
    pub expected: usize,
}

impl Query {
    pub fn new(owner: Owner, graphs: Vec<String>) -> Self {
        Self {
            owner,
            graphs,
            status: None,
            created: 0..=i64::MAX,
            updated: 0..=i64::MAX,
            sort: Sort::Created,
            ascending: false,
            expected: 100,
        }
    }

    /// Whether all but the status matches.
    pub(super) fn admits(&self, row: &Columns) -> bool {
        row.owner == self.owner.as_str()
            && self.graphs.contains(&row.graph)
            && self.created.contains(&row.created)
            && self.updated.contains(&row.updated)
    }

    /// The first thing that rows are sorted by. The second is their group.
    pub(super) fn rank(&self, row: &Columns) -> i64 {
        match self.sort {
            Sort::Id => 0,
            Sort::Created => row.created,
            Sort::Updated => row.updated,
        }
    }
}

#[async_trait]
pub(crate) trait Rows: Send + Sync {
    /// Brings the rows up to the present format. It is called before anything else, until it succeeds.
    async fn migrate(&self, status_of: StatusOf<'_>) -> Result<()>;

    /// The last `limit` rows of a group within `keys`, highest key first.
    async fn read(
        &self,
        table: Table,
        group: &str,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Vec<u8>>>;

    /// Reads a row and changes it, as one act.
    async fn change(&self, table: Table, group: &str, key: Key, decide: Decide<'_>) -> Result<()>;

    /// Writes one of a group's [`MEMBERS`], whatever was there.
    async fn put(
        &self,
        table: Table,
        group: &str,
        key: Key,
        bytes: Vec<u8>,
        columns: Columns,
    ) -> Result<()>;

    async fn delete(&self, table: Table, group: &str, members: RangeInclusive<Key>) -> Result<()>;

    /// The groups with a row that is due by `now`, and perhaps others.
    async fn due(&self, table: Table, now: i64) -> Result<Vec<String>>;

    /// The rows that match, in order. They are read as they are wanted.
    fn find(&self, table: Table, query: Query) -> BoxStream<'_, Result<Vec<u8>>>;

    async fn count(&self, table: Table, query: Query) -> Result<usize> {
        self.find(table, query)
            .try_fold(0, async |count, _| Ok(count + 1))
            .await
    }

    /// Whether these are a database's tables, which have every thread's status and the events of runs.
    fn is_database(&self) -> bool;
}
