//! Copies a database that is in use, with SQLite's online backup.

use std::{
    io,
    path::{Path, PathBuf},
    thread,
};

use graph_runtime::store::StoreError;
use rusqlite::{
    Connection,
    backup::{Backup, StepResult},
};
use tokio::sync::oneshot;

use crate::{error::OrStoreError, schema};

/// Works on a thread and a connection of its own, so that the store's calls never wait for it.
pub(crate) async fn run(source: PathBuf, target: PathBuf) -> Result<(), StoreError> {
    let (reply, on_reply) = oneshot::channel();
    let work = move || _ = reply.send(write_file(&source, &target));
    let spawned = thread::Builder::new()
        .name("sqlite-backup".into())
        .spawn(work);
    spawned.map_err(|error| StoreError::Unavailable(error.into()))?;
    (on_reply.await).unwrap_or_else(|error| Err(StoreError::Other(error.into())))
}

/// The copy gets its name only once it is whole, so a crash cannot leave half a backup there.
fn write_file(source: &Path, target: &Path) -> Result<(), StoreError> {
    let failed = |cause: io::Error| {
        let text = format!("cannot back up to {}: {cause}", target.display());
        match cause.kind() {
            io::ErrorKind::StorageFull => StoreError::Full(text.into()),
            _ => StoreError::Other(text.into()),
        }
    };
    // SQLite would apply a log that an earlier database of that name left behind to the copy.
    for suffix in ["", "-wal", "-journal"] {
        let mut taken = target.as_os_str().to_owned();
        taken.push(suffix);
        if Path::new(&taken).exists() {
            let cause = format!("{} exists already", taken.display());
            return Err(failed(io::Error::other(cause)));
        }
    }
    // Connecting would create an empty database in place of one that has been moved away.
    if !source.exists() {
        let cause = format!("{} is no longer there", source.display());
        return Err(failed(io::Error::other(cause)));
    }
    let folder = target.parent().unwrap_or(target);
    let partial = tempfile::Builder::new()
        .prefix(".backup")
        .tempfile_in(folder);
    let partial = partial.map_err(failed)?;
    copy(&schema::connect(source)?, schema::connect(partial.path())?)?;
    partial.as_file().sync_all().map_err(failed)?;
    (partial.persist_noclobber(target)).map_err(|refusal| failed(refusal.error))?;
    #[cfg(unix)]
    (std::fs::File::open(folder).and_then(|folder| folder.sync_all())).map_err(failed)?;
    Ok(())
}

fn copy(source: &Connection, mut target: Connection) -> Result<(), StoreError> {
    // One step copies one snapshot. A backup in several steps would start again after every write.
    let step = Backup::new(source, &mut target).and_then(|backup| backup.step(-1));
    if step.or_store_error()? != StepResult::Done {
        return Err(StoreError::Unavailable("the database is locked".into()));
    }
    // The copy needs no log beside it, and none of the runs that hold leases is working on it.
    let finish = "PRAGMA journal_mode = DELETE; UPDATE threads SET owner = NULL, expires = 0";
    target.execute_batch(finish).or_store_error()
}
