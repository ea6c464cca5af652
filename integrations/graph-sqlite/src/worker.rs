//! A thread that owns a connection, so that SQLite never blocks an async task.

use std::sync::mpsc;

use graph_runtime::store::StoreError;
use tokio::sync::oneshot;

/// Where a job's result goes. The caller may have stopped waiting.
pub(crate) type Reply<T> = oneshot::Sender<Result<T, StoreError>>;

/// The most jobs that are served together.
const MAX_GROUP: usize = 1024;

/// A handle to the thread, which ends at [`close`](Self::close) or when the last handle is dropped.
#[derive(Debug)]
pub(crate) struct Worker<Job>(mpsc::Sender<Message<Job>>);

enum Message<Job> {
    Job(Job),
    Close(oneshot::Sender<()>),
}

impl<Job> Clone for Worker<Job> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Job: Send + 'static> Worker<Job> {
    /// Starts a thread that calls `open`, and then `serve` with whichever jobs are waiting.
    pub(crate) async fn start<Db: 'static>(
        name: &str,
        open: impl FnOnce() -> Result<Db, StoreError> + Send + 'static,
        serve: fn(&mut Db, Vec<Job>),
    ) -> Result<Self, StoreError> {
        let (sender, inbox) = mpsc::channel();
        let (opened, on_open) = oneshot::channel();
        let work = move || match open() {
            Ok(db) => {
                _ = opened.send(Ok(Self(sender)));
                run(db, &inbox, serve);
            }
            Err(error) => _ = opened.send(Err(error)),
        };
        let spawned = std::thread::Builder::new().name(name.into()).spawn(work);
        spawned.map_err(|error| StoreError::Unavailable(error.into()))?;
        on_open.await.unwrap_or_else(|_| Err(closed()))
    }

    /// Queues a job, which is done whether or not this future is polled again.
    pub(crate) async fn ask<T>(&self, job: impl FnOnce(Reply<T>) -> Job) -> Result<T, StoreError> {
        let (reply, on_reply) = oneshot::channel();
        _ = self.0.send(Message::Job(job(reply)));
        on_reply.await.unwrap_or_else(|_| Err(closed()))
    }

    pub(crate) async fn close(&self) {
        let (done, on_done) = oneshot::channel();
        _ = self.0.send(Message::Close(done));
        _ = on_done.await;
    }
}

fn run<Db, Job>(mut db: Db, inbox: &mpsc::Receiver<Message<Job>>, serve: fn(&mut Db, Vec<Job>)) {
    let mut closers = Vec::new();
    while closers.is_empty()
        && let Ok(first) = inbox.recv()
    {
        let mut jobs = Vec::new();
        for message in [first].into_iter().chain(inbox.try_iter()).take(MAX_GROUP) {
            match message {
                Message::Job(job) => jobs.push(job),
                Message::Close(done) => closers.push(done),
            }
        }
        let is_busy = jobs.len() > 1;
        if !jobs.is_empty() {
            serve(&mut db, jobs);
        }
        // If the cores are all in use, this lets the callers ask for more, which then shares one transaction.
        if is_busy {
            std::thread::yield_now();
        }
    }
    // Dropping the closers wakes them, so the file must be closed first.
    drop(db);
}

fn closed() -> StoreError {
    StoreError::Unavailable("it has been closed".into())
}
