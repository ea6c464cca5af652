//! A conversation as one provider may be shown it, whichever providers wrote it.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::ids::{IdRule, Ids};
use crate::message::reasoning::{Place, Reasoning, Thought};
use crate::message::{File, Message, Role, ToolCall};
use crate::model::Request;
use crate::schema::sorted;

/// Servers refuse a history with malformed arguments, so they get these. The call's result quotes the rest.
static NO_ARGUMENTS: LazyLock<Value> = LazyLock::new(|| json!({}));

/// What a provider accepts of a conversation.
pub(super) struct Rules<'a> {
    pub provider: &'a str,
    pub origin: u32,
    pub ids: IdRule,
    pub replay: Replay,
    /// Whether a tool's result may hold its own files.
    pub takes_files_within: &'a dyn Fn(&Message) -> bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Replay {
    Always,
    /// Reasoning is valid only after the prompt, the tools and the messages that it first followed.
    InContext,
    Never,
}

pub(super) struct History<'a> {
    pub turns: Vec<Turn<'a>>,
    /// The checksum of all that the next reply follows, if its reasoning will be tied to that.
    pub context: Option<u32>,
}

pub(super) enum Turn<'a> {
    System(&'a str),
    User(Cow<'a, Message>),
    Reply(Reply<'a>),
    /// The results of one reply's calls.
    Results(Vec<Outcome<'a>>),
}

pub(super) struct Reply<'a> {
    pub text: &'a str,
    pub calls: Vec<Call<'a>>,
    /// It is present only if this provider wrote it and it is still valid.
    pub reasoning: Option<&'a Reasoning>,
}

pub(super) struct Call<'a> {
    pub id: String,
    pub name: &'a str,
    pub arguments: &'a Value,
    pub signature: Option<&'a str>,
}

pub(super) struct Outcome<'a> {
    pub id: String,
    pub name: &'a str,
    /// The arguments of the call that it answers.
    pub arguments: &'a Value,
    pub message: &'a Message,
    /// The files that go inside it. Any others are in the next turn.
    pub files: &'a [File],
}

pub(super) enum Part<'a> {
    Thought(&'a Thought),
    Text(&'a str),
    Call(&'a Call<'a>),
}

impl<'a> History<'a> {
    pub fn new(request: &'a Request, rules: &Rules<'_>) -> Self {
        let messages = &request.messages;
        let own = |message: &'a Message| {
            message
                .reasoning
                .as_deref()
                .filter(|stored| match stored.origin {
                    Some(origin) => origin == rules.origin,
                    None => stored.provider == rules.provider,
                })
        };
        let first_valid = messages
            .iter()
            .rposition(|message| own(message).is_some_and(|own| own.afresh));
        let mut context = (rules.replay == Replay::InContext).then(|| Context::new(request));
        let mut ids = Ids::new(rules.ids);
        let mut turns = Vec::new();
        for (at, message) in messages.iter().enumerate() {
            // Anthropic refuses a blank turn, and a stored one would spoil a thread for good. The
            // last one stays, since the model would otherwise answer the one before it.
            let is_blank = message.text().trim().is_empty()
                && message.calls().is_empty()
                && message.files().is_empty();
            let mut reasoning = None;
            match message.role() {
                Role::Tool => match turns.last_mut() {
                    Some(Turn::Results(results)) => results.push(outcome(message, &ids)),
                    _ => turns.push(Turn::Results(vec![outcome(message, &ids)])),
                },
                Role::User if !is_blank || at + 1 == messages.len() => {
                    turns.push(Turn::User(Cow::Borrowed(message)))
                }
                Role::System if !is_blank => turns.push(Turn::System(message.text())),
                Role::Assistant if !is_blank => {
                    let own = own(message);
                    let now = context.as_ref().map(Context::sum);
                    reasoning = own.filter(|own| {
                        let is_untied = own.context.is_none() || now.is_none();
                        rules.replay != Replay::Never
                            && Some(at) >= first_valid
                            && (is_untied || own.context == now)
                    });
                    let calls = message.calls().iter().map(|call| Call {
                        id: ids.assign(call, own.is_some()),
                        name: call.name(),
                        arguments: arguments(call),
                        signature: reasoning
                            .and(call.signatures.iter().flatten().next())
                            .map(String::as_str),
                    });
                    turns.push(Turn::Reply(Reply {
                        text: message.text(),
                        calls: calls.collect(),
                        reasoning,
                    }));
                }
                _ => continue,
            }
            if let Some(context) = &mut context {
                context.add_message(message, reasoning.map_or(&[], |kept| &kept.parts));
            }
        }
        let with_files = |mut turn| {
            let files = move_files_out(&mut turn, rules);
            [turn].into_iter().chain(files)
        };
        Self {
            turns: turns.into_iter().flat_map(with_files).collect(),
            context: context.as_ref().map(Context::sum),
        }
    }

    /// The system messages, for protocols that keep them apart from the rest.
    pub fn prompts(&self) -> Vec<&'a str> {
        let prompt = |turn: &Turn<'a>| match turn {
            Turn::System(text) => Some(*text),
            _ => None,
        };
        self.turns.iter().filter_map(prompt).collect()
    }
}

impl Reply<'_> {
    pub fn thoughts(&self) -> &[Thought] {
        self.reasoning.map_or(&[], |reasoning| &reasoning.parts)
    }

    /// The thoughts, the text and the calls, in the order in which the model wrote them.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let end = Place {
            text: self.text.len(),
            calls: self.calls.len(),
        };
        // The places mean nothing once the reply has been edited.
        let places = self
            .reasoning
            .map(|reasoning| &reasoning.places)
            .filter(|places| places.last() == Some(&end));
        let place = |index| {
            places
                .and_then(|places| places.get(index).copied())
                .unwrap_or_default()
        };
        let thoughts = (self.thoughts().iter().enumerate())
            .map(|(index, thought)| (place(index), Some(thought)));

        let (mut parts, mut done) = (Vec::new(), Place::default());
        for (place, thought) in thoughts.chain([(end, None)]) {
            if let Some(text) = self.text.get(done.text..place.text) {
                parts.extend((!text.trim().is_empty()).then_some(Part::Text(text)));
                done.text = place.text;
            }
            if let Some(calls) = self.calls.get(done.calls..place.calls) {
                parts.extend(calls.iter().map(Part::Call));
                done.calls = place.calls;
            }
            parts.extend(thought.map(Part::Thought));
        }
        // Providers refuse a thought that leads to nothing, which a cut reply may end with.
        while let Some(Part::Thought(_)) = parts.last() {
            parts.pop();
        }
        parts
    }
}

fn outcome<'a>(message: &'a Message, ids: &Ids<'a>) -> Outcome<'a> {
    let stored = message.call_id().unwrap_or_default();
    let (id, call) = ids.call(stored).unzip();
    Outcome {
        id: id.unwrap_or(stored).to_owned(),
        name: message
            .name()
            .or(call.map(ToolCall::name))
            .unwrap_or(stored),
        arguments: call.map_or(&NO_ARGUMENTS, arguments),
        message,
        files: message.files(),
    }
}

/// Takes from a turn of results the files that may not stay there, and gives them as a user's turn.
fn move_files_out<'a>(turn: &mut Turn<'a>, rules: &Rules<'_>) -> Option<Turn<'a>> {
    let Turn::Results(results) = turn else {
        return None;
    };
    let (mut files, mut lines) = (Vec::new(), Vec::new());
    for result in results {
        if !(rules.takes_files_within)(result.message) {
            for file in std::mem::take(&mut result.files) {
                files.push(file.clone());
                let (number, name, id) = (files.len(), result.name, &result.id);
                lines.push(format!(
                    "[File {number} is part of the result of {name}, call {id}.]"
                ));
            }
        }
    }
    let message = Message::user(lines.join("\n"));
    let message = files.into_iter().fold(message, Message::with_file);
    (!lines.is_empty()).then_some(Turn::User(Cow::Owned(message)))
}

fn arguments(call: &ToolCall) -> &Value {
    Some(call.arguments())
        .filter(|json| json.is_object())
        .unwrap_or(&NO_ARGUMENTS)
}

/// A running checksum of what a model has been shown. It is stored, so its method must not change.
struct Context(crc32fast::Hasher);

impl Context {
    fn new(request: &Request) -> Self {
        let mut context = Self(crc32fast::Hasher::new());
        for tool in &request.tools {
            context.add(&json!([
                tool.name,
                tool.description,
                sorted(&tool.parameters)
            ]));
        }
        // Wherever a system message stands, it becomes part of the prompt.
        for prompt in request
            .messages
            .iter()
            .filter(|message| message.role() == Role::System)
        {
            context.add(&prompt.text().into());
        }
        context
    }

    fn add_message(&mut self, message: &Message, thoughts: &[Thought]) {
        self.add(&json!([
            message.role(),
            message.text(),
            message.call_id(),
            message.is_error(),
            thoughts.len()
        ]));
        for file in message.files() {
            self.0.update(file.bytes().unwrap_or_default());
            self.0.update(file.url().unwrap_or_default().as_bytes());
        }
        for call in message.calls() {
            self.add(&json!([call.id(), call.name(), sorted(call.arguments())]));
        }
    }

    fn add(&mut self, json: &Value) {
        self.0.update(json.to_string().as_bytes());
    }

    fn sum(&self) -> u32 {
        self.0.clone().finalize()
    }
}
