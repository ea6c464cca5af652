//! What a provider wants back with one of its replies. This is a stored format.

use serde::{Deserialize, Serialize};

/// Signed reasoning, which a provider wants back unchanged with the results of its tool calls.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reasoning {
    /// No other provider accepts it.
    pub provider: String,
    pub parts: Vec<Thought>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Thought {
    Text(String),
    Signature(String),
    Block(serde_json::Value),
}
