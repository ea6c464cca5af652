//! Tells a graph's events in LangGraph's stream modes.

use std::{collections::HashMap, mem, sync::Arc};

use graph_runtime::{Event, EventKind, Path, TaskId, Topics};
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use super::{Audience, Events, Handle, Mode};
use crate::{
    catalog::RunEntry,
    hosted::{json, json_or_error, namespace},
};

pub(crate) struct Narrator {
    run: Arc<RunEntry>,
    events: Events,
    /// By their ids.
    running: HashMap<String, Task>,
    /// Tasks that have returned, and whose results are told once their step is committed.
    returned: HashMap<String, Place>,
}

/// Which task an event is about.
#[derive(Clone)]
struct Place {
    id: String,
    path: Path,
    task: TaskId,
    step: u64,
}

struct Task {
    started: Instant,
    attempt: u32,
    message: Option<Message>,
}

/// The tokens of one reply so far.
struct Message {
    id: Uuid,
    text: String,
}

impl Message {
    fn whole(&self) -> Value {
        json!([{ "type": "ai", "id": self.id, "content": self.text }])
    }
}

impl Narrator {
    pub(super) fn new(handle: &Handle) -> Self {
        let (run, events) = (handle.run.clone(), handle.events.clone());
        Self {
            run,
            events,
            running: HashMap::new(),
            returned: HashMap::new(),
        }
    }

    /// Cheap modes are always told, so that the studio can watch any run.
    pub(super) fn tells(&self, mode: Mode) -> bool {
        !mode.is_costly() || self.events.view.modes.contains(&mode)
    }

    pub fn topics(&self) -> Topics {
        let always = Topics::NODES | Topics::UPDATES | Topics::CUSTOM;
        if self.tells(Mode::Values) {
            always | Topics::STATE
        } else {
            always
        }
    }

    fn tell(&self, mode: Mode, event: &str, path: &Path, data: impl FnOnce() -> Value) {
        let log = &self.events.log;
        if self.tells(mode) && path.is_empty() {
            log.push(Audience::Root(mode), event, &data());
        } else if self.tells(mode) {
            log.push(
                Audience::Subgraph(mode),
                format_args!("{event}|{}", namespace(path)),
                &data(),
            );
        }
    }

    pub fn hear(
        &mut self,
        Event {
            path,
            step,
            task,
            kind,
            ..
        }: Event,
    ) {
        let Some(task) = task else {
            if let EventKind::State { state, .. } = kind
                && (path.is_empty() || self.events.view.subgraphs)
            {
                self.tell(Mode::Values, "values", &path, || {
                    json_or_error(state.to_value())
                });
            }
            return;
        };
        let id = format!(
            "{path}{}{task}@{step}",
            if path.is_empty() { "" } else { "/" }
        );
        let place = Place {
            id,
            path,
            task,
            step,
        };
        match kind {
            EventKind::NodeStart { argument, .. } => self.started(&place, argument.map(json)),
            EventKind::Custom { payload, .. } => {
                self.emitted(&place, json_or_error(payload.to_value()))
            }
            EventKind::Retry { error, .. } | EventKind::Fallback { error, .. } => {
                if let Some(task) = self.running.get_mut(&place.id) {
                    (task.attempt, task.message) = (task.attempt + 1, None);
                }
                self.status(&place, "retrying", Some(&error));
            }
            EventKind::NodeEnd { .. } => {
                self.complete_message(&place);
                self.status(&place, "done", None);
                self.running.remove(&place.id);
                self.returned.insert(place.id.clone(), place);
            }
            EventKind::NodePaused { .. } => self.stopped(&place, "paused", None),
            EventKind::NodeFailed { error, .. } => self.stopped(&place, "failed", Some(&error)),
            EventKind::Update { update, .. } => {
                let written = json_or_error(update.to_value());
                if self.returned.remove(&place.id).is_some() {
                    self.result(&place, &written, None);
                }
                self.tell(
                    Mode::Updates,
                    "updates",
                    &place.path,
                    || json!({ task.node().name(): written }),
                );
            }
            _ => {}
        }
    }

    fn started(&mut self, place: &Place, argument: Option<Value>) {
        let task = Task {
            started: Instant::now(),
            attempt: 1,
            message: None,
        };
        self.running.insert(place.id.clone(), task);
        self.status(place, "running", None);
        let name = place.task.node().name();
        self.tell(
            Mode::Tasks,
            "tasks",
            &place.path,
            || json!({ "id": place.id, "name": name, "input": argument, "triggers": [] }),
        );
    }

    fn stopped(&mut self, place: &Place, status: &str, error: Option<&str>) {
        self.status(place, status, error);
        self.running.remove(&place.id);
        self.result(place, &json!({}), error);
    }

    fn status(&self, place: &Place, status: &str, error: Option<&str>) {
        let task = self.running.get(&place.id);
        self.tell(Mode::Nodes, "nodes", &place.path, || {
            json!({
                "id": place.id,
                "name": place.task.node().name(),
                "status": status,
                "error": error,
                "attempt": task.map(|task| task.attempt),
                "duration_ms": task.map(|task| task.started.elapsed().as_micros() as f64 / 1000.0),
            })
        });
    }

    fn result(&self, place: &Place, result: &Value, error: Option<&str>) {
        let name = place.task.node().name();
        self.tell(Mode::Tasks, "tasks", &place.path, || json!({ "id": place.id, "name": name, "result": result, "error": error, "interrupts": [] }));
    }

    /// Knows a model's events by the form that graph-agents gives them.
    fn emitted(&mut self, place: &Place, event: Value) {
        match (event["type"].as_str(), event["text"].as_str()) {
            (Some("token"), Some(text)) => return self.token(place, text),
            (Some("replied"), _) => self.complete_message(place),
            (Some("restart"), _) => drop(self.take_message(place)),
            _ => {}
        }
        self.tell(Mode::Custom, "custom", &place.path, || event);
    }

    fn token(&mut self, place: &Place, text: &str) {
        let about = json!({
            "run_id": self.run.id,
            "thread_id": self.run.thread,
            "task_id": place.id,
            "attempt": self.running.get(&place.id).map(|task| task.attempt),
            "langgraph_node": place.task.node().name(),
            "langgraph_step": place.step,
        });
        let mut message = self.take_message(place).unwrap_or_else(|| {
            let id = Uuid::now_v7();
            self.tell(
                Mode::Messages,
                "messages/metadata",
                &place.path,
                || json!({ id.to_string(): { "metadata": about } }),
            );
            Message {
                id,
                text: String::new(),
            }
        });
        if self.tells(Mode::Messages) {
            message.text += text;
        }
        let chunk = json!({ "type": "AIMessageChunk", "id": message.id, "content": text });
        self.tell(Mode::MessagesTuple, "messages", &place.path, || {
            Value::Array(vec![chunk, about])
        });
        self.tell(Mode::Messages, "messages/partial", &place.path, || {
            message.whole()
        });
        if let Some(task) = self.running.get_mut(&place.id) {
            task.message = Some(message);
        }
    }

    fn take_message(&mut self, place: &Place) -> Option<Message> {
        self.running.get_mut(&place.id)?.message.take()
    }

    fn complete_message(&mut self, place: &Place) {
        if let Some(message) = self.take_message(place) {
            self.tell(Mode::Messages, "messages/complete", &place.path, || {
                message.whole()
            });
        }
    }

    pub(super) fn state(&self, values: Value) {
        self.tell(Mode::Values, "values", &Path::default(), || values);
    }

    /// Closes the tasks that returned in a step that was never committed.
    pub(super) fn finish(&mut self) {
        for place in mem::take(&mut self.returned).values() {
            self.result(place, &json!({}), None);
        }
    }

    pub(super) fn paused(&self, output: &Value) {
        let questions = output.get("__interrupt__");
        self.tell(
            Mode::Updates,
            "updates",
            &Path::default(),
            || json!({ "__interrupt__": questions.unwrap_or(&json!([])) }),
        );
        if questions.is_some() {
            self.state(output.clone());
        }
    }
}
