//! The record of a finished tool call, and how the records of a stopped turn get back into the history.

use graph_runtime::TaskContext;
use serde::{Deserialize, Serialize};

use super::ids::{fingerprint, with_stable_id};
use super::view::{Exchange, exchanges};
use crate::tool::update::StoredUpdate;
use crate::{Message, Role, ToolCall};

const KEY_PREFIX: &str = "tool ";

/// What a tool node records of each call. This is a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct FinishedCall {
    pub result: Message,
    pub handoff: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update: Option<StoredUpdate>,
    /// The id of the reply that made the call. The first release did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_id: Option<String>,
    /// Only the first of a reply's calls to finish holds this, so that the reply is stored once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Box<Origin>>,
}

/// The reply that made a call, and the conversation that it was in.
#[derive(Serialize, Deserialize)]
pub(super) struct Origin {
    reply: Message,
    /// The fingerprint of the question that the reply was answering.
    question: Option<String>,
}

impl FinishedCall {
    pub fn new(result: Message) -> Self {
        Self {
            result,
            handoff: None,
            update: None,
            reply_id: None,
            origin: None,
        }
    }

    /// The result, with a note that the call's update was not applied, and why.
    pub fn without_update(&self, reason: &str) -> Message {
        let note = format!("[The tool ran, but its change to the state was not made: {reason}.]");
        let text = format!("{}\n\n{note}", self.result.text());
        self.result.clone().with_text(text)
    }

    /// The key of its `once`.
    pub fn key(index: usize, call: &ToolCall) -> String {
        format!("{KEY_PREFIX}{index} {}", call.id())
    }
}

impl Origin {
    pub fn new(reply: &Message, reply_id: &str, history: &[Message]) -> Self {
        let question = history.iter().rfind(|it| it.role() == Role::User);
        Self {
            reply: reply.clone().with_id(reply_id),
            question: question.map(|question| fingerprint(question.text())),
        }
    }

    /// Whether `history` is the reply's conversation, in which a person has since said more.
    fn is_continued_by(&self, history: &[Message]) -> bool {
        let mut questions = history.iter().filter(|it| it.role() == Role::User);
        let is_ours = |question: &Message| Some(fingerprint(question.text())) == self.question;
        questions.any(is_ours) && questions.next().is_some()
    }

    fn is_reply(&self, message: &Message) -> bool {
        match message.id() {
            Some(id) => Some(id) == self.reply.id(),
            None => message.calls() == self.reply.calls(),
        }
    }
}

/// The messages that `history` lacks because a `restart` abandoned them: the result of each tool that
/// had finished, and the reply that called it. A conversation gets only its own, and only once.
pub(super) fn abandoned_messages(ctx: &TaskContext, history: &[Message]) -> Vec<Message> {
    let effects = ctx.abandoned_effects().iter();
    let effects = effects.filter(|(key, _)| key.starts_with(KEY_PREFIX));
    let records: Vec<FinishedCall> = effects.filter_map(|(_, v)| v.parse().ok()).collect();
    if records.is_empty() {
        return Vec::new();
    }

    let known = exchanges(history);
    let mut origins: Vec<&Origin> = Vec::new();
    for origin in records.iter().filter_map(|record| record.origin.as_deref()) {
        if !origins.iter().any(|seen| seen.is_reply(&origin.reply)) {
            origins.push(origin);
        }
    }
    let mut missing = Vec::new();
    let add_results = |missing: &mut Vec<_>, id: Option<&str>, calls: Vec<&ToolCall>| {
        for call in calls {
            let record = records.iter().find(|record| {
                let result = &record.result;
                record.reply_id.as_deref() == id
                    && (result.call_id(), result.name()) == (Some(call.id()), Some(call.name()))
            });
            missing.extend(record.map(|record| restored_result(record, call, ctx, history)));
        }
    };
    // A record of the first release names only its call, which must be the last that the history has.
    if let Some(last) = known.iter().rfind(|known| !known.results.is_empty()) {
        add_results(&mut missing, None, last.unanswered());
    }
    for origin in origins {
        let reply = &origin.reply;
        let stored = known.iter().rfind(|known| origin.is_reply(known.message));
        let calls = match stored.map(Exchange::unanswered) {
            Some(calls) => calls,
            None if origin.is_continued_by(history) => {
                let mut reply = reply.clone();
                reply.restored = true;
                reply.preceded_by.clear();
                missing.push(reply);
                origin.reply.calls().iter().collect()
            }
            None => continue,
        };
        add_results(&mut missing, reply.id(), calls);
    }
    missing
}

fn restored_result(
    record: &FinishedCall,
    call: &ToolCall,
    ctx: &TaskContext,
    history: &[Message],
) -> Message {
    let result = match &record.handoff {
        Some(agent) => {
            let error = format!("the turn was stopped, so {agent} has not taken over");
            Message::tool_error(call, error).with_usage(record.result.usage())
        }
        // The node that restores a result may write only messages.
        None if record.update.is_some() => record.without_update("the turn was stopped"),
        None => record.result.clone(),
    };
    match &record.reply_id {
        // Agents that share a step then give the result the same id, and `upsert` keeps one.
        Some(reply) => result.with_id(fingerprint(&format!("{reply} {}", call.id()))),
        None => with_stable_id(result, ctx, history),
    }
}
