//! Durable threads in a SQLite file, which the processes of one machine can share.
//!
//! ```
//! use graph_sqlite::SqliteStore;
//!
//! # #[tokio::main] async fn main() -> Result<(), graph_runtime::BoxError> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("threads.db");
//! let store = SqliteStore::open(path).await?;
//! # Ok(()) }
//! ```

mod backup;
mod change;
mod error;
mod reader;
mod schema;
mod wal;
mod worker;
mod writer;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use graph_runtime::{
    async_trait,
    store::{Batch, Claim, Durability, Key, Lease, Record, Store, StoreError, ThreadId},
};

use crate::{change::Change, reader::Reader, writer::Writer};

/// A [`Store`] in a SQLite file.
///
/// The work is done on two threads of the store's own, one that writes and one that reads. Clones
/// share them, and writes that arrive together share a commit, so open a file once and clone it.
#[derive(Clone, Debug)]
pub struct SqliteStore {
    path: PathBuf,
    reader: Reader,
    writer: Writer,
}

/// The settings of a [`SqliteStore`] that is yet to be opened.
#[derive(Clone, Debug)]
#[must_use]
pub struct SqliteBuilder {
    path: PathBuf,
    durability: Durability,
}

impl SqliteStore {
    /// Opens the file with the default settings.
    ///
    /// # Errors
    ///
    /// As for [`SqliteBuilder::open`].
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        Self::builder(path).open().await
    }

    /// The default settings for the file, to change before opening it.
    pub fn builder(path: impl AsRef<Path>) -> SqliteBuilder {
        SqliteBuilder {
            path: path.as_ref().to_owned(),
            durability: Durability::default(),
        }
    }

    /// Copies the database to a new file, while this and other processes go on using it.
    ///
    /// The copy is one file that shows one moment, and has every write that was acknowledged before
    /// the call. It has no leases, so its threads can be resumed as soon as it is opened. On Unix,
    /// only its owner may read it. Dropping the future does not stop the copying.
    ///
    /// ```
    /// # use graph_sqlite::SqliteStore;
    /// # #[tokio::main] async fn main() -> Result<(), graph_runtime::BoxError> {
    /// # let folder = tempfile::tempdir()?;
    /// # let folder = folder.path();
    /// let store = SqliteStore::open(folder.join("threads.db")).await?;
    /// store.backup(folder.join("monday.db")).await?;
    /// let restored = SqliteStore::open(folder.join("monday.db")).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`StoreError::Full`] if there is no room, and [`StoreError::Other`] if the file exists already
    /// or cannot be made. No partial copy is left, and an existing file is never changed.
    pub async fn backup(&self, path: impl AsRef<Path>) -> Result<(), StoreError> {
        backup::run(self.path.clone(), schema::file_path(path.as_ref())?).await
    }

    /// Finishes the work already asked for, and closes the file for every clone.
    ///
    /// Nothing is lost without this call, but recent steps may stay in the `-wal` file beside the
    /// database. Dropping the last clone does the same in the background.
    pub async fn close(&self) {
        self.reader.close().await;
        self.writer.close().await;
    }
}

impl SqliteBuilder {
    /// What a write survives. The default is [`Durability::Full`].
    pub fn durability(mut self, durability: Durability) -> Self {
        self.durability = durability;
        self
    }

    /// Opens the file, and creates it or brings its tables up to date if need be.
    ///
    /// # Errors
    ///
    /// [`StoreError::Incompatible`] if the file belongs to another program or to a newer version of
    /// this crate. It is then left as it is. [`StoreError::Unavailable`] if it cannot be opened.
    pub async fn open(self) -> Result<SqliteStore, StoreError> {
        let path = schema::file_path(&self.path)?;
        let writer = Writer::start(path.clone(), self.durability).await?;
        let reader = Reader::start(path.clone()).await?;
        Ok(SqliteStore {
            path,
            reader,
            writer,
        })
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError> {
        self.writer.apply(lease, Change::Acquire(claim)).await
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        self.writer.apply(lease, Change::Renew).await
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        self.writer.apply(lease, Change::Release).await
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        self.reader.is_leased(thread.clone()).await
    }

    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError> {
        self.writer.apply(lease, Change::Write(batch)).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        self.reader.read(thread.clone(), keys, limit).await
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        self.reader.list(prefix.into(), after.cloned(), limit).await
    }
}

/// A number as SQLite holds it. Only limits and the ends of ranges can be too large.
fn int(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Milliseconds on the clock that all the machine's processes share.
fn now() -> i64 {
    let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    int(since_epoch.as_millis())
}
