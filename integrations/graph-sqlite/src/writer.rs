//! Commits. The changes that arrive during one commit share the next, and so share its sync.

use std::path::{Path, PathBuf};

use graph_runtime::store::{Durability, Lease, StoreError};
use rusqlite::Connection;

use crate::{
    change::{Change, Verdict},
    error::{OrStoreError, classify},
    schema,
    worker::{Reply, Worker},
};

#[derive(Clone, Debug)]
pub(crate) struct Writer(Worker<Job>);

#[derive(Debug)]
struct Job {
    lease: Lease,
    change: Change,
    reply: Reply<()>,
}

impl Writer {
    pub(crate) async fn start(path: PathBuf, durability: Durability) -> Result<Self, StoreError> {
        let open = move || Committer::open(&path, durability);
        let worker = Worker::start("sqlite-writer", open, Committer::serve);
        worker.await.map(Self)
    }

    pub(crate) async fn apply(&self, lease: &Lease, change: Change) -> Result<(), StoreError> {
        let job = |reply| Job {
            lease: lease.clone(),
            change,
            reply,
        };
        self.0.ask(job).await
    }

    pub(crate) async fn close(&self) {
        self.0.close().await;
    }
}

struct Committer {
    db: Connection,
    durability: Durability,
    /// Whether the connection is set to sync each commit.
    syncing: bool,
    /// Counts down to the next [`Committer::size_log`].
    jobs_until_sizing: usize,
}

impl Committer {
    fn open(path: &Path, durability: Durability) -> Result<Self, StoreError> {
        let db = schema::prepare(path)?;
        // Without `fullfsync`, a sync on macOS stops at the drive's cache.
        db.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 33554432",
        )
        .or_store_error()?;
        Ok(Self {
            db,
            durability,
            syncing: true,
            jobs_until_sizing: 0,
        })
    }

    fn serve(&mut self, jobs: Vec<Job>) {
        if let Err(error) = self.begin(&jobs) {
            for job in jobs {
                _ = job.reply.send(Err(classify(&error)));
            }
            return;
        }
        let verdicts = match self.commit(&jobs) {
            Ok(verdicts) => verdicts,
            Err(error) if jobs.len() == 1 => vec![Err(classify(&error))],
            // Any one of them may be to blame, so each gets a commit of its own.
            Err(_) => return jobs.into_iter().for_each(|job| self.serve(vec![job])),
        };
        for (job, verdict) in jobs.into_iter().zip(verdicts) {
            _ = job.reply.send(verdict);
        }
    }

    fn begin(&mut self, jobs: &[Job]) -> rusqlite::Result<()> {
        if self.jobs_until_sizing == 0 {
            self.size_log()?;
            self.jobs_until_sizing = 256;
        }
        self.jobs_until_sizing = self.jobs_until_sizing.saturating_sub(jobs.len());

        // Leases need no sync: whatever loses an unsynced commit also ends every owner's process.
        let has_records = |job: &Job| matches!(job.change, Change::Write(_));
        let sync = self.durability != Durability::Relaxed && jobs.iter().any(has_records);
        if sync != self.syncing {
            let level = if sync { "FULL" } else { "NORMAL" };
            self.db.pragma_update(None, "synchronous", level)?;
            self.syncing = sync;
        }
        self.execute("BEGIN IMMEDIATE")
    }

    fn commit(&self, jobs: &[Job]) -> rusqlite::Result<Vec<Verdict>> {
        let verdicts = jobs
            .iter()
            .map(|job| job.change.apply(&self.db, &job.lease));
        let committed = verdicts
            .collect::<rusqlite::Result<_>>()
            .and_then(|verdicts| self.execute("COMMIT").map(|()| verdicts));
        if !self.db.is_autocommit() {
            _ = self.execute("ROLLBACK");
        }
        committed
    }

    /// Keeps the write-ahead log to a fraction of the database. A longer log is folded in less
    /// often, but SQLite's fixed 4 MB would dwarf a small file.
    fn size_log(&self) -> rusqlite::Result<()> {
        let pages: u32 = (self.db).pragma_query_value(None, "page_count", |row| row.get(0))?;
        let limit = (pages / 8).next_power_of_two().clamp(128, 4096);
        self.db.pragma_update(None, "wal_autocheckpoint", limit)
    }

    fn execute(&self, sql: &str) -> rusqlite::Result<()> {
        self.db.prepare_cached(sql)?.execute([]).map(drop)
    }
}
