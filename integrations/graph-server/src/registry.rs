//! The runs that this process is executing, the limits on them, and the events of those that have
//! just ended.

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
    catalog::{Job, RunEntry, ThreadName},
    event_log::{EventLog, Events},
    limits::Limits,
    problem::{Problem, Result},
};

/// The events of an ended run are kept this long for clients that rejoin, within the totals below.
const KEEP: Duration = Duration::from_secs(120);
const KEPT_RUNS: usize = 4096;
const KEPT_BYTES: usize = 64 << 20;

/// A run that this process is executing.
#[derive(Clone)]
pub(crate) struct RunHandle {
    pub run: Arc<RunEntry>,
    pub events: Events,
    pub cancel: CancellationToken,
    output: watch::Receiver<Option<Bytes>>,
}

impl RunHandle {
    /// Waits for the run's output. There is none if the run was left for another process.
    pub async fn output(mut self) -> Option<Bytes> {
        self.output.wait_for(Option::is_some).await.ok()?.clone()
    }
}

/// One of the places that [`Limits::runs`] allows. A shutdown waits until all are given back.
pub(crate) struct Slot {
    _permit: OwnedSemaphorePermit,
    _token: TaskTrackerToken,
}

#[derive(Default)]
struct Table {
    live: HashMap<ThreadName, RunHandle>,
    /// The ended runs, oldest first, each with the size of its log when it ended.
    ended: VecDeque<(Uuid, Events, usize)>,
    ended_bytes: usize,
}

pub(crate) struct Registry {
    table: Mutex<Table>,
    limits: Limits,
    slots: Arc<Semaphore>,
    followers: Arc<Semaphore>,
    tasks: TaskTracker,
    /// Cancelled when a shutdown has waited long enough, which stops the remaining runs.
    cut_off: CancellationToken,
    /// Cancelled when a shutdown is complete.
    drained: CancellationToken,
}

impl Registry {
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

    pub fn slot(&self) -> Result<Slot> {
        // The token is taken first, so that a shutdown either waits for it or is noticed below.
        let _token = self.tasks.token();
        if self.tasks.is_closed() {
            return Err(Problem::shutting_down());
        }
        let full = |_| Problem::too_many(self.limits.runs, "runs at once");
        let _permit = self.slots.clone().try_acquire_owned().map_err(full)?;
        Ok(Slot { _permit, _token })
    }

    /// One of the places that [`Limits::followers`] allows to clients that stream or wait.
    pub fn follower(&self) -> Result<OwnedSemaphorePermit> {
        let full = |_| Problem::too_many(self.limits.followers, "clients following runs");
        self.followers.clone().try_acquire_owned().map_err(full)
    }

    pub fn has_run_on(&self, thread: &ThreadName) -> bool {
        self.table().live.contains_key(thread)
    }

    pub fn live(&self, thread: &ThreadName, run: Uuid) -> Option<RunHandle> {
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

    /// Lists the job's run as live, and returns the sender for its output.
    pub fn register(&self, job: &Job) -> (RunHandle, watch::Sender<Option<Bytes>>) {
        let (sender, output) = watch::channel(None);
        let events = Events {
            log: EventLog::new(self.limits.event_bytes),
            view: job.view.clone(),
        };
        let run = Arc::new(job.run.clone());
        let handle = RunHandle {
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
    pub fn retire(&self, handle: &RunHandle, ended: bool) {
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

    /// Refuses new runs, waits for those under way, and stops any that outlast `limit`.
    pub async fn drain(&self, limit: Duration) {
        self.tasks.close();
        if tokio::time::timeout(limit, self.tasks.wait())
            .await
            .is_err()
        {
            self.cut_off.cancel();
            // If the store hangs, the run is abandoned, and is later recovered as after a crash.
            let _ = tokio::time::timeout(Duration::from_secs(10), self.tasks.wait()).await;
        }
        self.drained.cancel();
    }

    pub fn is_shutting_down(&self) -> bool {
        self.tasks.is_closed()
    }

    pub fn cut_off(&self) -> impl Future<Output = ()> + use<> {
        self.cut_off.clone().cancelled_owned()
    }

    pub fn drained(&self) -> impl Future<Output = ()> + use<> {
        self.drained.clone().cancelled_owned()
    }
}
