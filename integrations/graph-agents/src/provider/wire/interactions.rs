//! Gemini's Interactions API.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Ask, Reader, STAND_IN_SIGNATURE, Str, arguments, count, gemini, object, parts, prompt,
    requires_tool, string, text,
};
use crate::message::reasoning::Thought;
use crate::message::{File, Usage};
use crate::provider::calls::Piece;
use crate::provider::draft::Draft;
use crate::provider::failure::Failure;
use crate::provider::frames::Event;
use crate::provider::history::{Part, Reply, Turn};

pub(super) fn body(ask: &Ask<'_>) -> Value {
    let settings = &ask.request.settings;
    let tools = ask.request.tools.iter().map(|tool| {
        json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters })
    });
    let mut steps = Vec::new();
    for turn in &ask.history.turns {
        match turn {
            Turn::System(_) => {}
            Turn::User(message) => {
                let said = content(message.text(), message.files());
                steps.push(json!({ "type": "user_input", "content": said }));
            }
            Turn::Reply(reply) => add_reply(reply, &mut steps),
            Turn::Results(results) => steps.extend(results.iter().map(|result| {
                let said = content(result.message.text(), result.files);
                json!({ "type": "function_result", "call_id": result.id, "name": result.name, "result": said })
            })),
        }
    }
    let format = (ask.request.schema.as_ref())
        .map(|schema| json!({ "type": "text", "mime_type": "application/json", "schema": schema }));
    let config = object([
        ("max_output_tokens", settings.max_tokens.into()),
        ("stop_sequences", json!(settings.stop)),
        ("seed", settings.seed.into()),
        (
            "thinking_level",
            settings.effort.map(gemini::thinking_level).into(),
        ),
        ("tool_choice", requires_tool(ask).then_some("any").into()),
        ("temperature", settings.temperature.into()),
        ("top_p", settings.top_p.into()),
    ]);
    object([
        ("model", ask.model.into()),
        ("store", true.into()),
        ("stream", true.into()),
        ("system_instruction", prompt(ask, "\n\n").into()),
        ("tools", tools.collect()),
        ("input", steps.into()),
        ("response_format", format.into()),
        ("generation_config", config),
    ])
}

fn content(text: &str, files: &[File]) -> Value {
    parts::list(text, files, parts::typed_text, parts::interactions).into()
}

fn add_reply(reply: &Reply<'_>, steps: &mut Vec<Value>) {
    let thought = |signature: &str| json!({ "type": "thought", "signature": signature });
    let mut has_thought = false;
    for part in reply.parts() {
        match part {
            Part::Thought(Thought::Signature(signature)) => {
                steps.push(thought(signature));
                has_thought = true;
            }
            Part::Thought(_) => {}
            Part::Text(text) => {
                steps.push(json!({ "type": "model_output", "content": content(text, &[]) }))
            }
            Part::Call(call) => {
                // A call is refused unless a signed thought comes before it.
                steps.extend((!has_thought).then(|| thought(STAND_IN_SIGNATURE)));
                has_thought = true;
                steps.push(json!({ "type": "function_call", "id": call.id, "name": call.name, "arguments": call.arguments }));
            }
        }
    }
}

#[derive(Deserialize)]
struct Data<'a> {
    #[serde(borrow)]
    event_type: Option<Str<'a>>,
    index: Option<i64>,
    delta: Option<Delta<'a>>,
    status: Option<String>,
    #[serde(default)]
    step: Value,
    #[serde(default)]
    interaction: Value,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    text: Option<Str<'a>>,
    signature: Option<Str<'a>>,
    #[serde(default)]
    arguments: Value,
}

#[derive(Default)]
pub(super) struct Events {
    status: Option<String>,
}

impl Reader for Events {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure> {
        let data: Data<'_> = serde_json::from_str(&event.data)?;
        let (delta, step) = (data.delta.unwrap_or_default(), &data.step);
        match (text(&data.event_type), text(&delta.kind)) {
            _ if data.error.is_some() => return Err(Failure::reported(&event.data)),
            ("step.start", _) if step["type"] == "function_call" => {
                let (id, name) = (string(&step["id"]), string(&step["name"]));
                draft.calls.begin(Piece {
                    index: data.index,
                    id,
                    name,
                    arguments: &arguments(&step["arguments"]),
                })?;
            }
            ("step.delta", "text") => draft.text.push_str(text(&delta.text)),
            ("step.delta", "arguments_delta") => {
                draft.calls.extend(data.index, string(&delta.arguments))
            }
            ("step.delta", "thought_signature") if !text(&delta.signature).is_empty() => {
                draft.reasoning_bytes += text(&delta.signature).len();
                draft.keep(
                    draft.here(),
                    Thought::Signature(text(&delta.signature).to_owned()),
                );
            }
            ("interaction.status_update", _) => self.status = data.status,
            ("interaction.completed", _) => {
                let interaction = &data.interaction;
                if let Some(error) = interaction["errors"]
                    .get(0)
                    .filter(|_| interaction["status"] == "failed")
                {
                    return Err(Failure::reported_as(error));
                }
                draft.is_closed = true;
                draft.usage = interaction
                    .get("usage")
                    .filter(|usage| usage.is_object())
                    .map(usage);
                draft.end(
                    interaction["status"]
                        .as_str()
                        .or(self.status.as_deref())
                        .unwrap_or("completed"),
                )?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn usage(json: &Value) -> Usage {
    let total = |kind| count(&json[format!("total_{kind}_tokens")]);
    Usage {
        cached: total("cached"),
        reasoning: total("thought"),
        ..Usage::new(
            total("input").saturating_add(total("tool_use")),
            total("output").saturating_add(total("thought")),
        )
    }
}
