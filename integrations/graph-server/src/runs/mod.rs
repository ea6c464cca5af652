//! The runs of this process. Each is a task of its own, which no client can hold up.

mod admit;
mod drive;
mod log;
mod narrator;
mod sweep;

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use axum::body::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::{
    sync::CancellationToken,
    task::{TaskTracker, task_tracker::TaskTrackerToken},
};
use uuid::Uuid;

use crate::{
    Limits,
    catalog::{Job, RunEntry, ThreadName},
    problem::{Problem, Result},
};
pub(crate) use admit::{Order, admit};
pub(crate) use drive::{failed, output};
use log::{Audience, Log};
pub(crate) use log::{Cursor, Mode, View, gap};
pub(crate) use narrator::Narrator;
pub(crate) use sweep::start_sweeping;

/// An ended run's events are kept for clients that rejoin: this long, and within these totals.
const KEEP: Duration = Duration::from_secs(120);
const KEPT_RUNS: usize = 4096;
const KEPT_BYTES: usize = 64 << 20;

/// A run that this process is carrying out.
#[derive(Clone)]
pub(crate) struct Handle {
    pub run: Arc<RunEntry>,
    pub events: Events,
    pub cancel: CancellationToken,
    output: watch::Receiver<Option<Bytes>>,
}

#[derive(Clone)]
pub(crate) struct Events {
    pub log: Log,
    /// What the run was asked to stream.
    pub view: View,
}

impl Handle {
    /// Waits for the run's output. There is none if the run was left for another process.
    pub async fn output(mut self) -> Option<Bytes> {
        self.output.wait_for(Option::is_some).await.ok()?.clone()
    }
}

/// Room for one run, which a shutdown waits for.
struct Slot {
    _permit: OwnedSemaphorePermit,
    _token: TaskTrackerToken,
}

#[derive(Default)]
struct Table {
    live: HashMap<ThreadName, Handle>,
    /// Oldest first, each with the bytes that it had at its end.
    ended: VecDeque<(Uuid, Events, usize)>,
    ended_bytes: usize,
}

pub(crate) struct Runs {
    table: Mutex<Table>,
    limits: Limits,
    slots: Arc<Semaphore>,
    followers: Arc<Semaphore>,
    tasks: TaskTracker,
    /// A shutdown's time is up.
    cut_off: CancellationToken,
    drained: CancellationToken,
}

impl Runs {
    pub fn new(limits: &Limits) -> Self {
        let semaphore =
            |permits: usize| Arc::new(Semaphore::new(permits.min(Semaphore::MAX_PERMITS)));
        Self {
            table: Mutex::default(),
            limits: limits.clone(),
            slots: semaphore(limits.runs),
            followers: semaphore(limits.followers),
            tasks: TaskTracker::new(),
            cut_off: CancellationToken::new(),
            drained: CancellationToken::new(),
        }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slot(&self) -> Result<Slot> {
        // Taken first, so that a shutdown either sees the token or is seen here.
        let _token = self.tasks.token();
        if self.tasks.is_closed() {
            return Err(Problem::shutting_down());
        }
        let full = |_| Problem::too_many(self.limits.runs, "runs at once");
        let _permit = self.slots.clone().try_acquire_owned().map_err(full)?;
        Ok(Slot { _permit, _token })
    }

    /// Room for one more client to stream or wait.
    pub fn follower(&self) -> Result<OwnedSemaphorePermit> {
        let full = |_| Problem::too_many(self.limits.followers, "clients following runs");
        self.followers.clone().try_acquire_owned().map_err(full)
    }

    pub fn live(&self, thread: &ThreadName, run: Uuid) -> Option<Handle> {
        self.table()
            .live
            .get(thread)
            .filter(|handle| handle.run.id == run)
            .cloned()
    }

    pub fn events(&self, thread: &ThreadName, run: Uuid) -> Option<Events> {
        self.live(thread, run)
            .map(|handle| handle.events)
            .or_else(|| {
                let table = self.table();
                let (_, events, _) = table.ended.iter().rfind(|(id, ..)| *id == run)?;
                Some(events.clone())
            })
    }

    fn register(&self, job: &Job) -> (Handle, watch::Sender<Option<Bytes>>) {
        let (sender, output) = watch::channel(None);
        let events = Events {
            log: Log::new(self.limits.event_bytes),
            view: job.view.clone(),
        };
        let run = Arc::new(job.run.clone());
        let handle = Handle {
            run,
            events,
            cancel: CancellationToken::new(),
            output,
        };
        self.table()
            .live
            .insert(job.run.thread.clone(), handle.clone());
        (handle, sender)
    }

    /// Takes the run off the live list, and keeps its events for a while if it has ended.
    fn retire(&self, handle: &Handle, ended: bool) {
        let mut table = self.table();
        if table
            .live
            .get(&handle.run.thread)
            .is_some_and(|live| Arc::ptr_eq(&live.run, &handle.run))
        {
            table.live.remove(&handle.run.thread);
        }
        if ended {
            let bytes = handle.events.log.bytes();
            table
                .ended
                .push_back((handle.run.id, handle.events.clone(), bytes));
            table.ended_bytes += bytes;
        }
        while table.ended.len() > KEPT_RUNS || table.ended_bytes > KEPT_BYTES {
            table.ended_bytes -= table.ended.pop_front().map_or(0, |(.., bytes)| bytes);
        }
        tokio::spawn(handle.events.log.expire_after(KEEP));
    }

    pub async fn drain(&self, patience: Duration) {
        self.tasks.close();
        if tokio::time::timeout(patience, self.tasks.wait())
            .await
            .is_err()
        {
            self.cut_off.cancel();
            // A job whose store hangs is picked up like one that crashed.
            let _ = tokio::time::timeout(Duration::from_secs(10), self.tasks.wait()).await;
        }
        self.drained.cancel();
    }

    pub fn drained(&self) -> impl Future<Output = ()> + use<> {
        self.drained.clone().cancelled_owned()
    }
}
