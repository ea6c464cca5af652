//! The tasks and the subgraphs that are under way.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use graph_agents::ToolCall;
use graph_runtime::{Path, Segment, TaskId};
use serde_json::Value;
use tokio::time::Instant;

use super::happening::{Namespace, Task};
use crate::{
    dialect::Dialect,
    json::{task_id, with_key},
};

pub(super) struct RunningTask {
    pub task: Arc<Task>,
    pub started: Instant,
    pub has_returned: bool,
    /// The ids of the messages that it has sent, and that its subgraphs' tasks had when they ended.
    pub messages: Vec<String>,
    /// The id of the reply whose tokens the node is emitting by itself.
    pub own_reply: Option<String>,
    pub calls: Vec<ToolCall>,
    pub subgraphs: Vec<Path>,
}

impl RunningTask {
    pub fn sends(&mut self, id: &str) {
        if self.messages.last().is_none_or(|last| last != id) {
            self.messages.push(id.into());
        }
    }
}

#[derive(Default)]
pub(super) struct RunningGraph {
    pub namespace: Namespace,
    /// Its latest state, if the run reports states.
    pub values: Value,
    /// By their nodes and items. A task stays until its step has been committed.
    pub tasks: BTreeMap<String, RunningTask>,
}

/// The graphs, by their paths.
#[derive(Default)]
pub(super) struct Running(HashMap<Vec<Segment>, RunningGraph>);

fn name(task: TaskId) -> String {
    task_id(task.node().name(), task.item())
}

impl Running {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes the graph at `path`, and gives its namespace if it is a subgraph that has just begun.
    pub fn enter(&mut self, path: &Path) -> Option<Namespace> {
        if self.0.contains_key(path.segments()) {
            return None;
        }
        let namespace = self.host(path).map(|host| {
            host.subgraphs.push(path.clone());
            let key = path.segments().last().and_then(Segment::key);
            let outer = host.task.namespace.iter().cloned();
            Namespace::from_iter(outer.chain([with_key(&host.task.segment, key)]))
        });
        let graph = self.0.entry(path.segments().into()).or_default();
        graph.namespace = namespace.clone().unwrap_or_default();
        namespace
    }

    pub fn graph(&mut self, path: &Path) -> Option<&mut RunningGraph> {
        self.0.get_mut(path.segments())
    }

    pub fn leave(&mut self, path: &Path) -> Option<RunningGraph> {
        self.0.remove(path.segments())
    }

    pub fn task(&mut self, path: &Path, task: TaskId) -> Option<&mut RunningTask> {
        self.graph(path)?.tasks.get_mut(&name(task))
    }

    /// The task that runs the graph at `path`.
    pub fn host(&mut self, path: &Path) -> Option<&mut RunningTask> {
        let (host, outer) = path.segments().split_last()?;
        (self.0.get_mut(outer)?.tasks).get_mut(&task_id(host.node(), host.item()))
    }

    pub fn take(&mut self, path: &Path, task: TaskId) -> Option<RunningTask> {
        self.graph(path)?.tasks.remove(&name(task))
    }

    pub fn put(&mut self, path: &Path, task: TaskId, running: RunningTask) {
        if let Some(graph) = self.graph(path) {
            graph.tasks.insert(name(task), running);
        }
    }

    pub fn new_task(
        &mut self,
        path: &Path,
        task: TaskId,
        step: u64,
        dialect: Dialect,
    ) -> RunningTask {
        let namespace = self
            .graph(path)
            .map(|graph| graph.namespace.clone())
            .unwrap_or_default();
        let (node, slash) = (task.node().name(), if path.is_empty() { "" } else { "/" });
        let id = dialect.task_id(
            format!("{path}{slash}{task}@{step}"),
            &namespace,
            &name(task),
            step,
        );
        RunningTask {
            task: Arc::new(Task {
                segment: dialect.segment(&name(task), node, &id),
                id,
                node,
                step,
                attempt: 1,
                label: None,
                written_metadata: Default::default(),
                namespace,
            }),
            started: Instant::now(),
            has_returned: false,
            messages: Vec::new(),
            own_reply: None,
            calls: Vec::new(),
            subgraphs: Vec::new(),
        }
    }
}
