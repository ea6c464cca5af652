//! What graph-memory needs to keep its tables in a store's file. It is not part of the API, and
//! graph-memory is pinned to match it.

use std::path::Path;

use graph_runtime::store::StoreError;
pub use rusqlite;
use rusqlite::{Connection, TransactionBehavior};

use crate::{
    error::OrStoreError, reader::Reader, schema, wal::Checkpoints, worker::Worker, writer,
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
