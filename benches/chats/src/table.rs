//! The database of the hand-written programs: a row for each message, and a lease for each thread.

use std::{
    path::Path,
    sync::{Arc, Mutex},
};

use harness::Result;
use rusqlite::Connection;
use serde::{Serialize, de::DeserializeOwned};

pub struct Table(Connection);

impl Table {
    pub fn open(path: &Path) -> Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch(
            "PRAGMA journal_mode = WAL;
             PRAGMA synchronous = FULL;
             CREATE TABLE IF NOT EXISTS messages (thread TEXT NOT NULL, message TEXT NOT NULL);
             CREATE INDEX IF NOT EXISTS by_thread ON messages (thread);
             CREATE TABLE IF NOT EXISTS threads (thread TEXT PRIMARY KEY, status TEXT NOT NULL)",
        )?;
        Ok(Self(database))
    }

    /// Runs `work` without syncing its commits.
    pub fn unsynced(&self, work: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        self.0.pragma_update(None, "synchronous", "NORMAL")?;
        work(self)?;
        Ok(self.0.pragma_update(None, "synchronous", "FULL")?)
    }

    pub fn set_status(&self, thread: &str, status: &str) -> Result<()> {
        let sql = "INSERT INTO threads VALUES (?1, ?2) ON CONFLICT DO UPDATE SET status = ?2";
        self.0.prepare_cached(sql)?.execute([thread, status])?;
        Ok(())
    }

    /// Takes or releases a lease, which needs a commit but no sync.
    pub fn lease(&self, thread: &str, is_held: bool) -> Result<()> {
        self.unsynced(|table| table.set_status(thread, if is_held { "busy" } else { "idle" }))
    }

    pub fn add(&self, thread: &str, message: &impl Serialize) -> Result<()> {
        let mut insert = self
            .0
            .prepare_cached("INSERT INTO messages VALUES (?, ?)")?;
        insert.execute([thread, &serde_json::to_string(message)?])?;
        Ok(())
    }

    pub fn messages<T: DeserializeOwned>(&self, thread: &str) -> Result<Vec<T>> {
        let sql = "SELECT message FROM messages WHERE thread = ? ORDER BY rowid";
        let mut select = self.0.prepare_cached(sql)?;
        let (mut rows, mut messages) = (select.query([thread])?, Vec::new());
        while let Some(row) = rows.next()? {
            messages.push(serde_json::from_str(row.get_ref(0)?.as_str()?)?);
        }
        Ok(messages)
    }
}

/// A table whose calls run on tokio's blocking threads.
#[derive(Clone)]
pub struct SharedTable(Arc<Mutex<Table>>);

impl SharedTable {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(Arc::new(Table::open(path)?.into())))
    }

    pub async fn with<T: Send + 'static>(
        &self,
        thread: &str,
        work: impl FnOnce(&Table, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (table, thread) = (self.0.clone(), thread.to_owned());
        tokio::task::spawn_blocking(move || work(&*table.lock().map_err(|_| "poisoned")?, &thread))
            .await?
    }
}
