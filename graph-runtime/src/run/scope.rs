//! What the tasks of one run, and of one graph within it, have in common.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use tokio::sync::Notify;

use crate::{
    Event, EventKind, Path, TaskId, Topics,
    event::Sink,
    layout::Layout,
    thread::{address::Address, journal::Journal},
};

/// One run, with all its subgraphs.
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

/// One graph or subgraph of a run.
pub(crate) struct Scope {
    pub run: Arc<Shared>,
    pub layout: &'static Layout,
    pub path: Path,
    pub address: Address,
    /// The depth of the graph whose state this one works on a copy of, or else its own.
    pub state_depth: usize,
    /// The step that a thread resumed at, and the names that its nodes were stored under if they
    /// have been renamed since. That step's saved work goes by those.
    pub former_names: Vec<(u64, usize, String)>,
}

impl Scope {
    pub fn root(run: Shared, layout: &'static Layout) -> Self {
        Self {
            run: Arc::new(run),
            layout,
            path: Path::default(),
            address: Address::default(),
            state_depth: 0,
            former_names: Vec::new(),
        }
    }

    #[inline]
    pub fn wants(&self, topic: Topics) -> bool {
        self.run.sink.as_ref().is_some_and(|sink| sink.wants(topic))
    }

    /// Waits for room in the stream's buffer. Ask [`wants`](Self::wants) first.
    #[inline]
    pub fn emit(
        &self,
        step: u64,
        task: Option<TaskId>,
        kind: EventKind,
    ) -> impl Future<Output = ()> {
        let sink = self.run.sink.as_ref();
        let sent = sink.map(|sink| sink.send(Event::new(self.path.clone(), step, task, kind)));
        async move {
            if let Some(sent) = sent {
                sent.await;
            }
        }
    }

    pub fn address_of(&self, step: u64, task: TaskId) -> Address {
        let mut former = self.former_names.iter();
        let former = former.find(|&&(at, node, _)| (at, node) == (step, task.node.index));
        let name = former.map_or(task.node.name(), |(.., name)| name);
        self.address.task(step, name, task.item)
    }
}

/// Counts the tokio tasks that a run has spawned, so that it can wait until the last is gone.
#[derive(Default)]
pub(crate) struct Spawned {
    alive: AtomicUsize,
    none_left: Notify,
}

/// Held by a spawned task until its work has been dropped.
pub(crate) struct Alive(Arc<Shared>);

impl Alive {
    pub fn new(run: &Arc<Shared>) -> Self {
        run.spawned.alive.fetch_add(1, Ordering::AcqRel);
        Self(run.clone())
    }
}

impl Drop for Alive {
    fn drop(&mut self) {
        if self.0.spawned.alive.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.0.spawned.none_left.notify_waiters();
        }
    }
}

impl Spawned {
    pub fn any(&self) -> bool {
        self.alive.load(Ordering::Acquire) > 0
    }

    pub async fn all_gone(&self) {
        let notified = pin!(self.none_left.notified());
        if self.any() {
            notified.await;
        }
    }
}
