//! Puts events, which parallel tasks send in any order, into a tree whose order is fixed.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::{
    Change, Event, EventKind, Segment, TaskId, Value, topology::path::write_task, value::Repr,
};

#[derive(Debug, Default, Serialize)]
pub struct GraphRun {
    /// The edges taken from `START`.
    pub entry: Vec<String>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub step: u64,
    pub tasks: Vec<Task>,
    pub routes: Vec<String>,
    #[serde(skip)]
    places: HashMap<String, usize>,
}

#[derive(Debug, Serialize)]
pub struct Task {
    pub task: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument: Option<Value>,
    /// The attempts that failed before the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub setbacks: Vec<Setback>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subgraphs: Subgraphs,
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
    id: TaskId,
}

/// By the key that each was called under, which is empty for a node that is a graph.
pub type Subgraphs = BTreeMap<String, GraphRun>;

#[derive(Debug, Serialize)]
pub struct Setback {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub subgraphs: Subgraphs,
    pub error: String,
    pub then: Remedy,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    Retry,
    Fallback,
}

impl GraphRun {
    pub fn add(&mut self, event: Event) {
        let mut segments = event.path.segments().iter();
        if let Some(run) = segments.try_fold(self, Self::subgraph) {
            run.add_own(event);
        }
    }

    fn subgraph(&mut self, segment: &Segment) -> Option<&mut Self> {
        let mut name = String::new();
        write_task(&mut name, segment.node(), segment.item()).ok()?;
        let key = segment.key().unwrap_or_default().to_owned();
        Some(self.task(&name)?.subgraphs.entry(key).or_default())
    }

    fn task(&mut self, name: &str) -> Option<&mut Task> {
        let step = self.steps.last_mut()?;
        step.tasks.get_mut(*step.places.get(name)?)
    }

    fn add_own(&mut self, event: Event) {
        match (event.kind, event.task) {
            (EventKind::StepStart { tasks }, _) => self.steps.push(Step {
                step: event.step,
                places: tasks.iter().map(TaskId::to_string).zip(0..).collect(),
                tasks: tasks.into_iter().map(Task::new).collect(),
                routes: Vec::new(),
            }),
            (EventKind::Route { edge }, _) => {
                let routes = self.steps.last_mut().map(|step| &mut step.routes);
                routes.unwrap_or(&mut self.entry).push(edge.to_string());
            }
            (kind, Some(id)) => self
                .task(&id.to_string())
                .into_iter()
                .for_each(|t| t.add(&kind)),
            (_, None) => {}
        }
    }

    /// Drops the items after one that failed, since timing decides whether they were started.
    pub fn settle(&mut self) {
        for step in &mut self.steps {
            let same_node = |later: &Task, kept: &Task| later.id.node == kept.id.node;
            step.tasks
                .dedup_by(|later, kept| kept.error.is_some() && same_node(later, kept));
            let subgraphs = step.tasks.iter_mut().flat_map(Task::all_subgraphs);
            subgraphs.for_each(Self::settle);
        }
    }

    pub fn redact(&mut self, field: &str) {
        for task in self.steps.iter_mut().flat_map(|step| &mut step.tasks) {
            for write in &mut task.writes {
                if write.field.iter().any(|name| name == field) {
                    write.value = Value::text(REDACTED);
                }
            }
            if let Some(answer) = task.answers.get_mut(field) {
                *answer = Value::text(REDACTED);
            }
            let values = task.writes.iter_mut().map(|write| &mut write.value);
            let values = values.chain(&mut task.argument).chain(&mut task.returned);
            let values = values
                .chain(task.questions.values_mut())
                .chain(task.answers.values_mut());
            values.for_each(|value| redact(value, field));
            task.all_subgraphs().for_each(|run| run.redact(field));
        }
    }
}

const REDACTED: &str = "[redacted]";

fn redact(value: &mut Value, field: &str) {
    match &mut value.0 {
        Repr::List(items) => items.iter_mut().for_each(|item| redact(item, field)),
        Repr::Map(entries) => {
            for (key, value) in entries {
                if key.as_text() == Some(field) {
                    *value = Value::text(REDACTED);
                }
                redact(value, field);
            }
        }
        _ => {}
    }
}

impl Task {
    fn new(id: TaskId) -> Self {
        Self {
            task: id.to_string(),
            argument: None,
            setbacks: Vec::new(),
            subgraphs: Subgraphs::new(),
            answers: BTreeMap::new(),
            questions: BTreeMap::new(),
            writes: Vec::new(),
            returned: None,
            error: None,
            id,
        }
    }

    fn add(&mut self, kind: &EventKind) {
        let shown = |value: &Value| value.clone().into_json_safe();
        match kind {
            EventKind::NodeStart { argument } => self.argument = argument.as_ref().map(shown),
            EventKind::NodeEnd { returned } => self.returned = returned.as_ref().map(shown),
            EventKind::NodeFailed { error } => self.error = Some(error.clone()),
            EventKind::Retry { error, .. } => self.set_back(error, Remedy::Retry),
            EventKind::Fallback { error } => self.set_back(error, Remedy::Fallback),
            EventKind::Question { key, value } => {
                _ = self.questions.insert(key.clone(), shown(value))
            }
            EventKind::Answer { key, value } => _ = self.answers.insert(key.clone(), shown(value)),
            EventKind::Update { update } => match update.changes() {
                Ok(changes) => self.writes.extend(changes.into_iter().map(|change| Change {
                    value: change.value.into_json_safe(),
                    ..change
                })),
                Err(error) => self.error = Some(format!("its update cannot be shown: {error}")),
            },
            _ => {}
        }
    }

    fn set_back(&mut self, error: &str, then: Remedy) {
        self.setbacks.push(Setback {
            subgraphs: std::mem::take(&mut self.subgraphs),
            error: error.to_owned(),
            then,
        });
    }

    fn all_subgraphs(&mut self) -> impl Iterator<Item = &mut GraphRun> {
        let earlier = self
            .setbacks
            .iter_mut()
            .map(|setback| &mut setback.subgraphs);
        earlier
            .chain([&mut self.subgraphs])
            .flat_map(Subgraphs::values_mut)
    }
}
