//! Gemini's `generateContent` API, at Google AI and at Vertex.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Ask, Reader, STAND_IN_SIGNATURE, Str, arguments, count, object, parts, prompt, requires_tool,
    string, text,
};
use crate::message::Usage;
use crate::message::reasoning::{Place, Thought};
use crate::model::Effort;
use crate::provider::calls::Piece;
use crate::provider::draft::Draft;
use crate::provider::failure::Failure;
use crate::provider::frames::Event;
use crate::provider::history::{Outcome, Reply, Turn};
use crate::provider::ids::MADE_UP_ID;
use crate::provider::names;
use crate::provider::quirks::Quirk;

pub(super) fn body(ask: &Ask<'_>) -> Value {
    let (settings, schema) = (&ask.request.settings, &ask.request.schema);
    let tools: Vec<_> = (ask.request.tools.iter())
        .map(|tool| json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters }))
        .collect();
    let contents = ask.history.turns.iter().filter_map(|turn| {
        let (role, parts) = match turn {
            Turn::System(_) => return None,
            Turn::User(message) => {
                let (text, files) = (message.text(), message.files());
                (
                    "user",
                    parts::list(text, files, parts::bare_text, parts::gemini).into(),
                )
            }
            Turn::Reply(reply) => ("model", parts(reply, ask.quirks.has(Quirk::WantsSignature))),
            Turn::Results(results) => ("user", results.iter().map(result).collect()),
        };
        Some(object([("role", role.into()), ("parts", parts)]))
    });
    let config = object([
        (
            "thinkingConfig",
            settings
                .effort
                .map(|effort| thinking(ask.model, effort))
                .into(),
        ),
        (
            "responseMimeType",
            schema.as_ref().map(|_| "application/json").into(),
        ),
        ("responseJsonSchema", schema.clone().into()),
        ("temperature", settings.temperature.into()),
        ("topP", settings.top_p.into()),
        ("stopSequences", json!(settings.stop)),
        ("maxOutputTokens", settings.max_tokens.into()),
        ("seed", settings.seed.into()),
    ]);
    object([
        (
            "systemInstruction",
            prompt(ask, "\n")
                .map(|text| json!({ "parts": [{ "text": text }] }))
                .into(),
        ),
        (
            "tools",
            (!tools.is_empty())
                .then(|| json!([{ "functionDeclarations": tools }]))
                .into(),
        ),
        (
            "toolConfig",
            requires_tool(ask)
                .then(|| json!({ "functionCallingConfig": { "mode": "ANY" } }))
                .into(),
        ),
        ("contents", contents.collect()),
        ("generationConfig", config),
    ])
}

pub(super) fn thinking_level(effort: Effort) -> &'static str {
    match effort {
        Effort::None | Effort::Minimal => "minimal",
        Effort::Low => "low",
        Effort::Medium => "medium",
        Effort::High | Effort::XHigh | Effort::Max => "high",
    }
}

fn thinking(model: &str, effort: Effort) -> Value {
    if names::is_new_gemini(model) || names::version(model, "gemma") >= Some((4, 0)) {
        return json!({ "thinkingLevel": thinking_level(effort).to_uppercase() });
    }
    let budget = match effort {
        Effort::None => 0,
        Effort::Minimal | Effort::Low => 1000,
        Effort::Medium => 8000,
        Effort::High | Effort::XHigh | Effort::Max => 24_000,
    };
    json!({ "thinkingBudget": budget })
}

/// A call holds its own signature. One that no call holds came with the text.
fn parts(reply: &Reply<'_>, wants_signature: bool) -> Value {
    let signature = reply
        .thoughts()
        .iter()
        .rev()
        .find_map(|thought| match thought {
            Thought::Signature(signature)
                if reply
                    .calls
                    .iter()
                    .all(|call| call.signature != Some(signature)) =>
            {
                Some(signature.as_str())
            }
            _ => None,
        });
    let text = (!reply.text.trim().is_empty()).then(|| {
        object([
            ("text", reply.text.into()),
            ("thoughtSignature", signature.into()),
        ])
    });
    let calls = reply.calls.iter().enumerate().map(|(index, call)| {
        let mut function = object([("id", own_id(&call.id).into()), ("name", call.name.into())]);
        function["args"] = call.arguments.clone();
        let stray = signature.filter(|_| reply.text.trim().is_empty());
        let fallback = stray
            .or(wants_signature.then_some(STAND_IN_SIGNATURE))
            .filter(|_| index == 0);
        object([
            ("functionCall", function),
            ("thoughtSignature", call.signature.or(fallback).into()),
        ])
    });
    text.into_iter().chain(calls).collect()
}

fn result(result: &Outcome<'_>) -> Value {
    let response = json!({ "name": result.name, "content": result.message.text() });
    let fields = [
        ("name", result.name.into()),
        ("response", response),
        ("parts", result.files.iter().map(parts::gemini).collect()),
        ("id", own_id(&result.id).into()),
    ];
    object([("functionResponse", object(fields))])
}

fn own_id(id: &str) -> Option<&str> {
    Some(id).filter(|id| !id.is_empty() && !id.starts_with(MADE_UP_ID))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    usage_metadata: Option<Counts>,
    #[serde(default)]
    prompt_feedback: Value,
    error: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    #[serde(borrow)]
    content: Option<Content<'a>>,
    finish_reason: Option<Str<'a>>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<Str<'a>>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    function_call: Option<Value>,
}

/// Every event has these, so they have a type of their own.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Counts {
    prompt_token_count: Option<Value>,
    #[serde(default)]
    tool_use_prompt_token_count: Value,
    #[serde(default)]
    cached_content_token_count: Value,
    #[serde(default)]
    candidates_token_count: Value,
    #[serde(default)]
    thoughts_token_count: Value,
}

pub(super) struct Events;

impl Reader for Events {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure> {
        let data: Data<'_> = serde_json::from_str(&event.data)?;
        if data.error.is_some() {
            return Err(Failure::reported(&event.data));
        }
        if let Some(reason) = data.prompt_feedback["blockReason"].as_str() {
            return Err(Failure::withheld(reason));
        }
        draft.usage = data.usage_metadata.and_then(usage).or(draft.usage);
        let Some(candidate) = data.candidates.into_iter().flatten().next() else {
            return Ok(());
        };
        for part in candidate
            .content
            .and_then(|content| content.parts)
            .into_iter()
            .flatten()
        {
            read_part(part, draft)?;
        }
        match text(&candidate.finish_reason) {
            "" | "FINISH_REASON_UNSPECIFIED" => Ok(()),
            reason => draft.end(reason),
        }
    }
}

fn read_part(part: Part<'_>, draft: &mut Draft) -> Result<(), Failure> {
    draft.reasoning_bytes += part.thought_signature.as_ref().map_or(0, String::len);
    if let Some(function) = &part.function_call {
        let name = string(&function["name"]);
        let made_up = format!("{MADE_UP_ID}{name}#{}", draft.calls.len());
        let id = function["id"].as_str().unwrap_or(&made_up);
        let call = draft.calls.begin(Piece {
            index: None,
            id,
            name,
            arguments: &arguments(&function["args"]),
        })?;
        call.signature = part.thought_signature;
        return Ok(());
    }
    if part.thought != Some(true) {
        draft.text.push_str(text(&part.text));
    }
    if let Some(signature) = part.thought_signature {
        draft.keep(Place::default(), Thought::Signature(signature));
    }
    Ok(())
}

fn usage(counts: Counts) -> Option<Usage> {
    let input = count(&counts.prompt_token_count?)
        .saturating_add(count(&counts.tool_use_prompt_token_count));
    let reasoning = count(&counts.thoughts_token_count);
    Some(Usage {
        cached: count(&counts.cached_content_token_count),
        reasoning,
        ..Usage::new(
            input,
            count(&counts.candidates_token_count).saturating_add(reasoning),
        )
    })
}
