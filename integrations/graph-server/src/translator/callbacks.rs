//! Writes the stream mode `events`, which mirrors LangChain's callbacks.

use std::sync::Arc;

use serde_json::{Value, json};
use uuid::Uuid;

use super::happening::{Happening, ReplyNews, Task, TaskNews};
use crate::{
    catalog::RunEntry,
    dialect::{Dialect, outbound},
    event_log::{Audience, EventLog, Mode},
};

const MODEL: &str = "ChatModel";

pub(super) struct Callbacks {
    pub run: Arc<RunEntry>,
    pub log: EventLog,
    pub dialect: Dialect,
}

impl Callbacks {
    pub fn write(&self, happening: &Happening<'_>) {
        match *happening {
            Happening::RunStarted => self.of_run("on_chain_start", json!({})),
            Happening::Output(output) => self.of_run("on_chain_end", json!({ "output": output })),
            Happening::Task(task, ref news) => self.task(task, news),
            _ => {}
        }
    }

    /// As in LangGraph, this mode has the events of subgraphs whether or not the run asks for them.
    fn push(&self, event: &Value) {
        self.log.push(Audience::Root(Mode::Events), "events", event);
    }

    fn of_run(&self, event: &str, data: Value) {
        let run = &self.run;
        let metadata =
            json!({ "run_id": run.id, "thread_id": run.thread.name, "graph_id": run.graph });
        self.push(&json!({
            "event": event, "name": run.graph, "run_id": run.id, "parent_ids": [], "tags": [],
            "metadata": metadata, "data": data,
        }));
    }

    fn task(&self, task: &Task, news: &TaskNews<'_>) {
        let push = |event: &str, name: &str, id: &str, data: Value| {
            let mut parents = vec![json!(self.run.id)];
            parents.extend((id != task.id).then(|| json!(task.id)));
            self.push(&json!({
                "event": event, "name": name, "run_id": id, "parent_ids": parents,
                "tags": [format!("graph:step:{}", task.step)],
                "metadata": task.metadata(&self.run, self.dialect), "data": data,
            }));
        };
        let of_call = |call: &str| {
            Uuid::new_v5(&self.run.id, format!("{} {call}", task.id).as_bytes()).to_string()
        };
        match *news {
            TaskNews::Started(input) => push(
                "on_chain_start",
                task.node,
                &task.id,
                json!({ "input": input }),
            ),
            TaskNews::Wrote(output) => {
                push(
                    "on_chain_stream",
                    task.node,
                    &task.id,
                    json!({ "chunk": output }),
                );
                push(
                    "on_chain_end",
                    task.node,
                    &task.id,
                    json!({ "output": output }),
                );
            }
            TaskNews::Reply(reply, ref news) => {
                if let Some(chunk) = news.chunk(reply) {
                    push(
                        "on_chat_model_stream",
                        MODEL,
                        &reply.id,
                        json!({ "chunk": chunk }),
                    );
                }
                let (event, data) = match news {
                    ReplyNews::Began => ("on_chat_model_start", json!({})),
                    ReplyNews::Finished(whole) => ("on_chat_model_end", json!({ "output": whole })),
                    ReplyNews::Dropped => (
                        "on_chat_model_end",
                        json!({ "output": outbound::removal(&reply.id) }),
                    ),
                    ReplyNews::Text(_) | ReplyNews::Call { .. } => return,
                };
                push(event, MODEL, &reply.id, data);
            }
            TaskNews::ToolStarted(call) => {
                push(
                    "on_tool_start",
                    call.name(),
                    &of_call(call.id()),
                    json!({ "input": call.arguments() }),
                );
            }
            TaskNews::ToolEnded(result, call) => {
                let text = |key: &str| result[key].as_str().unwrap_or_default();
                let data = json!({ "output": result, "input": call.map(|call| call.arguments()) });
                push(
                    "on_tool_end",
                    text("name"),
                    &of_call(text("tool_call_id")),
                    data,
                );
            }
            _ => {}
        }
    }
}
