//! OpenAI's Responses API. Nothing is stored at OpenAI, so reasoning comes back encrypted.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Ask, Loose, Reader, Str, arguments, count, object, parts, requires_tool, string, text,
};
use crate::message::reasoning::{Place, Thought};
use crate::message::{File, Usage};
use crate::provider::calls::Piece;
use crate::provider::draft::Draft;
use crate::provider::failure::Failure;
use crate::provider::frames::Event;
use crate::provider::history::{Part, Reply, Turn};
use crate::provider::quirks::Quirk;
use crate::provider::strict;

pub(super) fn body(ask: &Ask<'_>) -> Value {
    let settings = &ask.request.settings;
    let tools = ask.request.tools.iter().map(|tool| {
        // A tool is strict unless it says otherwise, and then its optional arguments are required.
        json!({
            "type": "function", "name": tool.name, "description": tool.description,
            "parameters": tool.parameters, "strict": false,
        })
    });
    let schema = ask
        .request
        .schema
        .as_ref()
        .filter(|_| !ask.quirks.has(Quirk::NoFormat));
    let format = (schema.and_then(strict::for_openai))
        .map(|schema| json!({ "type": "json_schema", "name": "reply", "strict": true, "schema": schema }));
    let mut input = Vec::new();
    for turn in &ask.history.turns {
        match turn {
            Turn::System(text) => input.push(json!({ "role": "system", "content": text })),
            Turn::User(message) => {
                let content = said(message.text(), message.files());
                input.push(object([("role", "user".into()), ("content", content)]));
            }
            Turn::Reply(reply) => add_reply(reply, &mut input),
            Turn::Results(results) => input.extend(results.iter().map(|result| {
                let output = said(result.message.text(), result.files);
                json!({ "type": "function_call_output", "call_id": result.id, "output": output })
            })),
        }
    }
    object([
        ("model", ask.model.into()),
        ("store", false.into()),
        ("stream", true.into()),
        (
            "include",
            (!ask.quirks.has(Quirk::NoReplay))
                .then(|| json!(["reasoning.encrypted_content"]))
                .into(),
        ),
        ("reasoning", object([("effort", json!(settings.effort))])),
        ("tools", tools.collect()),
        (
            "tool_choice",
            requires_tool(ask).then_some("required").into(),
        ),
        ("input", input.into()),
        ("text", object([("format", format.into())])),
        ("temperature", settings.temperature.into()),
        ("top_p", settings.top_p.into()),
        ("stop", json!(settings.stop)),
        ("max_output_tokens", settings.max_tokens.into()),
    ])
}

fn said(text: &str, files: &[File]) -> Value {
    let text_part = |text: &str| json!({ "type": "input_text", "text": text });
    parts::content(text, files, text_part, parts::responses)
}

/// A stored block is a reasoning item, or the id and phase of the message or call that follows it.
fn add_reply(reply: &Reply<'_>, input: &mut Vec<Value>) {
    let (mut message, mut calls) = (&Value::Null, Vec::new());
    for part in reply.parts() {
        match part {
            Part::Thought(Thought::Block(item)) => match string(&item["type"]) {
                "message" => message = item,
                "function_call" => calls.push(item),
                _ => input.push(item.clone()),
            },
            Part::Thought(Thought::Signature(sealed)) => {
                input.push(
                    json!({ "type": "reasoning", "encrypted_content": sealed, "summary": [] }),
                );
            }
            Part::Thought(Thought::Text(_)) => {}
            Part::Text(text) => {
                let stored = std::mem::replace(&mut message, &Value::Null);
                input.push(object([
                    ("type", "message".into()),
                    ("role", "assistant".into()),
                    ("id", stored["id"].clone()),
                    ("status", stored.get("id").map(|_| "completed").into()),
                    ("phase", stored["phase"].clone()),
                    (
                        "content",
                        json!([{ "type": "output_text", "text": text, "annotations": [] }]),
                    ),
                ]));
            }
            Part::Call(call) => {
                let stored = calls.iter().find(|item| item["call_id"] == call.id);
                input.push(object([
                    ("type", "function_call".into()),
                    ("id", stored.map(|item| item["id"].clone()).into()),
                    ("call_id", call.id.as_str().into()),
                    ("name", call.name.into()),
                    ("arguments", call.arguments.to_string().into()),
                ]));
            }
        }
    }
}

#[derive(Deserialize)]
struct Data<'a> {
    #[serde(borrow, rename = "type")]
    kind: Option<Str<'a>>,
    output_index: Option<i64>,
    delta: Option<Loose<'a>>,
    #[serde(default)]
    item: Value,
    #[serde(default)]
    response: Value,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Default)]
pub(super) struct Events {
    /// The end of the items that are done.
    settled: Place,
    has_items: bool,
    /// OpenAI ties a reasoning item to the ids of the items after it. Without one, it refuses those ids.
    keeps_ids: bool,
}

impl Reader for Events {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure> {
        let data: Data<'_> = serde_json::from_str(&event.data)?;
        let kind = if data.kind.is_some() {
            text(&data.kind)
        } else {
            &event.name
        };
        let delta = data.delta.as_ref().map(Loose::text).unwrap_or_default();
        match kind {
            _ if kind == "error" || data.error.is_some() => {
                return Err(Failure::reported(&event.data));
            }
            "response.output_text.delta" => draft.text.push_str(&delta),
            "response.refusal.delta" => draft.refusal.push_str(&delta),
            "response.function_call_arguments.delta" => {
                draft.calls.extend(data.output_index, &delta)
            }
            "response.output_item.added" if data.item["type"] == "function_call" => {
                draft.calls.begin(call(
                    &data.item,
                    data.output_index,
                    &arguments(&data.item["arguments"]),
                ))?;
            }
            "response.output_item.done" => self.item(data.item, data.output_index, draft)?,
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.close(kind.trim_start_matches("response."), data.response, draft)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Events {
    fn item(
        &mut self,
        mut item: Value,
        index: Option<i64>,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        self.has_items = true;
        let id = if self.keeps_ids {
            item["id"].clone()
        } else {
            Value::Null
        };
        let mut place = self.settled;
        let kept = match string(&item["type"]) {
            "reasoning" => {
                let is_replayable = !string(&item["encrypted_content"]).is_empty()
                    || item["content"].get(0).is_some();
                self.keeps_ids |= is_replayable;
                item["summary"] = item["summary"]
                    .take()
                    .as_array()
                    .cloned()
                    .unwrap_or_default()
                    .into();
                // OpenAI writes a status on the item, but does not take one back.
                if let Some(fields) = item.as_object_mut() {
                    fields.retain(|key, value| key != "status" && !value.is_null());
                }
                is_replayable.then_some(item)
            }
            "message" => {
                self.message(&item, draft);
                (!id.is_null() || !item["phase"].is_null()).then(|| {
                    object([
                        ("type", "message".into()),
                        ("id", id),
                        ("phase", item["phase"].clone()),
                    ])
                })
            }
            "function_call" => {
                place.calls =
                    draft
                        .calls
                        .settle(call(&item, index, &arguments(&item["arguments"])))?;
                self.settled.calls = self.settled.calls.max(place.calls + 1);
                (!id.is_null()).then(
                    || json!({ "type": "function_call", "id": id, "call_id": item["call_id"] }),
                )
            }
            _ => None,
        };
        if let Some(kept) = kept {
            draft.reasoning_bytes += kept.to_string().len();
            draft.keep(place, Thought::Block(kept));
        }
        Ok(())
    }

    /// Takes the content of a whole message, unless that has been streamed.
    fn message(&mut self, item: &Value, draft: &mut Draft) {
        let parts = || item["content"].as_array().into_iter().flatten();
        let texts = || parts().map(|part| string(&part["text"]));
        if draft.text.len() == self.settled.text {
            draft.text.extend(texts());
        }
        if draft.refusal.is_empty() {
            draft
                .refusal
                .extend(parts().map(|part| string(&part["refusal"])));
        }
        self.settled.text = draft
            .text
            .len()
            .min(self.settled.text + texts().map(str::len).sum::<usize>());
    }

    fn close(
        &mut self,
        outcome: &str,
        mut response: Value,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        if !response["error"].is_null() {
            return Err(Failure::reported_as(&response));
        }
        draft.is_closed = true;
        draft.usage = response
            .get("usage")
            .filter(|usage| usage.is_object())
            .map(usage);

        // Some servers give items only here.
        let had_items = self.has_items;
        if let Some(Value::Array(output)) = response.get_mut("output").map(Value::take) {
            for (index, item) in (0..).zip(output) {
                let is_new_call = item["type"] == "function_call"
                    && !draft.calls.has_id(string(&item["call_id"]));
                if !had_items || is_new_call {
                    self.item(item, Some(index), draft)?;
                }
            }
        }
        draft.heed(string(&response["incomplete_details"]["reason"]))?;
        draft.heed(string(&response["status"]))?;
        draft.end(outcome)
    }
}

fn call<'a>(item: &'a Value, index: Option<i64>, arguments: &'a str) -> Piece<'a> {
    Piece {
        index,
        id: string(&item["call_id"]),
        name: string(&item["name"]),
        arguments,
    }
}

fn usage(json: &Value) -> Usage {
    Usage {
        cached: count(&json["input_tokens_details"]["cached_tokens"]),
        cache_written: count(&json["input_tokens_details"]["cache_write_tokens"]),
        reasoning: count(&json["output_tokens_details"]["reasoning_tokens"]),
        ..Usage::new(count(&json["input_tokens"]), count(&json["output_tokens"]))
    }
}
