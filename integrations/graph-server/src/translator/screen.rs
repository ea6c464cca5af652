//! The messages that clients have been sent, and what they must be told to end up with those that are stored.

use std::{
    collections::{BTreeMap, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use graph_agents::{__private::CallPiece, Message, ToolCall};
use serde_json::Value;

use super::{
    happening::{Reply, ReplyNews, Task, TaskNews},
    writers::Writers,
};
use crate::dialect::outbound;

/// A message that has been sent whole.
struct Sent {
    /// There is none for a message of the state that the run began with.
    task: Option<Arc<Task>>,
    gist: u64,
}

#[derive(Default)]
pub(super) struct Screen {
    streaming: BTreeMap<String, (Arc<Task>, Reply)>,
    sent: HashMap<String, Sent>,
}

fn gist(message: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    outbound::gist(message).hash(&mut hasher);
    hasher.finish()
}

fn id_of(message: &Value) -> &str {
    message["id"].as_str().unwrap_or_default()
}

impl Screen {
    /// Notes a message that clients have without being sent it.
    pub fn assume(&mut self, message: &Value) {
        self.note(None, message);
    }

    fn note(&mut self, task: Option<&Arc<Task>>, message: &Value) {
        let (task, gist) = (task.cloned(), gist(message));
        self.sent.insert(id_of(message).into(), Sent { task, gist });
    }

    fn reply(&mut self, out: &mut Writers, task: &Arc<Task>, id: &str) -> &mut Reply {
        let begin = || {
            let reply = Reply {
                id: id.into(),
                text: String::new(),
                calls: Vec::new(),
            };
            out.task(task, TaskNews::Reply(&reply, ReplyNews::Began));
            (task.clone(), reply)
        };
        &mut self.streaming.entry(id.into()).or_insert_with(begin).1
    }

    pub fn text(&mut self, out: &mut Writers, task: &Arc<Task>, id: &str, text: &str) {
        let reply = self.reply(out, task, id);
        reply.text += text;
        out.task(task, TaskNews::Reply(reply, ReplyNews::Text(text)));
    }

    pub fn call(&mut self, out: &mut Writers, task: &Arc<Task>, id: &str, piece: &CallPiece) {
        let reply = self.reply(out, task, id);
        let is_first = piece.index >= reply.calls.len();
        match reply.calls.get_mut(piece.index) {
            Some(call) => call.arguments += &piece.arguments,
            None => reply.calls.push(piece.clone()),
        }
        out.task(
            task,
            TaskNews::Reply(reply, ReplyNews::Call { piece, is_first }),
        );
    }

    /// Sends what clients still lack of a model's finished reply.
    pub fn complete(&mut self, out: &mut Writers, task: &Arc<Task>, message: &Message) {
        let id = message.id().unwrap_or_default();
        if (self.streaming.get(id)).is_some_and(|(_, reply)| !begins(reply, message)) {
            self.withdraw(out, id);
        }
        let reply = self.reply(out, task, id);
        let rest = &message.text()[reply.text.len()..];
        let is_sent = |index: usize| {
            reply
                .calls
                .get(index)
                .is_some_and(|sent| !sent.arguments.is_empty())
        };
        let calls = (message.calls().iter().enumerate()).filter(|(index, _)| !is_sent(*index));
        let calls = Vec::from_iter(calls.map(|(index, call)| {
            CallPiece {
                index,
                id: call.id().into(),
                name: call.name().into(),
                arguments: (call.arguments().as_str())
                    .map_or_else(|| call.arguments().to_string(), String::from),
            }
        }));
        if !rest.is_empty() {
            self.text(out, task, id, rest);
        }
        calls.iter().for_each(|call| self.call(out, task, id, call));
        self.finish(out, id, Some(outbound::typed_message(message)));
    }

    /// Ends a reply. Without `whole`, it is what has been streamed.
    pub fn finish(&mut self, out: &mut Writers, id: &str, whole: Option<Value>) {
        if let Some((task, reply)) = self.streaming.remove(id) {
            let whole = whole.unwrap_or_else(|| outbound::reply(id, &reply.text, &reply.calls));
            out.task(&task, TaskNews::Reply(&reply, ReplyNews::Finished(&whole)));
            self.note(Some(&task), &whole);
        }
    }

    pub fn withdraw(&mut self, out: &mut Writers, id: &str) {
        let unfinished = self.streaming.remove(id).map(|(task, reply)| {
            out.task(&task, TaskNews::Reply(&reply, ReplyNews::Dropped));
            task
        });
        if let Some(task) = unfinished.or_else(|| self.sent.remove(id)?.task) {
            out.task(&task, TaskNews::Withdrew(id));
        }
    }

    pub fn is_streaming(&self, id: &str) -> bool {
        self.streaming.contains_key(id)
    }

    /// Makes sure that clients have `message`, which `task` has written.
    pub fn show(&mut self, out: &mut Writers, task: &Arc<Task>, message: &Value) {
        let id = id_of(message);
        match self.sent.get(id).filter(|sent| sent.gist == gist(message)) {
            Some(Sent {
                task: Some(sender), ..
            }) if task.namespace.is_empty() && !sender.namespace.is_empty() => {
                out.task(task, TaskNews::Surfaced(message));
            }
            Some(_) => return,
            None => {
                // A client would add the new text to what it was streamed under this id.
                if message["type"] != "remove" {
                    self.withdraw(out, id);
                }
                out.task(task, TaskNews::Message(message));
            }
        }
        self.note(Some(task), message);
    }
}

/// Whether what has been streamed is a beginning of `message`, with no call left half sent.
fn begins(reply: &Reply, message: &Message) -> bool {
    let is_same = |(sent, call): (&CallPiece, &ToolCall)| {
        let parsed = serde_json::from_str(&sent.arguments);
        (&*sent.id, &*sent.name) == (call.id(), call.name())
            && (sent.arguments.is_empty()
                || parsed.unwrap_or_else(|_| Value::from(&*sent.arguments)) == *call.arguments())
    };
    message.text().starts_with(&reply.text)
        && reply.calls.len() <= message.calls().len()
        && reply.calls.iter().zip(message.calls()).all(is_same)
}
