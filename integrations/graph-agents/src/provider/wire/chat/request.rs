use serde_json::{Value, json};

use super::thinking_chunk;
use crate::message::Message;
use crate::message::reasoning::Thought;
use crate::model::Effort;
use crate::provider::history::{Reply, Turn};
use crate::provider::quirks::{Quirk, Quirks};
use crate::provider::wire::{Ask, STAND_IN_SIGNATURE, object, parts, requires_tool};
use crate::provider::{names, strict};
use crate::schema::sorted;

pub(in crate::provider::wire) fn body(ask: &Ask<'_>) -> Value {
    let (settings, has) = (&ask.request.settings, |quirk| ask.quirks.has(quirk));
    let tools = ask.request.tools.iter().map(|tool| {
        let function = json!({
            "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false,
        });
        object([("type", "function".into()), ("function", function)])
    });
    let has_new_limit = has(Quirk::NewTokenLimit) && !has(Quirk::OldTokenLimit);
    let thinking = settings.effort.filter(|_| has(Quirk::ThinkingSwitch));
    let switch =
        |effort| json!({ "type": if effort == Effort::None { "disabled" } else { "enabled" } });
    let caches = ask.caches_prompts && names::is_claude(ask.model);
    object([
        ("model", ask.model.into()),
        ("stream", true.into()),
        (
            "stream_options",
            (!has(Quirk::NoStreamOptions))
                .then(|| json!({ "include_usage": true }))
                .into(),
        ),
        ("tools", tools.collect()),
        (
            "tool_choice",
            requires_tool(ask).then_some("required").into(),
        ),
        ("messages", messages(ask).into()),
        ("response_format", format(ask).into()),
        ("temperature", settings.temperature.into()),
        ("top_p", settings.top_p.into()),
        ("stop", json!(settings.stop)),
        (
            if has_new_limit {
                "max_completion_tokens"
            } else {
                "max_tokens"
            },
            settings.max_tokens.or(usual_limit(ask.model)).into(),
        ),
        (
            if has(Quirk::Mistral) {
                "random_seed"
            } else {
                "seed"
            },
            settings.seed.into(),
        ),
        (
            "reasoning_effort",
            json!(settings.effort.filter(|_| thinking != Some(Effort::None))),
        ),
        ("thinking", thinking.map(switch).into()),
        (
            "cache_control",
            caches.then(|| json!({ "type": "ephemeral" })).into(),
        ),
    ])
}

/// Fireworks stops early unless it is given a limit, and lowers one that is too high for most models.
fn usual_limit(model: &str) -> Option<u32> {
    let name = model.strip_prefix("accounts/fireworks/")?;
    Some(if name.contains("muse-glimmer-30b") {
        68_000
    } else {
        512_000
    })
}

fn format(ask: &Ask<'_>) -> Option<Value> {
    let schema = ask
        .request
        .schema
        .as_ref()
        .filter(|_| !ask.quirks.has(Quirk::NoFormat))?;
    if ask.quirks.has(Quirk::JsonMode) {
        return Some(json!({ "type": "json_object" }));
    }
    let schema = if ask.quirks.has(Quirk::StrictSchema) {
        strict::for_openai(schema)?
    } else {
        strict::for_compatible(schema.clone())
    };
    Some(
        json!({ "type": "json_schema", "json_schema": { "name": "reply", "strict": true, "schema": schema } }),
    )
}

fn messages(ask: &Ask<'_>) -> Vec<Value> {
    let turns = &ask.history.turns;
    // A server that has written `reasoning_content` may want it on every reply, whoever wrote that.
    let has_text = |reply: &Reply<'_>| matches!(reply.thoughts().first(), Some(Thought::Text(_)));
    let quirks = if turns
        .iter()
        .any(|turn| matches!(turn, Turn::Reply(reply) if has_text(reply)))
    {
        ask.quirks.with(Quirk::WantsReasoning)
    } else {
        ask.quirks
    };
    let mut messages = Vec::from_iter(schema_as_prompt(ask));
    for turn in turns {
        match turn {
            Turn::System(text) => messages.push(json!({ "role": "system", "content": text })),
            Turn::User(message) => {
                let follows_result = messages.last().is_some_and(|last| last["role"] == "tool");
                if follows_result && quirks.has(Quirk::ReplyAfterResults) {
                    messages.push(json!({ "role": "assistant", "content": "I have the results." }));
                }
                messages.push(user(message, quirks));
            }
            Turn::Reply(reply) => messages.push(assistant(reply, quirks)),
            Turn::Results(results) => messages.extend(results.iter().map(|result| {
                json!({ "role": "tool", "content": result.message.text(), "tool_call_id": result.id })
            })),
        }
    }
    messages
}

fn user(message: &Message, quirks: Quirks) -> Value {
    let file = if quirks.has(Quirk::Mistral) {
        parts::mistral
    } else {
        parts::chat
    };
    let content = parts::content(message.text(), message.files(), parts::typed_text, file);
    object([("role", "user".into()), ("content", content)])
}

/// A server that takes no schema must be told of it, unless the prompt does that already.
fn schema_as_prompt(ask: &Ask<'_>) -> Option<Value> {
    let schema = sorted(
        ask.request
            .schema
            .as_ref()
            .filter(|_| ask.quirks.has(Quirk::JsonMode))?,
    )
    .to_string();
    let rule = format!("Reply with JSON that fits this schema:\n{schema}");
    (!ask.request.prompt().contains(&schema)).then(|| json!({ "role": "system", "content": rule }))
}

fn assistant(reply: &Reply<'_>, quirks: Quirks) -> Value {
    let text = if reply.text.trim().is_empty() {
        ""
    } else {
        reply.text
    };
    let calls = reply.calls.iter().map(|call| {
        let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
        object([
            ("type", "function".into()),
            ("id", call.id.as_str().into()),
            ("function", function),
        ])
    });
    let mut message = object([
        ("role", "assistant".into()),
        ("content", text.into()),
        ("tool_calls", calls.collect()),
    ]);

    let takes_text = !quirks.has(Quirk::NoReasoningContent) && !quirks.has(Quirk::Mistral);
    if takes_text && quirks.has(Quirk::WantsReasoning) {
        message["reasoning_content"] = "".into();
    }
    if quirks.has(Quirk::WantsSignature)
        && reply.reasoning.is_none()
        && let Some(first) = message.pointer_mut("/tool_calls/0")
    {
        first["extra_content"] = json!({ "google": { "thought_signature": STAND_IN_SIGNATURE } });
    }
    for thought in reply.thoughts() {
        match thought {
            Thought::Text(thought) if takes_text => {
                message["reasoning_content"] = thought.as_str().into()
            }
            Thought::Text(thought) if quirks.has(Quirk::Mistral) => {
                restore(&mut message, "content", &thinking_chunk(thought));
            }
            Thought::Block(Value::Object(fields)) => {
                fields
                    .iter()
                    .for_each(|(field, stored)| restore(&mut message, field, stored));
            }
            _ => {}
        }
    }
    message
}

/// Puts back a field that the reply came with.
fn restore(message: &mut Value, field: &str, stored: &Value) {
    match field {
        "content" => {
            let text = message["content"].take();
            let text = (text != "").then(|| json!({ "type": "text", "text": text }));
            message["content"] = std::iter::once(stored.clone()).chain(text).collect();
        }
        "tool_calls" => {
            let calls = message
                .get_mut(field)
                .and_then(Value::as_array_mut)
                .into_iter()
                .flatten();
            for (call, extra) in calls.zip(stored.as_array().into_iter().flatten()) {
                if !extra.is_null() {
                    call["extra_content"] = extra.clone();
                }
            }
        }
        _ => message[field] = stored.clone(),
    }
}
