//! Anthropic's Messages API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Ask, Reader, Str, arguments, claude, count, object, parts, prompt, requires_tool, string, text,
};
use crate::message::reasoning::{Place, Thought};
use crate::message::{File, Usage};
use crate::provider::calls::Piece;
use crate::provider::draft::Draft;
use crate::provider::failure::Failure;
use crate::provider::frames::Event;
use crate::provider::history::{Outcome, Part, Reply, Turn};
use crate::provider::quirks::Quirk;
use crate::provider::strict;

/// `opening` names the model, or at Vertex, where the URL does that, the version of the API.
pub(super) fn body(ask: &Ask<'_>, opening: (&str, &str)) -> Value {
    let settings = &ask.request.settings;
    let tools = (ask.request.tools.iter())
        .map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters }));
    let messages = ask.history.turns.iter().filter_map(|turn| {
        let (role, content) = match turn {
            Turn::System(_) => return None,
            Turn::User(message) => ("user", said(message.text(), message.files())),
            Turn::Reply(reply) => ("assistant", content(reply)),
            Turn::Results(results) => ("user", results.iter().map(result).collect()),
        };
        Some(object([("role", role.into()), ("content", content)]))
    });
    let schema = ask
        .request
        .schema
        .as_ref()
        .filter(|_| !ask.quirks.has(Quirk::NoFormat));
    let format = schema
        .and_then(strict::for_anthropic)
        .map(|schema| json!({ "type": "json_schema", "schema": schema }));
    let (thinking, effort) = claude::thinking(ask);
    object([
        (opening.0, opening.1.into()),
        ("stream", true.into()),
        ("system", prompt(ask, "\n\n").into()),
        ("tools", tools.collect()),
        (
            "tool_choice",
            requires_tool(ask).then(|| json!({ "type": "any" })).into(),
        ),
        ("messages", messages.collect()),
        ("thinking", thinking),
        (
            "output_config",
            object([("effort", effort), ("format", format.into())]),
        ),
        ("temperature", settings.temperature.into()),
        ("top_p", settings.top_p.into()),
        ("stop_sequences", json!(settings.stop)),
        ("max_tokens", claude::max_tokens(ask).into()),
        (
            "cache_control",
            ask.caches_prompts
                .then(|| json!({ "type": "ephemeral" }))
                .into(),
        ),
    ])
}

fn said(text: &str, files: &[File]) -> Value {
    parts::content(text, files, parts::typed_text, parts::anthropic)
}

/// A thinking block is stored as its signature, followed by its text.
fn content(reply: &Reply<'_>) -> Value {
    let parts = reply.parts();
    if let [Part::Text(text)] = parts[..] {
        return text.into();
    }
    let mut blocks = Vec::new();
    for part in parts {
        match part {
            Part::Thought(Thought::Signature(signature)) => {
                blocks.push(json!({ "type": "thinking", "thinking": "", "signature": signature }));
            }
            Part::Thought(Thought::Text(thought)) => {
                if let Some(thinking) = blocks
                    .last_mut()
                    .and_then(|block| block.get_mut("thinking"))
                {
                    *thinking = thought.as_str().into();
                }
            }
            Part::Thought(Thought::Block(block)) => blocks.push(block.clone()),
            Part::Text(text) => blocks.push(json!({ "type": "text", "text": text })),
            Part::Call(call) => {
                blocks.push(json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments }));
            }
        }
    }
    blocks.into()
}

fn result(result: &Outcome<'_>) -> Value {
    object([
        ("type", "tool_result".into()),
        ("content", said(result.message.text(), result.files)),
        ("tool_use_id", result.id.as_str().into()),
        ("is_error", result.message.is_error().then_some(true).into()),
    ])
}

#[derive(Deserialize)]
struct Data<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    index: Option<i64>,
    delta: Option<Delta<'a>>,
    #[serde(default)]
    content_block: Value,
    #[serde(default)]
    message: Value,
    #[serde(default)]
    usage: Value,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    partial_json: Option<Str<'a>>,
    thinking: Option<Str<'a>>,
    signature: Option<Str<'a>>,
    stop_reason: Option<Str<'a>>,
}

#[derive(Default)]
pub(super) struct Events {
    open: Block,
    stop_reason: Option<String>,
    /// The input that was not cached, which Anthropic counts apart from the rest.
    uncached: u64,
}

#[derive(Default)]
enum Block {
    #[default]
    Plain,
    Thinking {
        place: Place,
        text: String,
        signature: String,
    },
    /// A block such as the call of one of Anthropic's own tools, whose input belongs to no call of ours.
    Unknown,
}

impl Reader for Events {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure> {
        let data: Data<'_> = serde_json::from_str(&event.data)?;
        let kind = if data.kind.is_some() {
            text(&data.kind)
        } else {
            &event.name
        };
        let delta = data.delta.unwrap_or_default();
        match kind {
            _ if kind == "error" || data.error.is_some() => {
                return Err(Failure::reported(&event.data));
            }
            "message_start" => self.count(&data.message["usage"], draft),
            "content_block_start" => self.start(data.content_block, data.index, draft)?,
            "content_block_delta" => match &mut self.open {
                Block::Thinking {
                    text: thought,
                    signature,
                    ..
                } => {
                    thought.push_str(text(&delta.thinking));
                    signature.push_str(text(&delta.signature));
                    draft.reasoning_bytes +=
                        text(&delta.thinking).len() + text(&delta.signature).len();
                }
                Block::Plain => {
                    draft.text.push_str(text(&delta.text));
                    draft.calls.extend(data.index, text(&delta.partial_json));
                }
                Block::Unknown => {}
            },
            "content_block_stop" => self.finish(draft),
            "message_delta" => {
                self.count(&data.usage, draft);
                self.stop_reason = delta
                    .stop_reason
                    .map(|reason| reason.0.into_owned())
                    .or(self.stop_reason.take());
            }
            "message_stop" => {
                draft.is_closed = true;
                self.stop_reason
                    .iter()
                    .try_for_each(|reason| draft.end(reason))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, draft: &mut Draft) {
        if let Block::Thinking {
            place,
            text,
            signature,
        } = std::mem::take(&mut self.open)
        {
            draft.keep(place, Thought::Signature(signature));
            draft.keep(place, Thought::Text(text));
        }
    }
}

impl Events {
    fn start(
        &mut self,
        block: Value,
        index: Option<i64>,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        self.finish(draft);
        match string(&block["type"]) {
            "text" => draft.text.push_str(string(&block["text"])),
            "tool_use" => {
                // The block opens with an empty input, which must not pass for that of a call that was cut off.
                let input = Some(&block["input"])
                    .filter(|input| **input != json!({}))
                    .map(arguments);
                let (id, name) = (string(&block["id"]), string(&block["name"]));
                draft.calls.begin(Piece {
                    index,
                    id,
                    name,
                    arguments: &input.unwrap_or_default(),
                })?;
            }
            "thinking" => {
                let [text, signature] =
                    ["thinking", "signature"].map(|field| string(&block[field]).to_owned());
                draft.reasoning_bytes += text.len() + signature.len();
                self.open = Block::Thinking {
                    place: draft.here(),
                    text,
                    signature,
                };
            }
            "redacted_thinking" => {
                draft.reasoning_bytes += block.to_string().len();
                draft.keep(draft.here(), Thought::Block(block));
            }
            _ => self.open = Block::Unknown,
        }
        Ok(())
    }

    /// Each event gives the counts so far, or leaves some out.
    fn count(&mut self, json: &Value, draft: &mut Draft) {
        if !json.is_object() {
            return;
        }
        let usage = draft.usage.get_or_insert_with(Usage::default);
        for (so_far, given) in [
            (&mut self.uncached, &json["input_tokens"]),
            (&mut usage.cached, &json["cache_read_input_tokens"]),
            (
                &mut usage.cache_written,
                &json["cache_creation_input_tokens"],
            ),
            (&mut usage.output, &json["output_tokens"]),
            (
                &mut usage.reasoning,
                &json["output_tokens_details"]["thinking_tokens"],
            ),
        ] {
            *so_far = count(given).max(*so_far);
        }
        usage.input = self
            .uncached
            .saturating_add(usage.cached)
            .saturating_add(usage.cache_written);
    }
}
