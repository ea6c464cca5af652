use serde::Deserialize;
use serde_json::Value;

use super::thinking_chunk;
use crate::message::Usage;
use crate::message::reasoning::{Place, Thought};
use crate::provider::calls::Piece;
use crate::provider::draft::Draft;
use crate::provider::ending::Ending;
use crate::provider::failure::Failure;
use crate::provider::frames::Event;
use crate::provider::quirks::{Quirk, Quirks};
use crate::provider::wire::{Loose, Reader, Str, count, object, string, text};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    object: Option<Str<'a>>,
    choices: Option<Vec<Choice<'a>>>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    x_groq: Value,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    finish_reason: Option<Str<'a>>,
    /// The reason that a gateway was given, which it may have turned into `stop`.
    native_finish_reason: Option<Str<'a>>,
    #[serde(default)]
    usage: Value,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    /// A text, or at Mistral a list of chunks.
    content: Option<Loose<'a>>,
    #[serde(borrow)]
    refusal: Option<Str<'a>>,
    tool_calls: Option<Vec<CallDelta<'a>>>,
    reasoning_content: Option<Str<'a>>,
    reasoning: Option<Loose<'a>>,
    reasoning_details: Option<Vec<Value>>,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct CallDelta<'a> {
    index: Option<i64>,
    #[serde(borrow)]
    id: Option<Str<'a>>,
    function: Option<Function<'a>>,
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Option<Str<'a>>,
    arguments: Option<Loose<'a>>,
}

/// Each kind of reasoning is kept under the name that it came with, since it must go back under that.
#[derive(Default)]
pub(in crate::provider::wire) struct Events {
    may_omit_reason: bool,
    reasoning_content: Option<String>,
    reasoning: String,
    thinking: String,
    details: Vec<Value>,
    extra_content: Value,
}

impl Events {
    pub fn new(quirks: Quirks) -> Self {
        Self {
            may_omit_reason: quirks.has(Quirk::MayOmitReason),
            ..Self::default()
        }
    }

    fn delta(
        &mut self,
        delta: Delta<'_>,
        event_bytes: usize,
        draft: &mut Draft,
    ) -> Result<(), Failure> {
        match &delta.content {
            None => {}
            Some(Loose::Text(more)) => draft.text.push_str(&more.0),
            Some(Loose::Other(Value::Array(chunks))) => chunks
                .iter()
                .for_each(|chunk| self.content_chunk(chunk, draft)),
            _ => {
                return Err(Failure::unreadable(
                    "a reply's content is neither a text nor a list",
                ));
            }
        }
        draft.refusal.push_str(text(&delta.refusal));

        if let Some(Str(more)) = &delta.reasoning_content {
            self.reasoning_content
                .get_or_insert_default()
                .push_str(more);
            draft.reasoning_bytes += more.len();
        }
        if let Some(Loose::Text(Str(more))) = &delta.reasoning {
            self.reasoning.push_str(more);
            draft.reasoning_bytes += more.len();
        }
        for detail in delta.reasoning_details.into_iter().flatten() {
            draft.reasoning_bytes += self.detail(detail).unwrap_or(event_bytes);
        }
        if let Some(extra) = delta.extra_content {
            self.extra_content = extra;
        }

        for piece in delta.tool_calls.into_iter().flatten() {
            let function = piece.function.unwrap_or_default();
            let call = draft.calls.add(Piece {
                index: piece.index,
                id: text(&piece.id),
                name: text(&function.name),
                arguments: &function
                    .arguments
                    .as_ref()
                    .map(Loose::text)
                    .unwrap_or_default(),
            })?;
            if let Some(extra) = piece.extra_content {
                draft.reasoning_bytes += extra.to_string().len();
                call.extra_content = Some(extra);
            }
        }
        Ok(())
    }

    fn content_chunk(&mut self, chunk: &Value, draft: &mut Draft) {
        let before = self.thinking.len();
        match &chunk["thinking"] {
            Value::String(more) => self.thinking.push_str(more),
            Value::Array(parts) => self
                .thinking
                .extend(parts.iter().map(|part| string(&part["text"]))),
            _ => draft.text.push_str(string(&chunk["text"])),
        }
        draft.reasoning_bytes += self.thinking.len() - before;
    }

    /// OpenRouter streams a block's text in pieces and its signature last, and wants them back as one.
    /// This returns the bytes that were added to an earlier block, or `None` for a new block.
    fn detail(&mut self, detail: Value) -> Option<usize> {
        let field = match string(&detail["type"]) {
            "reasoning.text" => Some("text"),
            "reasoning.summary" => Some("summary"),
            _ => None,
        };
        let is_open = |last: &&mut Value| {
            ["type", "index"].iter().all(|key| last[key] == detail[key])
                && string(&last["signature"]).is_empty()
        };
        let (Some(field), Some(last)) = (field, self.details.last_mut().filter(is_open)) else {
            self.details.push(detail);
            return None;
        };
        let mut added = 0;
        for (key, value) in detail.as_object().into_iter().flatten() {
            match &mut last[key] {
                Value::String(so_far) if key == field || so_far.is_empty() => {
                    so_far.push_str(string(value))
                }
                unset @ Value::Null => unset.clone_from(value),
                _ => continue,
            }
            added += string(value).len();
        }
        Some(added)
    }
}

impl Reader for Events {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure> {
        let chunk: Chunk<'_> = serde_json::from_str(&event.data)?;
        if chunk.error.is_some() || text(&chunk.object) == "error" {
            return Err(Failure::reported(&event.data));
        }
        if let Some(error) = chunk.x_groq.get("error").filter(|error| !error.is_null()) {
            return Err(Failure::reported_as(
                &serde_json::json!({ "code": 503, "message": error }),
            ));
        }
        take_usage(&chunk.usage, draft);
        take_usage(&chunk.x_groq["usage"], draft);

        let Some(choice) = chunk.choices.into_iter().flatten().next() else {
            return Ok(());
        };
        if let Some(error) = &choice.error {
            return Err(Failure::reported_as(error));
        }
        take_usage(&choice.usage, draft);
        if let Some(delta) = choice.delta {
            self.delta(delta, event.data.len(), draft)?;
        }
        match text(&choice.finish_reason) {
            "" | "null" => Ok(()),
            reason => {
                draft.heed(text(&choice.native_finish_reason))?;
                draft.end(reason)
            }
        }
    }

    fn finish(&mut self, draft: &mut Draft) {
        let held = std::mem::take(self);
        if draft.is_closed && held.may_omit_reason {
            draft.ending.get_or_insert(Ending::Complete);
        }
        let extras = draft.calls.take_extra_content();
        let fields = object([
            (
                "reasoning",
                Some(held.reasoning).filter(|text| !text.is_empty()).into(),
            ),
            ("reasoning_details", held.details.into()),
            (
                "content",
                (!held.thinking.is_empty())
                    .then(|| thinking_chunk(&held.thinking))
                    .into(),
            ),
            ("extra_content", held.extra_content),
            (
                "tool_calls",
                extras.iter().any(Option::is_some).then_some(extras).into(),
            ),
        ]);
        let has_fields = fields.as_object().is_some_and(|fields| !fields.is_empty());
        let thoughts = [
            held.reasoning_content.map(Thought::Text),
            has_fields.then_some(Thought::Block(fields)),
        ];
        thoughts
            .into_iter()
            .flatten()
            .for_each(|thought| draft.keep(Place::default(), thought));
    }
}

fn take_usage(json: &Value, draft: &mut Draft) {
    if json["prompt_tokens"].is_null() && json["completion_tokens"].is_null() {
        return;
    }
    let largest = |paths: &[&str]| {
        paths
            .iter()
            .filter_map(|path| json.pointer(path))
            .map(count)
            .max()
            .unwrap_or(0)
    };
    let (input, written) = (
        count(&json["prompt_tokens"]),
        count(&json["completion_tokens"]),
    );
    let reasoning = largest(&[
        "/completion_tokens_details/reasoning_tokens",
        "/reasoning_tokens",
    ]);
    // xAI and Gemini leave reasoning out of the completion, but not out of the total.
    let written = if reasoning > written {
        written.saturating_add(reasoning)
    } else {
        written
    };
    let usage = Usage {
        cached: largest(&[
            "/prompt_tokens_details/cached_tokens",
            "/prompt_cache_hit_tokens",
            "/cached_tokens",
        ]),
        cache_written: largest(&[
            "/prompt_tokens_details/cache_write_tokens",
            "/cache_creation_input_tokens",
        ]),
        reasoning,
        ..Usage::new(
            input,
            written.max(count(&json["total_tokens"]).saturating_sub(input)),
        )
    };
    // Some servers count as they go, and some send zeros in every other chunk.
    if draft
        .usage
        .is_none_or(|earlier| usage.total() >= earlier.total())
    {
        draft.usage = Some(usage);
    }
}
