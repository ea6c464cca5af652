//! A transcript's content, as a tree whose order does not depend on timing.

use std::{collections::BTreeMap, fmt};

use serde::{Serialize, Serializer};

use crate::{
    Change, Edge, Topology, Value,
    step::saved::{Remedy, SavedRoute},
    topology::path::write_task,
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Paused,
    Failed(String),
    /// Only a stored thread has this ending, and those that follow.
    Stopped,
    Running,
    Abandoned,
    Closed,
}

/// One pass of the outermost graph, or as much of one as is known.
#[derive(Debug, Serialize)]
pub struct Turn {
    /// The turn's input. A live run has none, and nor does a turn whose start has been pruned.
    pub input: Option<Vec<Change>>,
    pub run: GraphRun,
    pub ending: Ending,
}

#[derive(Debug, Default, Serialize)]
pub struct GraphRun {
    #[serde(skip)]
    pub graph: GraphId,
    /// Some of the run's states. They are never shown, but tell redaction what to look for in
    /// errors.
    #[serde(skip)]
    pub states: Vec<Value>,
    /// The edges taken from `START`.
    pub entry: Vec<Route>,
    /// The edits that were made before the first step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Default)]
pub enum GraphId {
    #[default]
    Unknown,
    Known(Topology),
    /// A thread stores only the name of a subgraph.
    Named(String),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Live(Edge),
    /// The graph may no longer have this edge.
    Stored(SavedRoute),
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub step: u64,
    pub tasks: Vec<Task>,
    /// The writes that a stored step does not assign to any one task.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Change>,
    pub routes: Vec<Route>,
    /// The edits that were made after it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
}

#[derive(Debug, Serialize)]
pub struct Edit {
    /// Whether it was made at an older checkpoint.
    pub is_fork: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_node: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subgraph: Option<String>,
    pub writes: Vec<Change>,
    pub routes: Vec<Route>,
}

#[derive(Debug, Default, Serialize)]
pub struct Task {
    pub task: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument: Option<Value>,
    /// The attempts that failed before the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setbacks: Vec<Setback>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subgraphs: Subgraphs,
    /// The questions of a stored task that have been answered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, Value>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub questions: BTreeMap<String, Value>,
    pub writes: Vec<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub node: String,
    #[serde(skip)]
    pub is_paused: bool,
    /// Whether a thread has stored any work of this task, although its step did not finish.
    #[serde(skip)]
    pub is_stored: bool,
}

/// A task's subgraphs, by the key that each was called under. The key is empty for a node that is a
/// graph.
pub type Subgraphs = BTreeMap<String, GraphRun>;

#[derive(Debug, Serialize)]
pub struct Setback {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subgraphs: Subgraphs,
    pub error: String,
    pub then: Remedy,
}

/// A question and its answer. Either is `None` if the thread did not keep it.
#[derive(Debug, Serialize)]
pub struct Exchange {
    pub key: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Value>,
}

impl GraphRun {
    /// Drops the items after one that failed, since timing decides whether they were started.
    /// Those that a thread has stored stay.
    pub fn settle(&mut self) {
        for step in &mut self.steps {
            let mut failed = None;
            step.tasks.retain(|task| {
                let follows_failure = failed.as_ref() == Some(&task.node);
                if task.error.is_some() {
                    failed = Some(task.node.clone());
                }
                task.is_stored || !follows_failure
            });
            let subgraphs = step.tasks.iter_mut().flat_map(Task::all_subgraphs_mut);
            subgraphs.for_each(Self::settle);
        }
    }

    /// All the edges that it took, in order, without those of its subgraphs.
    pub fn routes(&self) -> impl Iterator<Item = &Route> {
        fn with_edits<'a>(
            routes: &'a [Route],
            edits: &'a [Edit],
        ) -> impl Iterator<Item = &'a Route> {
            routes
                .iter()
                .chain(edits.iter().flat_map(|edit| &edit.routes))
        }
        let later = self
            .steps
            .iter()
            .flat_map(|step| with_edits(&step.routes, &step.edits));
        with_edits(&self.entry, &self.edits).chain(later)
    }
}

impl Step {
    pub fn new(step: u64, tasks: Vec<Task>) -> Self {
        Self {
            step,
            tasks,
            writes: Vec::new(),
            routes: Vec::new(),
            edits: Vec::new(),
        }
    }
}

impl Task {
    pub fn new(node: &str, item: Option<usize>) -> Self {
        let (task, node) = (Self::name(node, item), node.to_owned());
        Self {
            task,
            node,
            ..Self::default()
        }
    }

    pub fn name(node: &str, item: Option<usize>) -> String {
        fmt::from_fn(|f| write_task(f, node, item)).to_string()
    }

    pub fn all_subgraphs_mut(&mut self) -> impl Iterator<Item = &mut GraphRun> {
        let earlier = self
            .setbacks
            .iter_mut()
            .map(|setback| &mut setback.subgraphs);
        earlier
            .chain([&mut self.subgraphs])
            .flat_map(Subgraphs::values_mut)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Live(edge) => edge.fmt(f),
            Self::Stored(route) => route.fmt(f),
        }
    }
}

impl Serialize for Route {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}
