//! Opening a file: whose it is, and bringing its tables up to date.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use graph_runtime::store::StoreError;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use crate::error::{OrStoreError, classify};

/// Marks the file's header as ours: "GrRt".
const APPLICATION_ID: i32 = 0x4772_5274;

/// The file's `user_version` counts how many of these it has had. Add to the end; never edit one.
///
/// `records` has a rowid because a table without one moves whatever exceeds a quarter of a page to
/// a page of its own, which would quadruple the size of a record of 1 KiB.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE threads (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        owner INTEGER,
        expires INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE records (
        thread INTEGER NOT NULL,
        checkpoint INTEGER NOT NULL,
        entry INTEGER NOT NULL,
        bytes BLOB NOT NULL,
        UNIQUE (thread, checkpoint, entry)
    ) STRICT;
"];

/// An absolute path, which SQLite cannot take for a URI or for a database private to a connection.
pub(crate) fn file_path(path: &Path) -> Result<PathBuf, StoreError> {
    if path == ":memory:" {
        let advice = "`:memory:` is not a file; use `MemoryStore` to keep threads in memory";
        return Err(StoreError::Other(advice.into()));
    }
    std::path::absolute(path).map_err(|error| StoreError::Other(error.into()))
}

pub(crate) fn connect(path: &Path) -> Result<Connection, StoreError> {
    #[allow(unused_mut, reason = "only the newer versions of rusqlite need it")]
    let mut db = Connection::open(path).or_store_error()?;
    db.busy_handler(Some(wait_for_lock)).or_store_error()?;
    // A server's catalog and a memory share these connections, and need more than the default of 16.
    db.set_prepared_statement_cache_capacity(64);
    Ok(db)
}

/// Waits half a minute in all. SQLite's own handler backs off, and so starves beside a busy writer.
fn wait_for_lock(attempts: i32) -> bool {
    std::thread::sleep(Duration::from_millis(1));
    attempts < 30_000
}

/// Connects to a file that is ours or new, and leaves it at the current version.
pub(crate) fn prepare(path: &Path) -> Result<Connection, StoreError> {
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    if path.metadata().is_ok_and(|file| file.len() == 1) {
        return Err(foreign(path));
    }
    let mut db = connect(path)?;
    let up_to_date = missing_migrations(&db, path)?.is_empty();
    use_write_ahead_log(&db)?;
    if !up_to_date {
        let behavior = TransactionBehavior::Immediate;
        let transaction = db.transaction_with_behavior(behavior).or_store_error()?;
        // Asked again under the lock, since another process may have been first.
        let steps = missing_migrations(&transaction, path)?.concat();
        let version = MIGRATIONS.len();
        let script = format!(
            "{steps} PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version};"
        );
        transaction.execute_batch(&script).or_store_error()?;
        transaction.commit().or_store_error()?;
    }
    Ok(db)
}

fn missing_migrations(db: &Connection, path: &Path) -> Result<&'static [&'static str], StoreError> {
    let header = db.query_row(
        "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
         FROM pragma_application_id, pragma_user_version",
        [],
        |row| <(i32, i32, bool)>::try_from(row),
    );
    match header.or_store_error() {
        Ok((0, 0, false)) => Ok(MIGRATIONS),
        Ok((APPLICATION_ID, version @ 1.., _)) => {
            MIGRATIONS.get(version as usize..).ok_or_else(|| {
                let (path, known) = (path.display(), MIGRATIONS.len());
                let text = format!(
                    "{path} has schema version {version}, and this graph-sqlite knows only up to \
                     {known}; upgrade it"
                );
                StoreError::Incompatible(text.into())
            })
        }
        Ok(_) | Err(StoreError::Incompatible(_)) => Err(foreign(path)),
        Err(error) => Err(error),
    }
}

fn foreign(path: &Path) -> StoreError {
    let text = format!("{} is not a graph-sqlite database", path.display());
    StoreError::Incompatible(text.into())
}

fn use_write_ahead_log(db: &Connection) -> Result<(), StoreError> {
    let mut attempts = 0;
    loop {
        match db.query_row("PRAGMA journal_mode = WAL", [], |row| {
            row.get::<_, String>(0)
        }) {
            Ok(mode) if mode == "wal" => return Ok(()),
            Ok(_) => {
                let text = "the file system does not support SQLite's write-ahead log";
                return Err(StoreError::Other(text.into()));
            }
            // When two processes make this change at once, SQLite fails one without waiting.
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && wait_for_lock(attempts) =>
            {
                attempts += 1;
            }
            Err(error) => return Err(classify(&error)),
        }
    }
}
