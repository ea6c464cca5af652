//! What graph-memory and graph-server need to keep their tables in a store's file. It is not part of the
//! API, and they are pinned to match it.

use std::{path::Path, sync::mpsc};

use graph_runtime::store::StoreError;
pub use rusqlite;
use rusqlite::{Connection, TransactionBehavior};

use crate::{
    SqliteStore, error::OrStoreError, reader::Reader, schema, wal::Checkpoints, worker::Worker,
    writer,
};

type Job = Box<dyn FnOnce(&mut Connection) + Send>;

/// A store's file, with a thread that writes and one that reads.
pub struct Database {
    reader: Reader,
    writer: Worker<Job>,
}

impl Database {
    /// Opens the file as a store does, so that a store can open it too.
    pub async fn open(path: &Path) -> Result<Self, StoreError> {
        let path = schema::file_path(path)?;
        let file = path.clone();
        let writer = Worker::start("sqlite-writer", move || writer::connect(&file), serve).await?;
        let reader = Reader::start(path).await?;
        Ok(Self { reader, writer })
    }

    /// Runs a query, which waits for no commit.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.reader.query(query).await
    }

    /// Makes a change in a transaction of its own, and syncs it.
    pub async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let commit = |db: &mut Connection| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = change(&transaction)?;
            transaction.commit().map(|()| result)
        };
        self.writer
            .ask(|reply| Box::new(|db| _ = reply.send(commit(db).or_store_error())))
            .await
    }
}

fn serve((db, checkpoints): &mut (Connection, Checkpoints), jobs: Vec<Job>) {
    // A checkpoint that fails loses nothing, and is tried again later.
    _ = checkpoints.resize(db);
    for job in jobs {
        job(db);
        _ = checkpoints.make_if_due(db);
    }
}

/// Runs a query on the store's own reader.
pub async fn read<T: Send + 'static>(
    store: &SqliteStore,
    query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, StoreError> {
    store.reader.query(query).await
}

/// Makes a change in the store's next commit. It is made again if another change fails that commit.
pub async fn write<T: Default + Send + 'static>(
    store: &SqliteStore,
    change: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, StoreError> {
    let (sender, results) = mpsc::channel();
    store
        .writer
        .run(Box::new(move |db| {
            change(db).map(|result| _ = sender.send(result))
        }))
        .await?;
    Ok(results.try_iter().last().unwrap_or_default())
}
