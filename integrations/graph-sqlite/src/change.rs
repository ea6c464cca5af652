//! The statements behind each call that changes the file.

use graph_runtime::store::{Batch, Claim, Lease, StoreError};
use rusqlite::{Connection, OptionalExtension, Result};

use crate::{int, now};

#[derive(Debug)]
pub(crate) enum Change {
    Acquire(Claim),
    Renew,
    Release,
    Write(Batch),
}

/// Whether the lease allowed a change. One that is refused has touched nothing.
pub(crate) type Verdict = std::result::Result<(), StoreError>;

impl Change {
    /// Makes the change within the caller's transaction.
    pub(crate) fn apply(&self, db: &Connection, lease: &Lease) -> Result<Verdict> {
        if let Self::Acquire(claim) = self {
            return acquire(db, lease, *claim);
        }
        match (self, held_thread(db, lease)?) {
            (Self::Release, None) => {}
            (_, None) => return Ok(Err(StoreError::LeaseLost)),
            (Self::Release, Some(thread)) => release(db, thread)?,
            (Self::Write(batch), Some(thread)) => write(db, thread, batch)?,
            (Self::Renew | Self::Acquire(_), Some(_)) => return acquire(db, lease, Claim::IfFree),
        }
        Ok(Ok(()))
    }
}

/// The thread's number, if the lease is still its lease.
fn held_thread(db: &Connection, lease: &Lease) -> Result<Option<i64>> {
    db.prepare_cached("SELECT id FROM threads WHERE name = ? AND owner = ?")?
        .query_row((lease.thread().as_str(), lease.owner()), |row| row.get(0))
        .optional()
}

fn acquire(db: &Connection, lease: &Lease, claim: Claim) -> Result<Verdict> {
    let mut upsert = db.prepare_cached(
        "INSERT INTO threads (name, owner, expires) VALUES (?1, ?2, ?3 + ?4)
         ON CONFLICT (name) DO UPDATE SET owner = excluded.owner, expires = excluded.expires
         WHERE ?5 OR owner = ?2 OR expires <= ?3",
    )?;
    let (name, ttl) = (lease.thread().as_str(), int(lease.ttl().as_millis()));
    let changed = upsert.execute((name, lease.owner(), now(), ttl, claim == Claim::TakeOver))?;
    Ok((changed == 1).then_some(()).ok_or(StoreError::Busy))
}

fn release(db: &Connection, thread: i64) -> Result<()> {
    db.prepare_cached("UPDATE threads SET owner = NULL, expires = 0 WHERE id = ?")?
        .execute([thread])?;
    db.prepare_cached(
        "DELETE FROM threads WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM records WHERE thread = ?1)",
    )?
    .execute([thread])?;
    Ok(())
}

fn write(db: &Connection, thread: i64, batch: &Batch) -> Result<()> {
    for keys in &batch.delete {
        let (low, high) = (keys.start(), keys.end());
        let [a, b, c, d] = [low.checkpoint, low.entry, high.checkpoint, high.entry].map(int);
        db.prepare_cached(
            "DELETE FROM records WHERE thread = ? AND (checkpoint, entry) BETWEEN (?, ?) AND (?, ?)",
        )?
        .execute([thread, a, b, c, d])?;
    }
    let mut insert = db.prepare_cached("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)")?;
    for record in &batch.put {
        let (checkpoint, entry) = (int(record.key.checkpoint), int(record.key.entry));
        insert.execute((thread, checkpoint, entry, &record.bytes))?;
    }
    Ok(())
}
