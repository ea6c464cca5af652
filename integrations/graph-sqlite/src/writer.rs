//! Commits. The changes that arrive during one commit share the next, and so share its sync.

use std::path::{Path, PathBuf};

use graph_runtime::store::{Durability, Lease, StoreError};
use rusqlite::Connection;

use crate::{
    change::{Change, Verdict},
    error::{OrStoreError, classify},
    schema,
    wal::Checkpoints,
    worker::{Reply, Worker},
};

#[derive(Clone, Debug)]
pub(crate) struct Writer(Worker<Job>);

#[derive(Debug)]
struct Job {
    work: Work,
    reply: Reply<()>,
}

/// A change to another crate's tables. It is made again if the commit that it shared fails.
pub(crate) type Statement = Box<dyn Fn(&Connection) -> rusqlite::Result<()> + Send>;

enum Work {
    Thread(Lease, Change),
    Other(Statement),
}

impl std::fmt::Debug for Work {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Work")
    }
}

impl Writer {
    pub(crate) async fn start(path: PathBuf, durability: Durability) -> Result<Self, StoreError> {
        let open = move || Committer::open(&path, durability);
        let worker = Worker::start("sqlite-writer", open, Committer::serve);
        worker.await.map(Self)
    }

    pub(crate) async fn apply(&self, lease: &Lease, change: Change) -> Result<(), StoreError> {
        let work = Work::Thread(lease.clone(), change);
        self.0.ask(|reply| Job { work, reply }).await
    }

    pub(crate) async fn run(&self, statement: Statement) -> Result<(), StoreError> {
        let work = Work::Other(statement);
        self.0.ask(|reply| Job { work, reply }).await
    }

    pub(crate) async fn close(&self) {
        self.0.close().await;
    }
}

/// Opens a connection that writes and syncs each commit, with the checkpoints that it must make.
pub(crate) fn connect(path: &Path) -> Result<(Connection, Checkpoints), StoreError> {
    let db = schema::prepare(path)?;
    // Without `fullfsync`, a sync on macOS stops at the drive's cache.
    db.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 33554432",
    )
    .or_store_error()?;
    let checkpoints = Checkpoints::new(&db, path, rusqlite::version_number())?;
    Ok((db, checkpoints))
}

struct Committer {
    db: Connection,
    checkpoints: Checkpoints,
    durability: Durability,
    /// Whether the connection is set to sync each commit.
    syncing: bool,
    /// Counts down to the next [`Checkpoints::resize`].
    jobs_until_sizing: usize,
}

impl Committer {
    fn open(path: &Path, durability: Durability) -> Result<Self, StoreError> {
        let (db, checkpoints) = connect(path)?;
        Ok(Self {
            checkpoints,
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
        // As with SQLite's own checkpoints, one that fails loses nothing and is tried again later.
        _ = self.checkpoints.make_if_due(&self.db);
    }

    fn begin(&mut self, jobs: &[Job]) -> rusqlite::Result<()> {
        if self.jobs_until_sizing == 0 {
            self.checkpoints.resize(&self.db)?;
            self.jobs_until_sizing = 256;
        }
        self.jobs_until_sizing = self.jobs_until_sizing.saturating_sub(jobs.len());

        // Leases need no sync: whatever loses an unsynced commit also ends every owner's process.
        let has_records =
            |job: &Job| matches!(job.work, Work::Thread(_, Change::Write(_)) | Work::Other(_));
        let sync = self.durability != Durability::Relaxed && jobs.iter().any(has_records);
        if sync != self.syncing {
            let level = if sync { "FULL" } else { "NORMAL" };
            self.db.pragma_update(None, "synchronous", level)?;
            self.syncing = sync;
        }
        self.execute("BEGIN IMMEDIATE")
    }

    fn commit(&self, jobs: &[Job]) -> rusqlite::Result<Vec<Verdict>> {
        let verdicts = jobs.iter().map(|job| match &job.work {
            Work::Thread(lease, change) => change.apply(&self.db, lease),
            Work::Other(statement) => statement(&self.db).map(Ok),
        });
        let committed = verdicts
            .collect::<rusqlite::Result<_>>()
            .and_then(|verdicts| self.execute("COMMIT").map(|()| verdicts));
        if !self.db.is_autocommit() {
            _ = self.execute("ROLLBACK");
        }
        committed
    }

    fn execute(&self, sql: &str) -> rusqlite::Result<()> {
        self.db.prepare_cached(sql)?.execute([]).map(drop)
    }
}
