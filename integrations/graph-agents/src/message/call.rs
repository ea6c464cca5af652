use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::sorted;

/// Arguments nested deeper than this are kept as text, so that no reply is too deep to store.
pub(crate) const MAX_DEPTH: usize = 32;

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub(crate) id: String,
    name: String,
    arguments: Value,
    /// Part of the reasoning of the message that holds the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signatures: Option<Vec<String>>,
}

impl ToolCall {
    /// A call without an id. [`Model`](crate::Model) numbers such calls in a reply.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        let arguments = if is_deeper(&arguments, MAX_DEPTH) {
            Value::String(arguments.to_string())
        } else {
            arguments
        };
        Self {
            id: String::new(),
            name: name.into(),
            arguments,
            signatures: None,
        }
    }

    /// Sets the id that the call's result will carry.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }

    /// The id that the call's result carries.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of the tool.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments: an object, or the model's text as a string if that was not usable JSON.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }
}

pub(crate) fn is_deeper(value: &Value, levels: usize) -> bool {
    let deeper = |inner| is_deeper(inner, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(deeper),
        Value::Object(fields) => levels == 0 || fields.values().any(deeper),
        _ => false,
    }
}

impl fmt::Display for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name, sorted(&self.arguments))
    }
}
