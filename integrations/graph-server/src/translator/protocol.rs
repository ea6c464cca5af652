//! Writes a run into its thread's feed, in LangGraph's thread protocol.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use graph_agents::Message;
use serde_json::{Value, json};

use super::happening::{Happening, Namespace, Reply, ReplyNews, Status, Task, TaskNews};
use crate::{
    catalog::RunEntry,
    dialect::{Wire, outbound},
    feed::{Channel, Feed},
    plan::Ending,
    snapshot::Snapshot,
};

/// A reply that is being streamed.
struct Open {
    /// Clients tell replies apart by their namespace and their node. So a reply that overlaps another of
    /// its node gets a name of its own.
    node: String,
    /// The index of the call in each content block, or none for the text.
    blocks: Vec<Option<usize>>,
}

pub(super) struct Protocol {
    feed: Arc<Feed>,
    wire: Arc<Wire>,
    run: Arc<RunEntry>,
    open: HashMap<String, Open>,
    speaking: HashSet<(Namespace, String)>,
    /// The outermost graph's latest state.
    values: Value,
    is_paused: bool,
}

impl Protocol {
    pub fn new(feed: Arc<Feed>, wire: Arc<Wire>, run: Arc<RunEntry>) -> Self {
        Self {
            feed,
            wire,
            run,
            open: HashMap::new(),
            speaking: HashSet::new(),
            values: Value::Null,
            is_paused: false,
        }
    }

    pub fn write(&mut self, happening: &Happening<'_>) {
        match *happening {
            Happening::RunStarted => self.lifecycle(&Namespace::default(), "running", None),
            Happening::RunEnded(ending) => {
                let status = match ending {
                    Ending::Failed(failure) => Status::Failed(&failure.message),
                    Ending::Success if !self.is_paused => Status::Done,
                    Ending::Success | Ending::Cancelled => Status::Paused,
                };
                self.ended(&Namespace::default(), status);
            }
            Happening::SubgraphStarted(namespace) => self.lifecycle(namespace, "started", None),
            Happening::SubgraphEnded(namespace, status) => self.ended(namespace, status),
            Happening::Paused(head) => self.paused(head),
            Happening::State(namespace, values) => {
                self.feed.push(Channel::Values, namespace, None, values);
                if namespace.is_empty() {
                    self.values = values.clone();
                }
            }
            Happening::Task(task, ref news) => self.task(task, news),
            Happening::Checkpoint(..) | Happening::Output(_) => {}
        }
    }

    fn lifecycle(&self, namespace: &Namespace, event: &str, error: Option<&str>) {
        let host = namespace
            .last()
            .and_then(|segment| segment.split(':').next());
        let mut data = json!({ "event": event, "graph_name": host.unwrap_or(&self.run.graph) });
        if let Some(error) = error {
            data["error"] = error.into();
        }
        self.feed.push_lifecycle(self.run.id, namespace, &data);
    }

    fn ended(&self, namespace: &Namespace, status: Status<'_>) {
        let event = match status {
            Status::Done => "completed",
            Status::Retrying(_) | Status::Failed(_) => "failed",
            Status::Running | Status::Paused => "interrupted",
        };
        self.lifecycle(namespace, event, status.error());
    }

    fn paused(&mut self, head: &Snapshot) {
        self.is_paused = true;
        // A graph also lists the questions of those within it, which come first.
        let mut asked = HashSet::new();
        for graph in head.graphs() {
            for question in graph
                .questions()
                .filter(|question| asked.insert(&question.id))
            {
                let data = json!({ "interrupt_id": question.id, "payload": question.value });
                self.feed
                    .push(Channel::Input, &graph.namespace[..].into(), None, &data);
            }
        }
    }

    fn task(&mut self, task: &Task, news: &TaskNews<'_>) {
        let push = |channel, data: Value| {
            self.feed
                .push(channel, &task.namespace, Some(task.node), &data)
        };
        match *news {
            TaskNews::Started(input) => push(Channel::Tasks, task.start(input)),
            TaskNews::Ended(result, error) => push(Channel::Tasks, task.end(result, error)),
            TaskNews::Wrote(values) => push(
                Channel::Updates,
                json!({ "node": task.node, "values": values }),
            ),
            TaskNews::Emitted(payload) => {
                let name = payload["name"].as_str();
                push(
                    Channel::Custom(name.map(String::from)),
                    json!({ "name": name, "payload": payload }),
                );
            }
            TaskNews::Reply(reply, ref news) => self.reply(task, reply, news),
            TaskNews::Withdrew(id) => self.withdraw(id),
            _ => {}
        }
    }

    /// The protocol cannot take a message back, but clients drop one that a state had and the next lacks.
    fn withdraw(&self, id: &str) {
        let mut with_it = self.values.clone();
        let empty = outbound::typed_message(&Message::assistant("").with_id(id));
        for field in self.wire.conversations() {
            if let Some(Value::Array(messages)) = with_it.get_mut(field)
                && messages.iter().all(|message| message["id"] != id)
            {
                messages.push(empty.clone());
            }
        }
        if with_it != self.values {
            for values in [&with_it, &self.values] {
                self.feed
                    .push(Channel::Values, &Namespace::default(), None, values);
            }
        }
    }

    fn reply(&mut self, task: &Task, reply: &Reply, news: &ReplyNews<'_>) {
        let open = self.open.entry(reply.id.clone()).or_insert_with(|| {
            let node = match self
                .speaking
                .insert((task.namespace.clone(), task.node.into()))
            {
                true => task.node.into(),
                false => format!("{}:{}", task.node, reply.id),
            };
            let blocks = Vec::new();
            Open { node, blocks }
        });
        let push = |data: Value| {
            self.feed
                .push(Channel::Messages, &task.namespace, Some(&open.node), &data)
        };
        let mut grow = |block: Option<usize>, empty: Value, delta: Value| {
            let index = open.blocks.iter().position(|&it| it == block).unwrap_or_else(|| {
                push(json!({ "event": "content-block-start", "index": open.blocks.len(), "content": empty }));
                open.blocks.push(block);
                open.blocks.len() - 1
            });
            push(json!({ "event": "content-block-delta", "index": index, "delta": delta }));
        };
        match *news {
            ReplyNews::Began => {
                return push(json!({ "event": "message-start", "role": "ai", "id": reply.id }));
            }
            ReplyNews::Text(text) => {
                return grow(
                    None,
                    json!({ "type": "text", "text": "" }),
                    json!({ "type": "text-delta", "text": text }),
                );
            }
            ReplyNews::Call { piece, .. } => {
                let empty = json!({ "type": "tool_call_chunk", "id": piece.id, "name": piece.name, "args": "", "index": piece.index });
                return grow(
                    Some(piece.index),
                    empty,
                    json!({ "type": "tool-call-delta", "args": piece.arguments }),
                );
            }
            ReplyNews::Dropped => {
                push(json!({ "event": "error", "message": "the reply was withdrawn" }))
            }
            ReplyNews::Finished(whole) => {
                for (index, &block) in open.blocks.iter().enumerate() {
                    push(
                        json!({ "event": "content-block-finish", "index": index, "content": finished(reply, block) }),
                    );
                }
                let mut finish = json!({ "event": "message-finish" });
                if whole["usage_metadata"].is_object() {
                    finish["usage"] = whole["usage_metadata"].clone();
                }
                push(finish);
            }
        }
        if let Some(open) = self.open.remove(&reply.id) {
            self.speaking.remove(&(task.namespace.clone(), open.node));
        }
    }
}

fn finished(reply: &Reply, block: Option<usize>) -> Value {
    let Some(call) = block.and_then(|index| reply.calls.get(index)) else {
        return json!({ "type": "text", "text": reply.text });
    };
    match serde_json::from_str::<Value>(&call.arguments) {
        Ok(arguments) => {
            json!({ "type": "tool_call", "id": call.id, "name": call.name, "args": arguments })
        }
        Err(error) => {
            json!({ "type": "invalid_tool_call", "id": call.id, "name": call.name, "args": call.arguments, "error": error.to_string() })
        }
    }
}
