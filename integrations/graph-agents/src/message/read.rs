//! Reads a message, and refuses one whose content is under a key that this format does not have.

use std::fmt;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Message, Role};

const KEYS: &[&str] = &[
    "id",
    "role",
    "name",
    "content",
    "files",
    "artifact",
    "mark",
    "tool_calls",
    "tool_call_id",
    "is_error",
    "truncated",
    "usage",
    "reasoning",
    "restored",
    "preceded_by",
];

/// The keys under which other formats keep what a message says or does, in lower case and without `_`.
const CONTENT_KEYS: &[&str] = &[
    "attachments",
    "audio",
    "blocks",
    "callid",
    "calls",
    "contentblocks",
    "contents",
    "functioncall",
    "functioncalls",
    "functionresponse",
    "image",
    "images",
    "imageurl",
    "iserror",
    "parts",
    "refusal",
    "toolcall",
    "toolcallid",
    "toolcalls",
    "toolinvocations",
    "tooluse",
    "tooluseid",
];

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "snake_case")]
enum Key {
    Id,
    Role,
    Name,
    Content,
    Files,
    Artifact,
    Mark,
    ToolCalls,
    ToolCallId,
    IsError,
    Truncated,
    Usage,
    Reasoning,
    Restored,
    PrecededBy,
    Unknown(String),
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_struct("Message", KEYS, MessageVisitor)
    }
}

struct MessageVisitor;

impl<'de> Visitor<'de> for MessageVisitor {
    type Value = Message;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("struct Message")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<Message, M::Error> {
        let mut message = Message::new(Role::User, String::new());
        let (mut role, mut unknown) = (None, Vec::new());
        while let Some(key) = map.next_key()? {
            match key {
                Key::Id => message.id = map.next_value()?,
                Key::Role => role = Some(map.next_value()?),
                Key::Name => message.name = map.next_value()?,
                Key::Content => message.content = map.next_value()?,
                Key::Files => message.files = map.next_value::<Option<_>>()?.unwrap_or_default(),
                Key::Artifact => message.artifact = map.next_value()?,
                Key::Mark => message.mark = map.next_value()?,
                Key::ToolCalls => message.tool_calls = map.next_value()?,
                Key::ToolCallId => message.tool_call_id = map.next_value()?,
                Key::IsError => message.is_error = map.next_value()?,
                Key::Truncated => message.truncated = map.next_value()?,
                Key::Usage => message.usage = map.next_value()?,
                Key::Reasoning => message.reasoning = map.next_value()?,
                Key::Restored => message.restored = map.next_value()?,
                Key::PrecededBy => message.preceded_by = map.next_value()?,
                Key::Unknown(key) if is_blank(&map.next_value()?) => drop(key),
                Key::Unknown(key) => unknown.push(key),
            }
        }
        message.role = role.ok_or_else(|| M::Error::missing_field("role"))?;

        // Beside the content, a key such as `timestamp` does no harm. Without content, it may be it.
        let is_empty = message.content.is_empty() && message.tool_calls.is_empty();
        unknown.retain(|key| is_empty || holds_content(key));
        if unknown.is_empty() {
            return Ok(message);
        }
        Err(M::Error::custom(format_args!(
            "a message cannot hold `{}`: its text goes in `content`, its calls in `tool_calls`, and \
             the id of the call that it answers in `tool_call_id`",
            unknown.join("`, `"),
        )))
    }
}

fn holds_content(key: &str) -> bool {
    CONTENT_KEYS.contains(&&*key.replace(['_', '-'], "").to_ascii_lowercase())
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(true) | Value::Number(_) => false,
    }
}
