//! OpenAI's chat completions, and the fields that other servers have added to them.

mod reply;
mod request;

use serde_json::{Value, json};

pub(super) use reply::Events;
pub(super) use request::body;

/// Reasoning as Mistral writes it, in a message's content.
fn thinking_chunk(text: &str) -> Value {
    json!({ "type": "thinking", "thinking": [{ "type": "text", "text": text }] })
}
