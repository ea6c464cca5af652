//! When the write-ahead log is copied into the database, which SQLite calls a checkpoint.
//!
//! Older versions of SQLite have the [WAL-reset bug](https://sqlite.org/wal.html#walresetbug): if one
//! connection starts the log afresh just as another begins a checkpoint, a later checkpoint skips
//! committed pages. Only a writer can start the log afresh. So on those versions the store turns
//! SQLite's automatic checkpoints off, and makes its own while it holds the write lock.

use std::path::{Path, PathBuf};

use graph_runtime::store::StoreError;
use rusqlite::Connection;

use crate::{error::OrStoreError, schema};

/// The fix is in 3.51.3, and was ported back to 3.44.6 and 3.50.7.
fn has_reset_bug(version: i32) -> bool {
    !matches!(version, 3_044_006..3_045_000 | 3_050_007..3_051_000 | 3_051_003..)
}

pub(crate) enum Checkpoints {
    Automatic,
    UnderWriteLock {
        /// The connection that holds the write lock cannot make a checkpoint itself.
        second: Connection,
        log: PathBuf,
        limit_bytes: u64,
    },
}

impl Checkpoints {
    /// `db` is the connection that writes to the file at `path`.
    pub fn new(db: &Connection, path: &Path, sqlite_version: i32) -> Result<Self, StoreError> {
        if !has_reset_bug(sqlite_version) {
            return Ok(Self::Automatic);
        }
        db.pragma_update(None, "wal_autocheckpoint", 0)
            .or_store_error()?;
        let second = schema::connect(path)?;
        second
            .pragma_update(None, "fullfsync", true)
            .or_store_error()?;
        // SQLite follows links, and keeps the log beside the real file.
        let real = path.canonicalize();
        let mut log =
            (real.map_err(|error| StoreError::Unavailable(error.into()))?).into_os_string();
        log.push("-wal");
        Ok(Self::UnderWriteLock {
            second,
            log: log.into(),
            limit_bytes: 0,
        })
    }

    /// Keeps the log to a fraction of the database. A longer log needs fewer checkpoints, but
    /// SQLite's fixed 4 MB would dwarf a small file.
    pub fn resize(&mut self, db: &Connection) -> rusqlite::Result<()> {
        let read = |name| db.pragma_query_value(None, name, |row| row.get::<_, u32>(0));
        let pages = (read("page_count")? / 8)
            .next_power_of_two()
            .clamp(128, 4096);
        let Self::UnderWriteLock { limit_bytes, .. } = self else {
            return db.pragma_update(None, "wal_autocheckpoint", pages);
        };
        // SQLite cuts the file to this size when the log starts afresh, so a longer file is a full log.
        let bytes = pages * read("page_size")?;
        *limit_bytes = bytes.into();
        db.pragma_update(None, "journal_size_limit", bytes)
    }

    /// Makes a checkpoint if one is due. Call it between transactions.
    pub fn make_if_due(&self, db: &Connection) -> rusqlite::Result<()> {
        let Self::UnderWriteLock {
            second,
            log,
            limit_bytes,
        } = self
        else {
            return Ok(());
        };
        if !log.metadata().is_ok_and(|log| log.len() > *limit_bytes) {
            return Ok(());
        }
        db.execute_batch("BEGIN IMMEDIATE")?;
        let made = second.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
        db.execute_batch("ROLLBACK").and(made)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_versions_are_those_of_the_advisory() {
        let affected = [
            3_044_005, 3_045_000, 3_046_000, 3_050_006, 3_051_000, 3_051_002,
        ];
        assert!(affected.into_iter().all(has_reset_bug));
        let fixed = [3_044_006, 3_050_007, 3_051_003, 3_053_000];
        assert!(!fixed.into_iter().any(has_reset_bug));
    }

    #[test]
    fn an_affected_version_makes_checkpoints_only_under_the_write_lock() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("threads.db");
        let db = schema::prepare(&path).unwrap();
        let mut checkpoints = Checkpoints::new(&db, &path, 3_051_002).unwrap();
        checkpoints.resize(&db).unwrap();
        let size = |name| folder.path().join(name).metadata().unwrap().len();
        let write = |n: u32, bytes: u32| {
            let insert = "INSERT INTO records VALUES (1, ?, 0, zeroblob(?))";
            db.execute(insert, [n, bytes]).unwrap();
        };

        // SQLite's own checkpoint would have followed a commit of this size.
        write(0, 5 << 20);
        assert!(size("threads.db") < 1 << 20);

        let other = Connection::open(&path).unwrap();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        db.busy_timeout(std::time::Duration::ZERO).unwrap();
        assert!(checkpoints.make_if_due(&db).is_err());
        assert!(size("threads.db") < 1 << 20);

        other.execute_batch("ROLLBACK").unwrap();
        checkpoints.make_if_due(&db).unwrap();
        assert!(size("threads.db") > 5 << 20);
        for n in 1..100 {
            write(n, 50_000);
            assert!(size("threads.db-wal") < 1 << 20);
            checkpoints.make_if_due(&db).unwrap();
        }
    }
}
