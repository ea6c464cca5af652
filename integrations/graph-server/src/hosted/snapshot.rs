//! A thread's status, arranged as LangGraph does: by task, with subgraphs inside their tasks.

use std::collections::{BTreeMap, HashMap};

use graph_runtime::{CheckpointInfo, Origin, Path, Status, Stored, SubgraphStatus};
use serde::Serialize;
use serde_json::Value;

use crate::{
    catalog::Timestamp,
    json::{Fields, task_id, to_json},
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

pub(crate) struct Snapshot {
    pub id: u64,
    pub parent: Option<u64>,
    pub created_at: Timestamp,
    pub step: u64,
    /// LangGraph's word for what made the checkpoint.
    pub source: &'static str,
    /// The nodes that had just run.
    pub nodes: Vec<String>,
    pub values: Fields,
    /// What the next step has still to do.
    pub tasks: Vec<Task>,
    /// The questions that were open until an edit. They can be answered, but are not shown.
    outdated: Vec<Question>,
    pub phase: Phase,
    pub error: Option<String>,
}

pub(crate) struct Task {
    pub id: String,
    pub name: String,
    pub error: Option<String>,
    /// The task's own questions, and those of its subgraphs.
    pub questions: Vec<Question>,
    pub child: Option<Box<Snapshot>>,
}

#[derive(Serialize)]
pub(crate) struct Question {
    pub id: String,
    #[serde(skip)]
    pub key: String,
    value: Value,
    node: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_schema: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<String>,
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
        }
    }
}

fn fields(state: graph_runtime::Value) -> Fields {
    match to_json(state) {
        Value::Object(fields) => fields,
        _ => Fields::new(),
    }
}

impl Snapshot {
    pub(super) fn new<S: Stored>(status: &Status<S>) -> Result<Self> {
        let open = OpenWork {
            questions: status.questions.iter().collect(),
            subgraphs: status.subgraphs.iter().collect(),
        };
        Ok(Self {
            values: fields(status.state.to_value().map_err(Problem::internal)?),
            tasks: open.tasks(status, &status.next, 0),
            outdated: status.outdated.iter().map(Question::new).collect(),
            phase: status.phase.into(),
            error: status.error.clone(),
            ..Self::outline(&status.checkpoint)
        })
    }

    /// The part of a snapshot that is known without reading the checkpoint's state.
    pub(super) fn outline(checkpoint: &CheckpointInfo) -> Self {
        let task = |name: &String| Task {
            id: name.clone(),
            name: name.clone(),
            error: None,
            questions: Vec::new(),
            child: None,
        };
        Self {
            id: checkpoint.id.0,
            parent: checkpoint.parent.map(|parent| parent.0),
            created_at: checkpoint.time.into(),
            step: checkpoint.step,
            source: match checkpoint.origin {
                Origin::Input => "input",
                Origin::Step => "loop",
                Origin::Fork => "fork",
                _ => "update",
            },
            nodes: checkpoint.last.clone(),
            values: Fields::new(),
            tasks: checkpoint.next.iter().map(task).collect(),
            outdated: Vec::new(),
            phase: if checkpoint.next.is_empty() {
                Phase::Done
            } else {
                Phase::Stopped
            },
            error: None,
        }
    }

    pub fn questions(&self) -> impl Iterator<Item = &Question> {
        self.tasks.iter().flat_map(|task| &task.questions)
    }

    /// The questions that a run may answer.
    pub fn answerable(&self) -> impl Iterator<Item = &Question> {
        self.questions().chain(&self.outdated)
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
                nodes: child.last.clone(),
                values: fields(child.state.clone()),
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
