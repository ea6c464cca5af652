//! What a provider wants back with one of its replies. This is a stored format.

use serde::{Deserialize, Serialize};

/// The parts of a reply that only its provider reads: reasoning, signatures and phases.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reasoning {
    /// The provider's prefix, which tells who may read the parts if there is no `origin`.
    pub provider: String,
    pub parts: Vec<Thought>,
    /// A checksum of the protocol, the address and the model's family.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<u32>,
    /// A checksum of the prompt, the tools and the messages that the parts are tied to, if they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<u32>,
    /// Where each part stood, and then where the reply ended. It is empty if all the parts came first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<Place>,
    /// Whether the provider refused the reasoning of the earlier messages, which is then void.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub afresh: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Thought {
    Text(String),
    Signature(String),
    /// JSON in the provider's own form.
    Block(serde_json::Value),
}

/// A point in a reply, given as the bytes of text and the number of calls before it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    pub text: usize,
    pub calls: usize,
}
