//! What the tasks of one run, and of one graph within it, have in common.

use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::{recorder::Recorder, values::Values};
use crate::{
    Event, EventKind, Path, TaskId, Topics, event::queue::Sink, topology::address::Address,
};

/// What a run hands down to its subgraphs.
pub(crate) struct RunScope {
    pub step_limit: u64,
    pub depth_limit: u32,
    /// Whether a timeout or a cancellation may come. If so, each step gives it a chance to be seen.
    pub stoppable: bool,
    pub values: Values,
    pub sink: Option<Sink>,
    pub recorder: Option<Arc<dyn Recorder>>,
    #[cfg(feature = "testing")]
    pub overrides: Option<Arc<super::overrides::Overrides>>,
    /// Most runs never need this, and so never make it.
    shared: OnceLock<Arc<Shared>>,
}

/// What is the same in every subgraph of a run.
struct Shared {
    /// This sets the run's idempotency keys apart, when it has no recorder to do so.
    nonce: u64,
    /// Each tokio task that the run has spawned holds a receiver. tokio-util's `TaskTracker` would do
    /// the same, but it adds seven crates to every user's first build.
    spawned: watch::Sender<()>,
}

impl Default for RunScope {
    fn default() -> Self {
        Self {
            step_limit: 10_000,
            depth_limit: 64,
            stoppable: false,
            values: Values::default(),
            sink: None,
            recorder: None,
            #[cfg(feature = "testing")]
            overrides: None,
            shared: OnceLock::new(),
        }
    }
}

impl RunScope {
    /// Whether each task is recorded or announced.
    pub fn supervises(&self) -> bool {
        #[cfg(feature = "testing")]
        if self.overrides.is_some() {
            return true;
        }
        self.recorder.is_some() || self.wants(Topics::NODES)
    }

    #[inline]
    fn wants(&self, topic: Topics) -> bool {
        self.sink.as_ref().is_some_and(|sink| sink.wants(topic))
    }

    fn shared(&self) -> &Arc<Shared> {
        self.shared.get_or_init(|| {
            Arc::new(Shared {
                nonce: crate::random(),
                spawned: watch::Sender::default(),
            })
        })
    }

    pub fn nonce(&self) -> u64 {
        (self.recorder.as_ref()).map_or_else(|| self.shared().nonce, |recorder| recorder.nonce())
    }

    pub fn spawned(&self) -> &watch::Sender<()> {
        &self.shared().spawned
    }

    /// If any of the run's tokio tasks is still alive, a channel that closes when none is.
    pub fn still_running(&self) -> Option<&watch::Sender<()>> {
        Some(&self.shared.get()?.spawned).filter(|spawned| !spawned.is_closed())
    }
}

/// One graph or subgraph of a run.
pub(crate) struct Scope {
    pub run: RunScope,
    /// This is boxed, since the outermost graph seldom needs one.
    location: Option<Box<Location>>,
}

/// Where a graph stands in its run.
pub(crate) struct Location {
    pub path: Path,
    pub address: Address,
    /// The depth of the graph whose state this one works on a copy of, or else its own depth.
    pub state_depth: usize,
    former_names: Vec<FormerName>,
}

/// The name under which a node that has since been renamed saved its work in the resumed step.
struct FormerName {
    step: u64,
    node: usize,
    name: String,
}

impl Location {
    pub const fn new(path: Path, address: Address, state_depth: usize) -> Self {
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
    pub fn root(run: RunScope) -> Self {
        Self {
            run,
            location: None,
        }
    }

    pub fn child(&self, location: Location, recorder: Option<Arc<dyn Recorder>>) -> Self {
        let run = RunScope {
            values: self.run.values.clone(),
            sink: self.run.sink.clone(),
            recorder,
            #[cfg(feature = "testing")]
            overrides: self.run.overrides.as_ref().map(|all| all.for_subgraph()),
            shared: self.run.shared().clone().into(),
            ..self.run
        };
        let location = Some(Box::new(location));
        Self { run, location }
    }

    #[inline]
    pub fn location(&self) -> &Location {
        static OUTERMOST: Location = Location::outermost();
        self.location.as_deref().unwrap_or(&OUTERMOST)
    }

    #[inline]
    pub fn path(&self) -> &Path {
        &self.location().path
    }

    pub fn keep_former_name(&mut self, step: u64, node: usize, name: &str) {
        let location = (self.location).get_or_insert_with(|| Box::new(Location::outermost()));
        let name = name.to_owned();
        location.former_names.push(FormerName { step, node, name });
    }

    #[inline]
    pub fn wants(&self, topic: Topics) -> bool {
        self.run.wants(topic)
    }

    /// Sends an event, waiting for room in the stream's buffer. Ask [`wants`](Self::wants) first.
    pub async fn emit(&self, step: u64, task: Option<TaskId>, kind: EventKind) {
        if let Some(sink) = &self.run.sink {
            let event = Event::new(self.path().clone(), step, task, kind);
            sink.send(event).await;
        }
    }

    pub fn address_of(&self, step: u64, task: TaskId) -> Address {
        let mut former = self.location().former_names.iter();
        let former = former.find(|former| (former.step, former.node) == (step, task.node.index));
        let name = former.map_or(task.node.name(), |former| &former.name);
        self.location().address.task(step, name, task.item)
    }
}
