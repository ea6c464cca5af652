//! A thread's status, arranged as LangGraph does: by task, with subgraphs inside their tasks.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use graph_runtime::{CheckpointInfo, Origin, Path, Status, Stored, SubgraphStatus};
use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    catalog::{ThreadStatus, Timestamp},
    dialect::{Dialect, Wire},
    json::{Fields, into_fields, is_named, task_id, to_json, with_key},
    plan::{START, START_NODE},
    problem::{Problem, Result},
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Running,
    Paused,
    Stopped,
    Failed,
    Done,
    Closed,
}

impl From<graph_runtime::Phase> for Phase {
    fn from(phase: graph_runtime::Phase) -> Self {
        match phase {
            graph_runtime::Phase::Running => Self::Running,
            graph_runtime::Phase::Paused => Self::Paused,
            graph_runtime::Phase::Failed => Self::Failed,
            graph_runtime::Phase::Done => Self::Done,
            graph_runtime::Phase::Closed => Self::Closed,
            _ => Self::Stopped,
        }
    }
}

impl ThreadStatus {
    /// The status of a thread that has no job, and `head` as its newest checkpoint.
    pub fn of(head: Option<&Snapshot>) -> Self {
        match head.map(|head| head.phase) {
            Some(Phase::Running) => Self::Busy,
            Some(Phase::Paused | Phase::Stopped) => Self::Interrupted,
            Some(Phase::Failed) => Self::Error,
            Some(Phase::Done | Phase::Closed) | None => Self::Idle,
        }
    }
}

pub(crate) struct Snapshot {
    pub id: u64,
    pub parent: Option<u64>,
    pub created_at: Timestamp,
    pub step: u64,
    origin: Origin,
    /// The namespace of the graph, once the snapshot has been [`shown`](Self::shown).
    pub namespace: Vec<String>,
    /// The key under which its task called this subgraph.
    key: Option<String>,
    /// The nodes that had just run.
    pub nodes: Vec<String>,
    /// The state as it is stored. An outline has none.
    state: Option<graph_runtime::Value>,
    /// What converts the state for clients, once the snapshot has been [`shown`](Self::shown).
    wire: Option<Arc<Wire>>,
    /// What the next step has still to do.
    pub tasks: Vec<Task>,
    /// The questions that were open until an edit. They can be answered, but are not shown.
    outdated: Vec<Question>,
    pub phase: Phase,
    pub error: Option<String>,
    /// When a sleep or a deadline ends.
    pub due: Option<Timestamp>,
}

pub(crate) struct Task {
    pub id: String,
    pub name: String,
    pub error: Option<String>,
    /// The task's own questions, and those of its subgraphs.
    pub questions: Vec<Question>,
    pub child: Option<Box<Snapshot>>,
}

impl Task {
    fn named(name: &str) -> Self {
        Self {
            id: name.into(),
            name: name.into(),
            error: None,
            questions: Vec::new(),
            child: None,
        }
    }
}

#[derive(Serialize)]
pub(crate) struct Question {
    pub id: String,
    #[serde(skip)]
    pub key: String,
    pub value: Value,
    node: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    due: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sleep: bool,
}

impl Question {
    fn new(question: &graph_runtime::Question) -> Self {
        Self {
            id: question.id.clone(),
            key: question.key.clone(),
            value: to_json(question.value.clone()),
            node: question.node.clone(),
            response_schema: question.answer_schema.clone().map(to_json),
            replaces: question.replaces.clone(),
            due: question.due.map(|due| Timestamp::from(due).to_string()),
            sleep: question.is_sleep,
        }
    }
}

impl Snapshot {
    pub fn new<S: Stored>(status: &Status<S>) -> Result<Self> {
        let open = OpenWork {
            questions: status.questions.iter().collect(),
            subgraphs: status.subgraphs.iter().collect(),
        };
        Ok(Self {
            state: Some(status.state.to_value().map_err(Problem::internal)?),
            tasks: open.tasks(status, &status.next, 0),
            outdated: status.outdated.iter().map(Question::new).collect(),
            phase: status.phase.into(),
            error: status.error.clone(),
            due: status.due().map(Timestamp::from),
            ..Self::outline(&status.checkpoint)
        })
    }

    /// The part of a snapshot that is known without reading the checkpoint's state.
    pub fn outline(checkpoint: &CheckpointInfo) -> Self {
        Self {
            id: checkpoint.id.0,
            parent: checkpoint.parent.map(|parent| parent.0),
            created_at: checkpoint.time.into(),
            step: checkpoint.step,
            origin: checkpoint.origin,
            namespace: Vec::new(),
            key: None,
            nodes: checkpoint.last.clone(),
            state: None,
            wire: None,
            tasks: checkpoint
                .next
                .iter()
                .map(|name| Task::named(name))
                .collect(),
            outdated: Vec::new(),
            phase: if checkpoint.next.is_empty() {
                Phase::Done
            } else {
                Phase::Stopped
            },
            error: None,
            due: None,
        }
    }

    /// The thread before its `first` checkpoint, with the default state.
    pub fn start<S: Stored>(first: &CheckpointInfo) -> Result<Self> {
        Ok(Self {
            id: START,
            parent: None,
            nodes: Vec::new(),
            state: Some(S::default().to_value().map_err(Problem::internal)?),
            tasks: vec![Task::named(START_NODE)],
            phase: Phase::Stopped,
            ..Self::outline(first)
        })
    }

    /// Gives it the values, the ids and the parent that clients see.
    pub fn shown(mut self, wire: &Arc<Wire>) -> Self {
        let dialect = wire.dialect;
        self.wire = Some(wire.clone());
        self.parent = (self.parent).or(dialect.start().filter(|&start| start != self.id));
        for task in &mut self.tasks {
            let name = task.id.clone();
            task.id = dialect.task_id(name.clone(), &self.namespace, &name, self.step + 1);
            task.child = task.child.take().map(|mut child| {
                let segment = dialect.segment(&name, &task.name, &task.id);
                let segment =
                    with_key(&segment, child.key.as_deref().filter(|_| dialect.is_live()));
                child.namespace = [&self.namespace[..], &[segment]].concat();
                Box::new(child.shown(wire))
            });
        }
        self
    }

    /// The state as JSON. It is made only here, since that is slow and most snapshots never need it.
    pub fn values(&self) -> Fields {
        let mut values = into_fields(self.state.clone().map(to_json).unwrap_or_default());
        if let Some(wire) = &self.wire {
            wire.show(&mut values, |_| {});
        }
        values
    }

    /// Whether its graph has this namespace, in which a node's name stands for any of its tasks.
    pub fn is_at(&self, namespace: &str) -> bool {
        let names = Vec::from_iter(namespace.split('|').filter(|name| !name.is_empty()));
        names.len() == self.namespace.len()
            && self
                .namespace
                .iter()
                .zip(names)
                .all(|(part, name)| is_named(part, name))
    }

    /// The step as LangGraph counts it, from -1.
    pub fn shown_step(&self) -> i64 {
        match self.id {
            START => -1,
            _ => self.step.try_into().unwrap_or(i64::MAX),
        }
    }

    /// LangGraph's word for what made the checkpoint.
    pub fn source(&self, dialect: Dialect) -> &'static str {
        match self.origin {
            _ if self.id == START => "input",
            Origin::Input => dialect.source_of_input(),
            Origin::Step => "loop",
            Origin::Fork => "fork",
            _ => "update",
        }
    }

    /// The state with any open questions, which is what a client that waits for a run gets.
    pub fn output(&self) -> Value {
        let mut values = self.values();
        if self.questions().next().is_some() {
            let questions = self.questions().map(|question| json!(question));
            values.insert("__interrupt__".into(), questions.collect());
        }
        values.into()
    }

    /// The nodes of the next step.
    pub fn next(&self) -> Vec<&str> {
        let mut next = Vec::from_iter(self.tasks.iter().map(|task| task.name.as_str()));
        next.dedup();
        next
    }

    /// This graph and the subgraphs under way in it, each after those that it holds.
    pub fn graphs(&self) -> Vec<&Self> {
        let children = self.tasks.iter().filter_map(|task| task.child.as_deref());
        children.flat_map(Self::graphs).chain([self]).collect()
    }

    /// A text that changes when a task ends or a subgraph takes a step, neither of which makes a checkpoint.
    pub fn progress(&self) -> String {
        let tasks = self
            .tasks
            .iter()
            .map(|task| (&task.id, task.child.as_ref().map(|child| child.progress())));
        let text = format!("{} {:?}", self.step, Vec::from_iter(tasks));
        Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes()).to_string()
    }

    /// A text that changes with anything that a person may have acted on, even if that made no checkpoint.
    /// The snapshot must not have been [`shown`](Self::shown).
    pub fn version(head: Option<&Self>) -> String {
        let parts = head.map(|head| {
            let questions = Vec::from_iter(head.questions().map(|question| &question.id));
            json!([
                head.id,
                head.created_at.to_string(),
                head.phase,
                head.error,
                head.progress(),
                questions
            ])
        });
        Uuid::new_v5(&Uuid::NAMESPACE_OID, json!(parts).to_string().as_bytes()).to_string()
    }

    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.tasks.iter().flat_map(|task| &task.questions)
    }

    /// The questions that a run may answer.
    pub fn answerable(&self) -> impl Iterator<Item = &Question> {
        self.questions().chain(&self.outdated)
    }

    /// Whether all the questions with these ids may be answered.
    pub fn has_open<'a>(&self, mut ids: impl Iterator<Item = &'a String>) -> bool {
        let open: HashSet<_> = self.answerable().map(|question| &question.id).collect();
        ids.all(|id| open.contains(id))
    }
}

/// The open questions and unfinished subgraphs within one graph or one task.
#[derive(Default)]
struct OpenWork<'a> {
    questions: Vec<&'a graph_runtime::Question>,
    subgraphs: Vec<&'a SubgraphStatus>,
}

impl<'a> OpenWork<'a> {
    /// Shares the work of a graph at `depth` out among its tasks, whose nodes are `next`.
    fn tasks<S>(self, status: &Status<S>, next: &[String], depth: usize) -> Vec<Task> {
        let mut shares: HashMap<&str, BTreeMap<Option<usize>, Self>> = HashMap::new();
        let task_on = |path: &'a Path| {
            path.segments()
                .get(depth)
                .map(|task| (task.node(), task.item()))
        };
        for question in self.questions {
            let (node, item) = task_on(&question.path).unwrap_or((&question.node, question.item));
            shares
                .entry(node)
                .or_default()
                .entry(item)
                .or_default()
                .questions
                .push(question);
        }
        for subgraph in self.subgraphs {
            if let Some((node, item)) = task_on(&subgraph.path) {
                shares
                    .entry(node)
                    .or_default()
                    .entry(item)
                    .or_default()
                    .subgraphs
                    .push(subgraph);
            }
        }

        let mut tasks = Vec::new();
        for of_one_node in next.chunk_by(|a, b| a == b) {
            let (name, count) = (&of_one_node[0], of_one_node.len());
            let mut items = shares.remove(name.as_str()).unwrap_or_default();
            // The status gives no item number for a task with no open work, so it takes a free one.
            for item in 0..count {
                if items.len() < count {
                    items.entry((count > 1).then_some(item)).or_default();
                }
            }
            tasks.extend(
                items
                    .into_iter()
                    .map(|(item, share)| share.task(status, name, item, depth)),
            );
        }
        tasks
    }

    fn task<S>(
        mut self,
        status: &Status<S>,
        name: &str,
        item: Option<usize>,
        depth: usize,
    ) -> Task {
        let questions: Vec<_> = (self.questions.iter())
            .map(|question| Question::new(question))
            .collect();
        // A task may call several graphs, and LangGraph has room for one.
        let child = self.subgraphs.first().copied().map(|child| {
            let is_inside = |path: &Path| path.segments().starts_with(child.path.segments());
            self.questions.retain(|question| is_inside(&question.path));
            self.subgraphs.retain(|subgraph| is_inside(&subgraph.path));
            Box::new(Snapshot {
                step: child.step,
                key: (child.path.segments().last()).and_then(|last| last.key().map(String::from)),
                nodes: child.last.clone(),
                state: Some(child.state.clone()),
                tasks: self.tasks(status, &child.next, depth + 1),
                phase: status.phase.into(),
                ..Snapshot::outline(&status.checkpoint)
            })
        });
        let error = status.error.clone().filter(|_| questions.is_empty());
        Task {
            id: task_id(name, item),
            name: name.into(),
            error,
            questions,
            child,
        }
    }
}
