//! The wire formats. Each module writes a request's body, and reads the events of its reply.
//!
//! Events are read into structs that borrow from them and name only the fields that are used, so that
//! a token costs no JSON tree. What comes once in a reply, such as its usage, is read as a `Value`.

mod anthropic;
mod bedrock;
mod chat;
mod claude;
mod cohere;
mod files;
mod gemini;
mod interactions;
mod parts;
mod responses;

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

pub(super) use files::Recipient;

use super::draft::Draft;
use super::failure::Failure;
use super::frames::{Event, Frames};
use super::history::History;
use super::ids::IdRule;
use super::quirks::{Quirk, Quirks};
use crate::model::Request;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wire {
    /// OpenAI's chat completions, which most other servers speak too.
    Chat,
    Responses,
    Anthropic,
    VertexClaude,
    Gemini,
    VertexGemini,
    /// Gemini's Interactions API.
    Interactions,
    /// Bedrock's Converse API.
    Bedrock,
    /// The first version of Cohere's chat API.
    Cohere,
}

/// All that goes into the body of a request.
pub(super) struct Ask<'a> {
    pub model: &'a str,
    pub request: &'a Request,
    pub history: &'a History<'a>,
    pub quirks: Quirks,
    pub caches_prompts: bool,
}

/// Reads the events of one reply.
pub(super) trait Reader: Send {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure>;

    /// Hands over what the reader still holds when the stream ends.
    fn finish(&mut self, _draft: &mut Draft) {}
}

pub(super) const BEARER: (&str, &str) = ("authorization", "Bearer ");

/// What Google says to send with a call that Gemini did not sign.
const STAND_IN_SIGNATURE: &str = "skip_thought_signature_validator";

const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const GOOGLE_NAME: &AsciiSet = &SEGMENT.remove(b'@').remove(b'/').remove(b':');

impl Wire {
    /// The path and query of a request, below the base URL.
    pub fn route(self, model: &str) -> String {
        let name = utf8_percent_encode(model, GOOGLE_NAME);
        match self {
            Self::Chat => "chat/completions".into(),
            Self::Responses => "responses".into(),
            Self::Anthropic => "messages".into(),
            Self::VertexClaude => format!("publishers/anthropic/models/{name}:streamRawPredict"),
            Self::Gemini => format!("models/{name}:streamGenerateContent?alt=sse"),
            Self::VertexGemini => format!("publishers/google/{}", Self::Gemini.route(model)),
            Self::Interactions => "interactions".into(),
            Self::Bedrock => format!(
                "model/{}/converse-stream",
                utf8_percent_encode(model, SEGMENT)
            ),
            Self::Cohere => "chat".into(),
        }
    }

    /// The header that carries the key, and what comes before the key in it.
    pub fn key_header(self) -> (&'static str, &'static str) {
        match self {
            Self::Anthropic => ("x-api-key", ""),
            Self::Gemini | Self::Interactions => ("x-goog-api-key", ""),
            _ => BEARER,
        }
    }

    pub fn version_header(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Anthropic => Some(("anthropic-version", "2023-06-01")),
            Self::Interactions => Some(("api-revision", "2026-05-20")),
            _ => None,
        }
    }

    pub fn id_rule(self, quirks: Quirks) -> IdRule {
        match self {
            _ if quirks.has(Quirk::NineCharacterIds) => IdRule::NineCharacters,
            Self::Chat => IdRule::Short,
            Self::Responses | Self::Anthropic | Self::VertexClaude | Self::Bedrock => IdRule::Plain,
            Self::Gemini | Self::VertexGemini | Self::Interactions | Self::Cohere => IdRule::Any,
        }
    }

    pub fn body(self, ask: &Ask<'_>) -> Value {
        match self {
            Self::Chat => chat::body(ask),
            Self::Responses => responses::body(ask),
            Self::Anthropic => anthropic::body(ask, ("model", ask.model)),
            Self::VertexClaude => anthropic::body(ask, ("anthropic_version", "vertex-2023-10-16")),
            Self::Gemini | Self::VertexGemini => gemini::body(ask),
            Self::Interactions => interactions::body(ask),
            Self::Bedrock => bedrock::body(ask),
            Self::Cohere => cohere::body(ask),
        }
    }

    pub fn frames(self) -> Frames {
        match self {
            Self::Bedrock => Frames::Amazon(Vec::new()),
            Self::Cohere => Frames::Lines(Vec::new()),
            _ => Frames::server_sent(),
        }
    }

    pub fn reader(self, quirks: Quirks) -> Box<dyn Reader> {
        match self {
            Self::Chat => Box::new(chat::Events::new(quirks)),
            Self::Responses => Box::<responses::Events>::default(),
            Self::Anthropic | Self::VertexClaude => Box::<anthropic::Events>::default(),
            Self::Gemini | Self::VertexGemini => Box::new(gemini::Events),
            Self::Interactions => Box::<interactions::Events>::default(),
            Self::Bedrock => Box::<bedrock::Events>::default(),
            Self::Cohere => Box::new(cohere::Events),
        }
    }
}

/// A JSON object without the fields that are `null`, or an empty list or object.
fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let is_set = |(_, value): &(&str, Value)| match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => true,
    };
    fields.into_iter().filter(is_set).collect()
}

/// The system messages as one text, if there are any.
fn prompt(ask: &Ask<'_>, separator: &str) -> Option<String> {
    Some(ask.history.prompts().join(separator)).filter(|prompt| !prompt.is_empty())
}

fn requires_tool(ask: &Ask<'_>) -> bool {
    ask.request.settings.require_tool && !ask.request.tools.is_empty()
}

/// A string of an event. It is borrowed unless it has escapes, which a bare `Cow` in an `Option` never is.
#[derive(Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

/// The text of a field, or nothing if the field was absent or `null`.
fn text<'a>(field: &'a Option<Str<'_>>) -> &'a str {
    field.as_ref().map_or("", |field| &field.0)
}

/// A field that is nearly always a string, and is then borrowed.
#[derive(Deserialize)]
#[serde(untagged)]
enum Loose<'a> {
    #[serde(borrow)]
    Text(Str<'a>),
    Other(Value),
}

impl Loose<'_> {
    /// The string, or any other value as JSON.
    fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => Cow::Borrowed(&text.0),
            Self::Other(json) => arguments(json),
        }
    }
}

fn string(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

/// A count of tokens, which Cohere writes as a float.
fn count(json: &Value) -> u64 {
    json.as_u64()
        .or(json.as_f64().map(|count| count as u64))
        .unwrap_or(0)
}

/// The arguments of a call as text, whether a server sent them as text or as JSON.
fn arguments(json: &Value) -> Cow<'_, str> {
    match json {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        json => json.to_string().into(),
    }
}
