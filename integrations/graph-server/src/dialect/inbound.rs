//! Reads a message in any of the spellings that LangChain takes, and writes it as a `Message` reads it.

use serde_json::{Value, json};

use crate::json::Fields;

/// LangChain's keys that say nothing that a stored message has a place for.
const DROPPED: &[&str] = &[
    "additional_kwargs",
    "chunk_position",
    "example",
    "response_metadata",
    "tool_call_chunks",
    "usage_metadata",
];

pub(super) enum Item {
    Put(Value),
    Remove(String),
}

type Result<T> = std::result::Result<T, String>;

/// Keys that are not LangChain's are left in place, for `Message` to read or to refuse.
pub(super) fn read(given: Value) -> Result<Item> {
    let mut fields = unwrap(given)?;
    fields.retain(|_, value| !value.is_null());
    let (kind, role) = (fields.remove("type"), fields.remove("role"));
    let Some(speaker) = role.iter().chain(&kind).find_map(speaker) else {
        let said = role
            .or(kind)
            .map_or("missing".into(), |said| said.to_string());
        return Err(format!(
            "a message's `type` or `role` must be human, user, ai, assistant, tool, system or remove, and is {said}"
        ));
    };
    if speaker == "remove" {
        let id = fields.get("id").and_then(Value::as_str);
        return Ok(Item::Remove(id.ok_or("a removal needs an `id`")?.into()));
    }
    fields.insert("role".into(), speaker.into());
    if fields.get("id").is_some_and(|id| id == "") {
        fields.remove("id");
    }
    if fields
        .remove("status")
        .is_some_and(|status| status == "error")
    {
        fields.insert("is_error".into(), true.into());
    }
    read_calls(&mut fields);
    read_content(&mut fields)?;
    fields.retain(|key, _| !DROPPED.contains(&key.as_str()));
    Ok(Item::Put(fields.into()))
}

/// The message's own fields, out of whatever is around them.
fn unwrap(given: Value) -> Result<Fields> {
    let fields = match given {
        Value::String(text) => json!({ "role": "user", "content": text }),
        Value::Array(pair) if pair.len() == 2 => json!({ "role": pair[0], "content": pair[1] }),
        mut built if built["type"] == "constructor" && built["kwargs"].is_object() => {
            let class = built["id"].as_array().and_then(|path| path.last()).cloned();
            built["kwargs"]["type"] = class.into();
            built["kwargs"].take()
        }
        // This is the form of Python's `message_to_dict` and JavaScript's `toDict`.
        mut stored if stored["data"].is_object() && stored.get("content").is_none() => {
            stored["data"]["type"] = stored["type"].take();
            stored["data"].take()
        }
        given => given,
    };
    match fields {
        Value::Object(fields) => Ok(fields),
        _ => Err("a message must be an object, a text, or a pair of a role and a text".into()),
    }
}

fn speaker(said: &Value) -> Option<&'static str> {
    let class = said
        .as_str()?
        .trim_end_matches("Chunk")
        .trim_end_matches("Message");
    Some(match &*class.to_ascii_lowercase() {
        "human" | "user" => "user",
        "ai" | "assistant" => "assistant",
        "system" | "developer" => "system",
        "tool" => "tool",
        "remove" => "remove",
        _ => return None,
    })
}

fn read_calls(fields: &mut Fields) {
    let list = |value: Option<&Value>| value.and_then(Value::as_array).cloned().unwrap_or_default();
    let mut calls = [
        list(fields.get("tool_calls")),
        list(fields.get("invalid_tool_calls")),
    ]
    .concat();
    if calls.is_empty() {
        calls = list(
            fields
                .get("additional_kwargs")
                .map(|extra| &extra["tool_calls"]),
        );
    }
    fields.remove("invalid_tool_calls");
    if !calls.is_empty() {
        fields.insert(
            "tool_calls".into(),
            calls.into_iter().map(read_call).collect(),
        );
    }
}

fn read_call(call: Value) -> Value {
    if let Some(function) = call.get("function") {
        // OpenAI's form has the arguments as JSON text.
        let parsed = function["arguments"]
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok());
        let arguments: Value = parsed.unwrap_or_else(|| function["arguments"].clone());
        json!({ "id": call["id"], "name": function["name"], "arguments": arguments })
    } else if let Some(arguments) = call.get("args") {
        json!({ "id": call["id"], "name": call["name"], "arguments": arguments })
    } else {
        call
    }
}

/// Turns a list of blocks into text and files.
fn read_content(fields: &mut Fields) -> Result<()> {
    let Some(Value::Array(blocks)) = fields.get("content") else {
        return Ok(());
    };
    let (mut text, mut files) = (String::new(), Vec::new());
    for block in blocks {
        match (
            block["type"].as_str(),
            block.as_str().or(block["text"].as_str()),
        ) {
            (None | Some("text" | "input_text" | "output_text"), Some(more)) => text += more,
            (Some("image" | "image_url" | "file"), _) => files.push(read_file(block)?),
            // These repeat `tool_calls`, or mean something only to the provider that wrote them.
            (Some("tool_call" | "tool_use"), _) if fields.contains_key("tool_calls") => {}
            (Some("reasoning" | "thinking"), _) => {}
            _ => {
                return Err(format!(
                    "a message can hold text, images and PDFs, and not a block of the type {}",
                    block["type"]
                ));
            }
        }
    }
    fields.insert("content".into(), text.into());
    if !files.is_empty() {
        fields.insert("files".into(), files.into());
    }
    Ok(())
}

/// Reads the blocks of LangChain 0.3 and 1, of OpenAI and of Anthropic.
fn read_file(block: &Value) -> Result<Value> {
    let first = |pointers: &[&str]| pointers.iter().find_map(|at| block.pointer(at)?.as_str());
    let media_type = first(&["/mime_type", "/mimeType", "/source/media_type"]);
    let needs_type = || "a file needs a `mime_type`".to_owned();
    if let Some(data) = first(&["/base64", "/data", "/source/data"]) {
        return Ok(json!({ "media_type": media_type.ok_or_else(needs_type)?, "$base64": data }));
    }
    let url = first(&[
        "/url",
        "/image_url",
        "/image_url/url",
        "/source/url",
        "/file/file_data",
    ]);
    let url = url.ok_or("a file needs its content as `base64`, or a `url`")?;
    if let Some((media_type, data)) = url
        .strip_prefix("data:")
        .and_then(|rest| rest.split_once(";base64,"))
    {
        return Ok(json!({ "media_type": media_type, "$base64": data }));
    }
    let path = url
        .split(['?', '#'])
        .next()
        .unwrap_or(url)
        .to_ascii_lowercase();
    let by_ending = match path.rsplit('.').next() {
        Some("png") => Some("image/png"),
        Some("jpg" | "jpeg") => Some("image/jpeg"),
        Some("gif") => Some("image/gif"),
        Some("webp") => Some("image/webp"),
        Some("pdf") => Some("application/pdf"),
        _ => None,
    };
    Ok(json!({ "media_type": media_type.or(by_ending).ok_or_else(needs_type)?, "url": url }))
}
