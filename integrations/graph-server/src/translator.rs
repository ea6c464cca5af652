//! Translates a graph's events into LangGraph's stream modes, and appends them to the run's log.

use std::{collections::HashMap, mem, sync::Arc};

use graph_runtime::{Event, EventKind, Path, TaskId, Topics};
use serde_json::{Value, json};
use tokio::time::Instant;
use uuid::Uuid;

use crate::{
    catalog::RunEntry,
    event_log::{Audience, Events, Mode},
    json::{json_or_error, namespace, to_json},
};

pub(crate) struct Translator {
    run: Arc<RunEntry>,
    events: Events,
    /// The tasks that are running, by their ids.
    running: HashMap<String, RunningTask>,
    /// Tasks that have returned, and whose results are published once their step is committed.
    returned: HashMap<String, TaskRef>,
}

/// Which task an event is about.
#[derive(Clone)]
struct TaskRef {
    id: String,
    path: Path,
    task: TaskId,
    step: u64,
}

struct RunningTask {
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

impl Translator {
    pub fn new(run: Arc<RunEntry>, events: Events) -> Self {
        Self {
            run,
            events,
            running: HashMap::new(),
            returned: HashMap::new(),
        }
    }

    /// Cheap modes are always published, so that the studio can watch any run.
    pub fn publishes(&self, mode: Mode) -> bool {
        !mode.is_costly() || self.events.view.modes.contains(&mode)
    }

    pub fn topics(&self) -> Topics {
        let always = Topics::NODES | Topics::UPDATES | Topics::CUSTOM;
        if self.publishes(Mode::Values) {
            always | Topics::STATE
        } else {
            always
        }
    }

    fn publish(&self, mode: Mode, event: &str, path: &Path, data: impl FnOnce() -> Value) {
        let log = &self.events.log;
        if self.publishes(mode) && path.is_empty() {
            log.push(Audience::Root(mode), event, &data());
        } else if self.publishes(mode) {
            log.push(
                Audience::Subgraph(mode),
                format_args!("{event}|{}", namespace(path)),
                &data(),
            );
        }
    }

    pub fn translate(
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
                self.publish(Mode::Values, "values", &path, || {
                    json_or_error(state.to_value())
                });
            }
            return;
        };
        let id = format!(
            "{path}{}{task}@{step}",
            if path.is_empty() { "" } else { "/" }
        );
        let at = TaskRef {
            id,
            path,
            task,
            step,
        };
        match kind {
            EventKind::NodeStart { argument, .. } => self.started(&at, argument.map(to_json)),
            EventKind::Custom { payload, .. } => {
                self.emitted(&at, json_or_error(payload.to_value()))
            }
            EventKind::Retry { error, .. } | EventKind::Fallback { error, .. } => {
                if let Some(task) = self.running.get_mut(&at.id) {
                    (task.attempt, task.message) = (task.attempt + 1, None);
                }
                self.status(&at, "retrying", Some(&error));
            }
            EventKind::NodeEnd { .. } => {
                self.complete_message(&at);
                self.status(&at, "done", None);
                self.running.remove(&at.id);
                self.returned.insert(at.id.clone(), at);
            }
            EventKind::NodePaused { .. } => self.stopped(&at, "paused", None),
            EventKind::NodeFailed { error, .. } => self.stopped(&at, "failed", Some(&error)),
            EventKind::Update { update, .. } => {
                let written = json_or_error(update.to_value());
                if self.returned.remove(&at.id).is_some() {
                    self.result(&at, &written, None);
                }
                self.publish(
                    Mode::Updates,
                    "updates",
                    &at.path,
                    || json!({ task.node().name(): written }),
                );
            }
            _ => {}
        }
    }

    fn started(&mut self, at: &TaskRef, argument: Option<Value>) {
        let task = RunningTask {
            started: Instant::now(),
            attempt: 1,
            message: None,
        };
        self.running.insert(at.id.clone(), task);
        self.status(at, "running", None);
        let name = at.task.node().name();
        self.publish(
            Mode::Tasks,
            "tasks",
            &at.path,
            || json!({ "id": at.id, "name": name, "input": argument, "triggers": [] }),
        );
    }

    fn stopped(&mut self, at: &TaskRef, status: &str, error: Option<&str>) {
        self.status(at, status, error);
        self.running.remove(&at.id);
        self.result(at, &json!({}), error);
    }

    fn status(&self, at: &TaskRef, status: &str, error: Option<&str>) {
        let task = self.running.get(&at.id);
        self.publish(Mode::Nodes, "nodes", &at.path, || {
            json!({
                "id": at.id,
                "name": at.task.node().name(),
                "status": status,
                "error": error,
                "attempt": task.map(|task| task.attempt),
                "duration_ms": task.map(|task| task.started.elapsed().as_micros() as f64 / 1000.0),
            })
        });
    }

    fn result(&self, at: &TaskRef, result: &Value, error: Option<&str>) {
        let name = at.task.node().name();
        self.publish(Mode::Tasks, "tasks", &at.path, || json!({ "id": at.id, "name": name, "result": result, "error": error, "interrupts": [] }));
    }

    /// Publishes what a node emitted. A model's events are recognised by the form that graph-agents
    /// gives them.
    fn emitted(&mut self, at: &TaskRef, event: Value) {
        match (event["type"].as_str(), event["text"].as_str()) {
            (Some("token"), Some(text)) => return self.token(at, text),
            (Some("replied"), _) => self.complete_message(at),
            (Some("restart"), _) => drop(self.take_message(at)),
            _ => {}
        }
        self.publish(Mode::Custom, "custom", &at.path, || event);
    }

    fn token(&mut self, at: &TaskRef, text: &str) {
        let about = json!({
            "run_id": self.run.id,
            "thread_id": self.run.thread,
            "task_id": at.id,
            "attempt": self.running.get(&at.id).map(|task| task.attempt),
            "langgraph_node": at.task.node().name(),
            "langgraph_step": at.step,
        });
        let mut message = self.take_message(at).unwrap_or_else(|| {
            let id = Uuid::now_v7();
            self.publish(
                Mode::Messages,
                "messages/metadata",
                &at.path,
                || json!({ id.to_string(): { "metadata": about } }),
            );
            Message {
                id,
                text: String::new(),
            }
        });
        if self.publishes(Mode::Messages) {
            message.text += text;
        }
        let chunk = json!({ "type": "AIMessageChunk", "id": message.id, "content": text });
        self.publish(Mode::MessagesTuple, "messages", &at.path, || {
            Value::Array(vec![chunk, about])
        });
        self.publish(Mode::Messages, "messages/partial", &at.path, || {
            message.whole()
        });
        if let Some(task) = self.running.get_mut(&at.id) {
            task.message = Some(message);
        }
    }

    fn take_message(&mut self, at: &TaskRef) -> Option<Message> {
        self.running.get_mut(&at.id)?.message.take()
    }

    fn complete_message(&mut self, at: &TaskRef) {
        if let Some(message) = self.take_message(at) {
            self.publish(Mode::Messages, "messages/complete", &at.path, || {
                message.whole()
            });
        }
    }

    pub fn state(&self, values: Value) {
        self.publish(Mode::Values, "values", &Path::default(), || values);
    }

    /// Closes the tasks that returned in a step that was never committed.
    pub fn finish(&mut self) {
        for at in mem::take(&mut self.returned).values() {
            self.result(at, &json!({}), None);
        }
    }

    pub fn paused(&self, output: &Value) {
        let questions = output.get("__interrupt__");
        self.publish(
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
