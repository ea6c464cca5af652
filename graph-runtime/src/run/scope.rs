//! What the tasks of one run, and of one graph within it, have in common.

use std::{
    ops::Deref,
    pin::pin,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use tokio::sync::Notify;

use super::{DEPTH_LIMIT, Options, STEP_LIMIT};
use crate::{
    Event, EventKind, Path, TaskId, Topics,
    sink::Sink,
    thread::{address::Address, journal::Journal},
};

/// What is the same for a run and all its subgraphs.
#[derive(Clone)]
pub(crate) struct Shared {
    pub step_limit: u64,
    pub depth_limit: usize,
    /// A timeout or a cancellation may come, so each step gives it a chance to be seen.
    pub stoppable: bool,
    pub sink: Option<Sink>,
    pub journal: Option<Arc<Journal>>,
    /// Sets this run's idempotency keys apart, when it has no journal to do so.
    pub nonce: u64,
    pub spawned: Spawned,
}

impl Shared {
    /// Whether each task is stored or announced.
    pub fn supervises(&self) -> bool {
        self.journal.is_some() || (self.sink.as_ref()).is_some_and(|sink| sink.wants(Topics::NODES))
    }
}

/// One graph or subgraph of a run.
pub(crate) struct Scope {
    pub run: Shared,
    /// Boxed, since most runs have only the default.
    place: Option<Box<Place>>,
}

/// A task's hold on its scope. A run with the default options makes one only when something needs
/// it, since it would be a sixth of what a waiting run holds.
#[derive(Default)]
pub(crate) struct LazyScope(OnceLock<Arc<Scope>>);

impl LazyScope {
    pub fn new(scope: Scope) -> Self {
        if scope.is_default() {
            Self::default()
        } else {
            Self(Arc::new(scope).into())
        }
    }

    #[inline]
    pub fn if_made(&self) -> Option<&Scope> {
        self.0.get().map(Arc::as_ref)
    }

    #[inline]
    fn make(&self) -> &Arc<Scope> {
        (self.0).get_or_init(|| Arc::new(Scope::root(Options::default().open(None).0)))
    }
}

impl Deref for LazyScope {
    type Target = Scope;

    #[inline]
    fn deref(&self) -> &Scope {
        self.make()
    }
}

impl Clone for LazyScope {
    fn clone(&self) -> Self {
        Self(self.make().clone().into())
    }
}

/// Where a graph stands in its run.
pub(crate) struct Place {
    pub path: Path,
    pub address: Address,
    /// The depth of the graph whose state this one works on a copy of, or else its own.
    pub state_depth: usize,
    /// The step that a thread resumed at, and the names that its nodes were stored under if they
    /// have been renamed since. That step's saved work goes by those.
    former_names: Vec<(u64, usize, String)>,
}

impl Place {
    const fn new(path: Path, address: Address, state_depth: usize) -> Self {
        Self {
            path,
            address,
            state_depth,
            former_names: Vec::new(),
        }
    }

    const fn outermost() -> Self {
        Self::new(Path::EMPTY, Address::EMPTY, 0)
    }
}

impl Scope {
    pub fn root(run: Shared) -> Self {
        Self { run, place: None }
    }

    /// Whether [`LazyScope`] would make its like.
    fn is_default(&self) -> bool {
        let run = &self.run;
        (run.step_limit, run.depth_limit) == (STEP_LIMIT, DEPTH_LIMIT)
            && !run.stoppable
            && run.sink.is_none()
            && run.journal.is_none()
            && self.place.is_none()
    }

    pub fn child(&self, path: Path, address: Address, state_depth: usize) -> Self {
        Self {
            run: self.run.clone(),
            place: Some(Box::new(Place::new(path, address, state_depth))),
        }
    }

    #[inline]
    pub fn place(&self) -> &Place {
        static OUTERMOST: Place = Place::outermost();
        self.place.as_deref().unwrap_or(&OUTERMOST)
    }

    #[inline]
    pub fn path(&self) -> &Path {
        &self.place().path
    }

    pub fn keep_former_name(&mut self, step: u64, node: usize, name: &str) {
        let place = (self.place).get_or_insert_with(|| Box::new(Place::outermost()));
        place.former_names.push((step, node, name.to_owned()));
    }

    #[inline]
    pub fn wants(&self, topic: Topics) -> bool {
        self.run.sink.as_ref().is_some_and(|sink| sink.wants(topic))
    }

    /// Waits for room in the stream's buffer. Ask [`wants`](Self::wants) first.
    pub async fn emit(&self, step: u64, task: Option<TaskId>, kind: EventKind) {
        if let Some(sink) = &self.run.sink {
            let event = Event::new(self.path().clone(), step, task, kind);
            sink.send(event).await;
        }
    }

    pub fn address_of(&self, step: u64, task: TaskId) -> Address {
        let mut former = self.place().former_names.iter();
        let former = former.find(|&&(at, node, _)| (at, node) == (step, task.node.index));
        let name = former.map_or(task.node.name(), |(.., name)| name);
        self.place().address.task(step, name, task.item)
    }
}

/// Counts the tokio tasks that a run has spawned, so that it can wait until the last is gone.
#[derive(Default)]
pub(crate) struct Spawned(OnceLock<Arc<Count>>);

#[derive(Default)]
struct Count {
    alive: AtomicUsize,
    none_left: Notify,
}

/// Held by a spawned task until its work has been dropped.
pub(crate) struct Alive(Arc<Count>);

impl Drop for Alive {
    fn drop(&mut self) {
        if self.0.alive.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.0.none_left.notify_waiters();
        }
    }
}

impl Spawned {
    /// Made when first needed, since most runs spawn nothing.
    fn count(&self) -> &Arc<Count> {
        self.0.get_or_init(Arc::default)
    }

    pub fn add(&self) -> Alive {
        self.count().alive.fetch_add(1, Ordering::AcqRel);
        Alive(self.count().clone())
    }

    pub fn any(&self) -> bool {
        (self.0.get()).is_some_and(|count| count.alive.load(Ordering::Acquire) > 0)
    }

    /// Gives `result` once none is left.
    pub async fn outwait<T>(&self, result: T) -> T {
        let notified = pin!(self.count().none_left.notified());
        if self.any() {
            notified.await;
        }
        result
    }
}

/// Clones count together.
impl Clone for Spawned {
    fn clone(&self) -> Self {
        Self(self.count().clone().into())
    }
}
