//! Amazon Bedrock's Converse API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Ask, Reader, Str, claude, count, gemini, object, parts, requires_tool, string, text};
use crate::message::reasoning::{Place, Thought};
use crate::message::{File, Usage};
use crate::model::Effort;
use crate::provider::calls::Piece;
use crate::provider::draft::Draft;
use crate::provider::failure::Failure;
use crate::provider::frames::Event;
use crate::provider::history::{Outcome, Part, Reply, Turn};
use crate::provider::names;

pub(super) fn body(ask: &Ask<'_>) -> Value {
    let settings = &ask.request.settings;
    let tools = ask.request.tools.iter().map(|tool| {
        let schema = json!({ "json": tool.parameters });
        let description = Some(tool.description.as_str()).filter(|text| !text.is_empty());
        let spec = [
            ("name", tool.name.as_str().into()),
            ("description", description.into()),
            ("inputSchema", schema),
        ];
        object([("toolSpec", object(spec))])
    });
    let choice =
        (requires_tool(ask) && names::is_claude_or_nova(ask.model)).then(|| json!({ "any": {} }));
    let mut system: Vec<_> = ask
        .history
        .prompts()
        .iter()
        .map(|text| json!({ "text": text }))
        .collect();
    let mut messages = messages(ask);
    if ask.caches_prompts && names::is_claude_or_nova(ask.model) {
        let ends = [
            Some(&mut system),
            messages.last_mut().map(|(_, blocks)| blocks),
        ];
        for blocks in ends
            .into_iter()
            .flatten()
            .filter(|blocks| !blocks.is_empty())
        {
            blocks.push(json!({ "cachePoint": { "type": "default" } }));
        }
    }
    let messages = messages
        .into_iter()
        .map(|(role, blocks)| object([("role", role.into()), ("content", blocks.into())]));
    let config = object([
        ("maxTokens", max_tokens(ask).into()),
        ("temperature", settings.temperature.into()),
        ("topP", settings.top_p.into()),
        ("stopSequences", json!(settings.stop)),
    ]);
    object([
        ("system", system.into()),
        (
            "toolConfig",
            object([("tools", tools.collect()), ("toolChoice", choice.into())]),
        ),
        ("messages", messages.collect()),
        ("inferenceConfig", config),
        ("additionalModelRequestFields", thinking(ask)),
    ])
}

fn max_tokens(ask: &Ask<'_>) -> Option<u32> {
    let settings = &ask.request.settings;
    settings.max_tokens.or(match ask.model {
        model if names::is_claude(model) => Some(claude::max_tokens(ask)),
        // Nova refuses a limit while it thinks hard.
        model if model.contains("amazon.") => settings.effort.is_none().then_some(5000),
        model if model.contains("openai.") => Some(16_384),
        _ => Some(4096),
    })
}

fn thinking(ask: &Ask<'_>) -> Value {
    match ask.request.settings.effort {
        _ if names::is_claude(ask.model) => {
            let (thinking, effort) = claude::thinking(ask);
            object([
                ("thinking", thinking),
                ("output_config", object([("effort", effort)])),
            ])
        }
        Some(Effort::None) if ask.model.contains("amazon.") => Value::Null,
        Some(effort) if ask.model.contains("amazon.") => {
            let level = if effort == Effort::Minimal {
                "low"
            } else {
                gemini::thinking_level(effort)
            };
            json!({ "reasoningConfig": { "type": "enabled", "maxReasoningEffort": level } })
        }
        effort => object([("reasoning_effort", json!(effort))]),
    }
}

/// Bedrock wants the user and the model to take turns.
fn messages(ask: &Ask<'_>) -> Vec<(&'static str, Vec<Value>)> {
    let mut messages: Vec<(_, Vec<_>)> = Vec::new();
    let mut documents = 0;
    let mut said = |text: &str, files: &[File]| {
        // A document is refused unless some text comes with it.
        let is_bare = text.trim().is_empty() && !files.is_empty();
        let text = if is_bare { "[attached]" } else { text };
        parts::list(text, files, parts::bare_text, |file| {
            parts::bedrock(file, &mut documents)
        })
    };
    for turn in &ask.history.turns {
        let (role, blocks) = match turn {
            Turn::System(_) => continue,
            Turn::User(message) => ("user", said(message.text(), message.files())),
            Turn::Reply(reply) => ("assistant", blocks(reply, ask)),
            Turn::Results(results) if ask.request.tools.is_empty() => {
                let told = results.iter().flat_map(|it| {
                    said(
                        &format!("[{} returned] {}", it.name, it.message.text()),
                        it.files,
                    )
                });
                ("user", told.collect())
            }
            Turn::Results(results) => {
                let blocks =
                    (results.iter()).map(|it| result(it, said(it.message.text(), it.files), ask));
                ("user", blocks.collect())
            }
        };
        match messages.last_mut() {
            Some((last, so_far)) if *last == role => so_far.extend(blocks),
            _ => messages.push((role, blocks)),
        }
    }
    messages
}

/// Signed reasoning is stored as its signature and then its text, and redacted reasoning as a signature alone.
/// Bedrock refuses calls and results in a request that offers no tools, so they are then told as text.
fn blocks(reply: &Reply<'_>, ask: &Ask<'_>) -> Vec<Value> {
    let mut blocks = Vec::new();
    let mut parts = reply.parts().into_iter().peekable();
    while let Some(part) = parts.next() {
        blocks.push(match (part, parts.peek()) {
            (Part::Thought(Thought::Signature(signature)), Some(Part::Thought(Thought::Text(text)))) => {
                json!({ "reasoningContent": { "reasoningText": { "text": text, "signature": signature } } })
            }
            (Part::Thought(Thought::Signature(sealed)), _) => json!({ "reasoningContent": { "redactedContent": sealed } }),
            (Part::Thought(_), _) => continue,
            (Part::Text(text), _) => json!({ "text": text }),
            (Part::Call(call), _) if ask.request.tools.is_empty() => {
                json!({ "text": format!("[called {}({})]", call.name, call.arguments) })
            }
            (Part::Call(call), _) => json!({ "toolUse": { "toolUseId": call.id, "name": call.name, "input": call.arguments } }),
        });
    }
    blocks
}

fn result(result: &Outcome<'_>, content: Vec<Value>, ask: &Ask<'_>) -> Value {
    let fields = [
        ("toolUseId", result.id.as_str().into()),
        ("content", content.into()),
        (
            "status",
            (result.message.is_error() && names::is_claude_or_nova(ask.model))
                .then_some("error")
                .into(),
        ),
    ];
    object([("toolResult", object(fields))])
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    content_block_index: Option<i64>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    stop_reason: Option<Str<'a>>,
    #[serde(default)]
    start: Value,
    usage: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Delta<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    tool_use: Option<Input<'a>>,
    reasoning_content: Option<Thinking<'a>>,
}

#[derive(Deserialize)]
struct Input<'a> {
    #[serde(borrow)]
    input: Option<Str<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thinking<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    signature: Option<Str<'a>>,
    redacted_content: Option<Str<'a>>,
}

/// The block of reasoning that is being streamed.
#[derive(Default)]
pub(super) struct Events {
    place: Option<Place>,
    text: String,
    signature: String,
    redacted: String,
}

impl Reader for Events {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure> {
        let data: Data<'_> = serde_json::from_str(&event.data)?;
        let (index, delta) = (data.content_block_index, data.delta.unwrap_or_default());
        match &*event.name {
            "contentBlockStart" if data.start["toolUse"].is_object() => {
                let [id, name] =
                    ["toolUseId", "name"].map(|field| string(&data.start["toolUse"][field]));
                draft.calls.begin(Piece {
                    index,
                    id,
                    name,
                    arguments: "",
                })?;
            }
            "contentBlockDelta" => {
                draft.text.push_str(text(&delta.text));
                if let Some(more) = &delta.tool_use {
                    draft.calls.extend(index, text(&more.input));
                }
                if let Some(more) = &delta.reasoning_content {
                    self.place.get_or_insert(draft.here());
                    for (so_far, more) in [
                        (&mut self.text, text(&more.text)),
                        (&mut self.signature, text(&more.signature)),
                        (&mut self.redacted, text(&more.redacted_content)),
                    ] {
                        so_far.push_str(more);
                        draft.reasoning_bytes += more.len();
                    }
                }
            }
            "contentBlockStop" => self.finish(draft),
            "messageStop" => draft.end(text(&data.stop_reason))?,
            "metadata" => {
                draft.usage = data.usage.as_ref().map(usage);
                draft.is_closed = draft.ending.is_some();
            }
            name if name.ends_with("Exception") => {
                return Err(Failure::reported_as(
                    &json!({ "type": name, "message": event.data }),
                ));
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, draft: &mut Draft) {
        let block = std::mem::take(self);
        let place = block.place.unwrap_or_default();
        // Models that do not sign their reasoning refuse to be shown it.
        if !block.signature.is_empty() {
            draft.keep(place, Thought::Signature(block.signature));
            draft.keep(place, Thought::Text(block.text));
        }
        if !block.redacted.is_empty() {
            draft.keep(place, Thought::Signature(block.redacted));
        }
    }
}

fn usage(json: &Value) -> Usage {
    let (cached, cache_written) = (
        count(&json["cacheReadInputTokens"]),
        count(&json["cacheWriteInputTokens"]),
    );
    let input = count(&json["inputTokens"])
        .saturating_add(cached)
        .saturating_add(cache_written);
    Usage {
        cached,
        cache_written,
        ..Usage::new(input, count(&json["outputTokens"]))
    }
}
