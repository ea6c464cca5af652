//! Writes a run's log in the classic stream modes.

use std::{collections::BTreeMap, sync::Arc};

use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::happening::{Happening, Reply, ReplyNews, Status, Task, TaskNews};
use crate::{
    catalog::{RunEntry, Timestamp},
    dialect::{Dialect, outbound},
    event_log::{Audience, Events, Mode},
    plan::Ending,
    snapshot::Snapshot,
};

pub(super) struct Modes {
    pub run: Arc<RunEntry>,
    pub events: Events,
    pub dialect: Dialect,
}

impl Modes {
    pub fn is_asked(&self, mode: Mode) -> bool {
        self.events.view.modes.contains(&mode)
    }

    /// Cheap modes are always published, so that the studio can watch any run.
    fn publish<T: Serialize>(
        &self,
        mode: Mode,
        event: &str,
        namespace: &[String],
        data: impl FnOnce() -> T,
    ) {
        let log = &self.events.log;
        match namespace {
            _ if mode.is_costly() && !self.is_asked(mode) => {}
            [] => log.push(Audience::Root(mode), event, &data()),
            _ => log.push(
                Audience::Subgraph(mode),
                format_args!("{event}|{}", namespace.join("|")),
                &data(),
            ),
        }
    }

    /// Publishes an event in its own mode, and in `debug` as the payload of a `kind`.
    fn report(
        &self,
        (mode, event): (Mode, &str),
        kind: &str,
        namespace: &[String],
        step: i64,
        data: impl Fn() -> Value,
    ) {
        self.publish(mode, event, namespace, &data);
        self.publish(Mode::Debug, "debug", namespace, || {
            json!({ "step": step, "timestamp": Timestamp::now().to_string(), "type": kind, "payload": data() })
        });
    }

    fn shows(&self, namespace: &[String]) -> bool {
        namespace.is_empty() || self.events.view.subgraphs
    }

    pub fn write(&self, happening: &Happening<'_>) {
        match *happening {
            Happening::State(namespace, values) if self.shows(namespace) => {
                self.publish(Mode::Values, "values", namespace, || values);
            }
            Happening::Checkpoint(snapshot, values) => {
                let (mode, step) = ((Mode::Checkpoints, "checkpoints"), snapshot.shown_step());
                self.report(mode, "checkpoint", &[], step, || {
                    self.checkpoint(snapshot, values)
                });
            }
            Happening::Paused(head) => {
                let graphs = head.graphs().into_iter();
                let graphs =
                    graphs.filter(|graph| graph.namespace.is_empty() || self.dialect.is_live());
                graphs.for_each(|graph| self.paused(graph));
            }
            Happening::RunEnded(ending) => {
                if let Ending::Failed(failure) = ending {
                    self.events
                        .log
                        .push(Audience::All, "error", &json!(failure));
                }
                if self.dialect.announces_end() {
                    self.events.log.push(Audience::All, "end", &Value::Null);
                }
            }
            Happening::Task(task, ref news) => self.task(task, news),
            _ => {}
        }
    }

    fn paused(&self, graph: &Snapshot) {
        let questions = Vec::from_iter(graph.questions());
        self.publish(
            Mode::Updates,
            "updates",
            &graph.namespace,
            || json!({ "__interrupt__": questions }),
        );
        if !questions.is_empty() {
            self.publish(Mode::Values, "values", &graph.namespace, || graph.output());
        }
    }

    fn checkpoint(&self, snapshot: &Snapshot, values: &Value) -> Value {
        let config = |number| {
            let id = self.dialect.checkpoint_id(number);
            json!({ "configurable": { "thread_id": self.run.thread.name, "checkpoint_ns": "", "checkpoint_id": id } })
        };
        let tasks = (snapshot.tasks.iter()).map(
            |task| json!({ "id": task.id, "name": task.name, "interrupts": [], "state": null }),
        );
        json!({
            "config": config(snapshot.id),
            "parent_config": snapshot.parent.map(config),
            "values": values,
            "metadata": { "source": snapshot.source(self.dialect), "step": snapshot.shown_step(), "parents": {} },
            "next": snapshot.next(),
            "tasks": Value::from_iter(tasks),
        })
    }

    fn task(&self, task: &Task, news: &TaskNews<'_>) {
        let (at, step) = (
            &task.namespace[..],
            task.step.try_into().unwrap_or(i64::MAX),
        );
        let tasks = (Mode::Tasks, "tasks");
        match *news {
            TaskNews::Started(input) => self.report(tasks, "task", at, step, || task.start(input)),
            TaskNews::Ended(result, error) => self.report(tasks, "task_result", at, step, || task.end(result, error)),
            TaskNews::Status(status, elapsed) => self.publish(Mode::Nodes, "nodes", at, || {
                json!({
                    "id": task.id,
                    "name": task.node,
                    "label": task.label,
                    "status": match status {
                        Status::Running => "running",
                        Status::Retrying(_) => "retrying",
                        Status::Done => "done",
                        Status::Paused => "paused",
                        Status::Failed(_) => "failed",
                    },
                    "error": status.error(),
                    "attempt": task.attempt,
                    "duration_ms": elapsed.as_micros() as f64 / 1000.0,
                })
            }),
            TaskNews::Wrote(written) => self.publish(Mode::Updates, "updates", at, || BTreeMap::from([(task.node, written)])),
            TaskNews::Emitted(event) => self.publish(Mode::Custom, "custom", at, || event),
            TaskNews::Reply(reply, ref news) => self.reply(task, reply, news),
            TaskNews::Message(message) => self.message(task, message),
            TaskNews::Withdrew(id) if self.dialect.is_live() => self.message(task, &outbound::removal(id)),
            TaskNews::Withdrew(_) => {}
            TaskNews::Surfaced(message) => {
                let log = &self.events.log;
                log.push(Audience::Outside(Mode::MessagesTuple), "messages", &self.tuple(task, message));
                if self.is_asked(Mode::Messages) {
                    log.push(Audience::Outside(Mode::Messages), "messages/complete", &json!([message]));
                }
            }
            TaskNews::ToolStarted(call) => self.publish(Mode::Tools, "tools", at, || {
                json!({ "event": "on_tool_start", "toolCallId": call.id(), "name": call.name(), "input": call.arguments() })
            }),
            TaskNews::ToolEnded(result, _) => self.publish(Mode::Tools, "tools", at, || {
                let (id, name) = (&result["tool_call_id"], &result["name"]);
                match result["status"].as_str() {
                    Some("error") => json!({ "event": "on_tool_error", "toolCallId": id, "name": name, "error": result["content"] }),
                    _ => json!({ "event": "on_tool_end", "toolCallId": id, "name": name, "output": result }),
                }
            }),
        }
    }

    fn tuple<'a, T>(&self, task: &'a Task, message: T) -> (T, &'a RawValue) {
        let write = || serde_json::value::to_raw_value(&task.metadata(&self.run, self.dialect));
        (
            message,
            task.written_metadata
                .get_or_init(|| write().unwrap_or_default()),
        )
    }

    fn introduce(&self, task: &Task, id: &str) {
        self.publish(
            Mode::Messages,
            "messages/metadata",
            &task.namespace,
            || json!({ id: { "metadata": task.metadata(&self.run, self.dialect) } }),
        );
    }

    fn message(&self, task: &Task, message: &Value) {
        let at = &task.namespace;
        self.publish(Mode::MessagesTuple, "messages", at, || {
            self.tuple(task, message)
        });
        self.introduce(task, message["id"].as_str().unwrap_or_default());
        self.publish(Mode::Messages, "messages/complete", at, || json!([message]));
    }

    fn reply(&self, task: &Task, reply: &Reply, news: &ReplyNews<'_>) {
        let (at, dialect) = (&task.namespace, self.dialect);
        match news {
            ReplyNews::Began => self.introduce(task, &reply.id),
            ReplyNews::Dropped => {}
            ReplyNews::Finished(whole) => {
                if let Some(chunk) = news.chunk(reply).filter(|_| dialect.is_live()) {
                    self.publish(Mode::MessagesTuple, "messages", at, || {
                        self.tuple(task, chunk)
                    });
                }
                self.publish(Mode::Messages, dialect.end_of_reply(), at, || {
                    json!([dialect.streamed((*whole).clone())])
                });
            }
            ReplyNews::Text(_) | ReplyNews::Call { .. } => {
                self.publish(Mode::MessagesTuple, "messages", at, || {
                    self.tuple(
                        task,
                        news.chunk(reply).map(|chunk| chunk.in_dialect(dialect)),
                    )
                });
                self.publish(Mode::Messages, "messages/partial", at, || {
                    json!([dialect.streamed(outbound::reply(&reply.id, &reply.text, &reply.calls))])
                });
            }
        }
    }
}
