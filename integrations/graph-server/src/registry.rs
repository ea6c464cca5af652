//! The runs that this process is executing or has queued, the limits on them, and the events of those that have
//! just ended.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError, Weak},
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
    catalog::{Job, RunEntry, ThreadKey},
    event_log::{EventLog, Events},
    feed::Feed,
    limits::Limits,
    outcome::Outcome,
    problem::{Problem, Result},
};

/// The events of ended runs are kept for clients that rejoin, within these totals.
const KEPT_RUNS: usize = 4096;
const KEPT_BYTES: usize = 64 << 20;

/// It is made when the first client asks for it, since most only stream.
type LazyJson = LazyLock<Bytes, Box<dyn FnOnce() -> Bytes + Send>>;

#[derive(Clone)]
pub(crate) enum Output {
    Ended(Arc<LazyJson>),
    /// The run goes on without this handle, and its clients are to follow it through the catalog.
    Elsewhere,
}

impl From<Outcome> for Output {
    fn from(outcome: Outcome) -> Self {
        let json = move || outcome.output().to_string().into();
        Self::Ended(Arc::new(LazyLock::new(Box::new(json))))
    }
}

/// A run that this process is executing, or will when its turn comes.
#[derive(Clone)]
pub(crate) struct RunHandle {
    pub run: Arc<RunEntry>,
    pub events: Events,
    pub cancel: CancellationToken,
    output: watch::Receiver<Option<Output>>,
}

impl RunHandle {
    /// Waits for the run's output. There is none if its clients must connect again.
    pub async fn output(mut self) -> Option<Output> {
        self.output.wait_for(Option::is_some).await.ok()?.clone()
    }
}

/// One of the places that [`Limits::runs`] allows. A shutdown waits until all are given back.
pub(crate) struct Slot {
    _permit: Option<OwnedSemaphorePermit>,
    _token: TaskTrackerToken,
}

impl Slot {
    /// Gives the place back. A shutdown still waits until the result is dropped.
    pub fn free(self) -> TaskTrackerToken {
        self._token
    }
}

struct Ended {
    run: Uuid,
    events: Events,
    _feed: Option<Arc<Feed>>,
    /// The size of its events when it ended.
    bytes: usize,
}

#[derive(Default)]
struct Table {
    live: HashMap<ThreadKey, Vec<RunHandle>>,
    feeds: HashMap<ThreadKey, Weak<Feed>>,
    /// The oldest comes first.
    ended: VecDeque<Ended>,
    ended_bytes: usize,
}

pub(crate) struct Registry {
    table: Mutex<Table>,
    limits: Limits,
    slots: Arc<Semaphore>,
    workers: Arc<Semaphore>,
    followers: Arc<Semaphore>,
    tasks: TaskTracker,
    /// Cancelled when a shutdown begins, which leaves queued runs to other processes.
    closing: CancellationToken,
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
            workers: semaphore(limits.executing.max(1)),
            followers: semaphore(limits.followers),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            cut_off: CancellationToken::new(),
            drained: CancellationToken::new(),
        }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn slot(&self) -> Result<Slot> {
        let Slot { _token, .. } = self.extra_slot()?;
        let full = |_| Problem::too_many(self.limits.runs, "runs at once");
        let _permit = Some(self.slots.clone().try_acquire_owned().map_err(full)?);
        Ok(Slot { _permit, _token })
    }

    /// A place beyond the limit, for a run that was accepted long ago.
    pub fn extra_slot(&self) -> Result<Slot> {
        // The token is taken first, so that a shutdown either waits for it or is noticed below.
        let _token = self.tasks.token();
        if self.tasks.is_closed() {
            return Err(Problem::shutting_down());
        }
        Ok(Slot {
            _permit: None,
            _token,
        })
    }
    /// One of the places that [`Limits::followers`] allows to clients that stream or wait.
    pub fn follower(&self) -> Result<OwnedSemaphorePermit> {
        let full = |_| Problem::too_many(self.limits.followers, "clients following runs");
        self.followers.clone().try_acquire_owned().map_err(full)
    }

    /// One of the places that [`Limits::executing`] allows, if one is free and no run is waiting for it.
    pub fn try_worker(&self) -> Option<OwnedSemaphorePermit> {
        self.workers.clone().try_acquire_owned().ok()
    }

    /// Waits for such a place. Runs get them in the order in which they ask.
    pub async fn worker(&self) -> Option<OwnedSemaphorePermit> {
        self.workers.clone().acquire_owned().await.ok()
    }

    pub fn live(&self, thread: &ThreadKey, run: Uuid) -> Option<RunHandle> {
        let table = self.table();
        table
            .live
            .get(thread)?
            .iter()
            .find(|handle| handle.run.id == run)
            .cloned()
    }

    pub fn events(&self, thread: &ThreadKey, run: Uuid) -> Option<Events> {
        self.live(thread, run)
            .map(|handle| handle.events)
            .or_else(|| {
                let table = self.table();
                Some(
                    table
                        .ended
                        .iter()
                        .rfind(|ended| ended.run == run)?
                        .events
                        .clone(),
                )
            })
    }

    /// The thread's feed, which lasts while a run writes to it, a client reads it, or it has recent events.
    pub fn feed(&self, thread: &ThreadKey) -> Arc<Feed> {
        let feeds = &mut self.table().feeds;
        feeds
            .get(thread)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                if feeds.len() == feeds.capacity() {
                    feeds.retain(|_, feed| feed.strong_count() > 0);
                }
                let feed = Arc::new(Feed::new(self.limits.event_bytes));
                feeds.insert(thread.clone(), Arc::downgrade(&feed));
                feed
            })
    }

    pub fn existing_feed(&self, thread: &ThreadKey) -> Option<Arc<Feed>> {
        self.table().feeds.get(thread)?.upgrade()
    }

    /// Keeps a deleted thread's events from whoever follows a new thread of the same name.
    pub fn forget_feed(&self, thread: &ThreadKey) {
        if let Some(feed) = self.existing_feed(thread) {
            tokio::spawn(feed.ring.expire_after(Duration::ZERO, |_| false));
            feed.start_afresh();
        }
    }

    /// Lists the job's run as live and returns the sender for its output, unless it is live already.
    pub fn register(
        &self,
        job: &Job,
        attempt: u32,
    ) -> (RunHandle, Option<watch::Sender<Option<Output>>>) {
        let mut table = self.table();
        let live = table.live.entry(job.run.thread.clone()).or_default();
        if let Some(handle) = live.iter().find(|handle| handle.run.id == job.run.id) {
            return (handle.clone(), None);
        }
        let (sender, output) = watch::channel(None);
        let events = Events {
            log: EventLog::new(self.limits.event_bytes, attempt),
            view: job.view.clone(),
        };
        let handle = RunHandle {
            run: Arc::new(job.run.clone()),
            events,
            cancel: CancellationToken::new(),
            output,
        };
        live.push(handle.clone());
        (handle, Some(sender))
    }

    /// Takes the run off the live list, and keeps its events for a while if it has ended.
    pub fn retire(&self, handle: &RunHandle, has_ended: bool) {
        let (thread, feed) = (&handle.run.thread, self.existing_feed(&handle.run.thread));
        let mut table = self.table();
        if let Some(live) = table.live.get_mut(thread) {
            live.retain(|live| live.run.id != handle.run.id);
            if live.is_empty() {
                table.live.remove(thread);
            }
        }
        tokio::spawn(handle.events.log.expire_after(Limits::EVENTS_KEPT));
        if let Some(feed) = &feed {
            tokio::spawn(feed.ring.expire_after(Limits::EVENTS_KEPT, |_| false));
        }
        if has_ended {
            let bytes =
                handle.events.log.ring.bytes() + feed.as_ref().map_or(0, |feed| feed.ring.bytes());
            let (run, events) = (handle.run.id, handle.events.clone());
            table.ended.push_back(Ended {
                run,
                events,
                _feed: feed,
                bytes,
            });
            table.ended_bytes += bytes;
        }
        while table.ended.len() > KEPT_RUNS || table.ended_bytes > KEPT_BYTES {
            table.ended_bytes -= table.ended.pop_front().map_or(0, |ended| ended.bytes);
        }
    }

    /// Refuses new runs, waits for those under way, and stops any that outlast `limit`.
    pub async fn drain(&self, limit: Duration) {
        self.tasks.close();
        self.closing.cancel();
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

    pub async fn closing(&self) {
        self.closing.cancelled().await;
    }

    pub fn cut_off(&self) -> impl Future<Output = ()> + use<> {
        self.cut_off.clone().cancelled_owned()
    }

    pub fn drained(&self) -> impl Future<Output = ()> + use<> {
        self.drained.clone().cancelled_owned()
    }
}
