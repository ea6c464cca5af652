//! Writes messages as LangChain does.

use graph_agents::{__private::CallPiece, Message, ToolCall};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::json::Fields;

/// How the id of a message that was stored without one begins.
const UNNAMED: &str = "unnamed-";

/// The id that clients know a stored message by. One that has none is known by its place and its text.
pub(super) fn id_of(stored: &Value, place: usize) -> String {
    stored["id"].as_str().map_or_else(
        || {
            let text = stored["content"].as_str().unwrap_or_default();
            let digest = Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes());
            format!("{UNNAMED}{place}-{}", digest.simple())
        },
        String::from,
    )
}

pub(super) fn is_unnamed(id: &str) -> bool {
    id.starts_with(UNNAMED)
}

pub(crate) fn typed_message(message: &Message) -> Value {
    self::message(&json!(message), 0)
}

/// Converts the JSON of a [`Message`].
pub(super) fn message(stored: &Value, place: usize) -> Value {
    let kind = match stored["role"].as_str() {
        Some("user") => "human",
        Some("assistant") => "ai",
        role => role.unwrap_or_default(),
    };
    let mut shown = base(kind, id_of(stored, place), content(stored));
    if let Some(name) = stored.get("name") {
        shown["name"] = name.clone();
    }
    match kind {
        "ai" => {
            let calls = stored["tool_calls"].as_array().into_iter().flatten();
            let (valid, invalid): (Vec<_>, _) =
                calls.partition(|call| !call["arguments"].is_string());
            shown["tool_calls"] = valid.into_iter().map(tool_call).collect();
            shown["invalid_tool_calls"] = invalid.into_iter().map(tool_call).collect();
            shown["usage_metadata"] = usage(&stored["usage"]);
            if stored["truncated"] == true {
                shown["response_metadata"]["finish_reason"] = "length".into();
            }
        }
        "tool" => {
            let status = if stored["is_error"] == true {
                "error"
            } else {
                "success"
            };
            shown["status"] = status.into();
            shown["tool_call_id"] = stored["tool_call_id"].clone();
            shown["artifact"] = stored["artifact"].clone();
        }
        _ => {}
    }
    shown
}

fn base(kind: &str, id: String, content: Value) -> Value {
    // There is room for the fields that a reply or a result adds, and `json!` would copy the content.
    let mut fields = Fields::with_capacity(9);
    let base = [
        ("type", kind.into()),
        ("id", id.into()),
        ("content", content),
        ("name", Value::Null),
        ("additional_kwargs", json!({})),
        ("response_metadata", json!({})),
    ];
    fields.extend(base.map(|(name, value)| (name.into(), value)));
    fields.into()
}

fn content(stored: &Value) -> Value {
    let Some(files) = stored["files"].as_array().filter(|files| !files.is_empty()) else {
        return stored["content"].clone();
    };
    let text = Some(&stored["content"]).filter(|text| *text != "");
    let text = text.map(|text| json!({ "type": "text", "text": text }));
    text.into_iter().chain(files.iter().map(file)).collect()
}

fn file(stored: &Value) -> Value {
    let media_type = stored["media_type"].as_str().unwrap_or_default();
    match (media_type.starts_with("image/"), stored["$base64"].as_str()) {
        (true, Some(data)) => {
            json!({ "type": "image_url", "image_url": { "url": format!("data:{media_type};base64,{data}") } })
        }
        (true, None) => {
            json!({ "type": "image_url", "image_url": { "url": stored["url"] }, "mime_type": media_type })
        }
        (false, Some(data)) => json!({ "type": "file", "base64": data, "mime_type": media_type }),
        (false, None) => json!({ "type": "file", "url": stored["url"], "mime_type": media_type }),
    }
}

fn tool_call(stored: &Value) -> Value {
    let mut call = json!({ "type": "tool_call", "id": stored["id"], "name": stored["name"], "args": stored["arguments"] });
    if stored["arguments"].is_string() {
        (call["type"], call["error"]) = (
            "invalid_tool_call".into(),
            "the arguments are not JSON".into(),
        );
    }
    call
}

fn usage(stored: &Value) -> Value {
    let count = |name| stored[name].as_u64().unwrap_or_default();
    match count("input").saturating_add(count("output")) {
        0 => Value::Null,
        total => json!({
            "input_tokens": count("input"),
            "output_tokens": count("output"),
            "total_tokens": total,
            "input_token_details": { "cache_read": count("cached"), "cache_creation": count("cache_written") },
            "output_token_details": { "reasoning": count("reasoning") },
        }),
    }
}

/// What a reader sees of a message that has been converted. Two messages with the same gist look the same.
pub(crate) fn gist(shown: &Value) -> [&Value; 6] {
    [
        "type",
        "content",
        "tool_calls",
        "invalid_tool_calls",
        "tool_call_id",
        "status",
    ]
    .map(|key| &shown[key])
}

pub(crate) fn removal(id: &str) -> Value {
    base("remove", id.into(), "".into())
}

/// A reply as far as it has been streamed.
pub(crate) fn reply(id: &str, text: &str, calls: &[CallPiece]) -> Value {
    let reply = Message::assistant(text).with_id(id);
    typed_message(&calls.iter().fold(reply, |reply, call| {
        // The arguments are shown once they are whole.
        let arguments = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!({}));
        reply.with_call(ToolCall::new(&call.name, arguments).with_id(&call.id))
    }))
}

/// The schema of what [`message`] writes.
pub(super) fn schema() -> Value {
    let (text, object) = (json!({ "type": "string" }), json!({ "type": "object" }));
    let call =
        json!({ "type": "object", "properties": { "id": text, "name": text, "args": object } });
    json!({
        "title": "Message",
        "type": "object",
        "required": ["type", "content"],
        "properties": {
            "type": { "enum": ["human", "ai", "tool", "system"] },
            "id": text,
            "name": { "anyOf": [text, { "type": "null" }] },
            "content": { "anyOf": [text, { "type": "array", "items": object }] },
            "tool_calls": { "type": "array", "items": call },
            "tool_call_id": text,
            "status": { "enum": ["success", "error"] },
        },
    })
}
