//! LangChain's `AIMessageChunk`. Every token makes one, so it is written without a tree of JSON.

use graph_agents::__private::CallPiece;
use serde::Serialize;
use serde_json::{Value, json};

use super::Dialect;

/// One piece of a reply, which clients add to the pieces before it.
#[derive(Serialize)]
#[serde(tag = "type", rename = "AIMessageChunk")]
pub(crate) struct Chunk<'a> {
    id: &'a str,
    content: &'a str,
    #[serde(flatten)]
    details: Option<Details<'a>>,
}

/// The fields that only LangGraph's dialect has.
#[derive(Default, Serialize)]
struct Details<'a> {
    name: (),
    additional_kwargs: Empty,
    response_metadata: Empty,
    tool_calls: Vec<Value>,
    invalid_tool_calls: Vec<Value>,
    tool_call_chunks: Vec<Value>,
    usage_metadata: Option<&'a Value>,
    chunk_position: Option<Position>,
}

#[derive(Default, Serialize)]
struct Empty {}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Position {
    Last,
}

impl<'a> Chunk<'a> {
    fn new(id: &'a str, content: &'a str, details: Details<'a>) -> Self {
        let details = Some(details);
        Self {
            id,
            content,
            details,
        }
    }

    pub fn text(id: &'a str, text: &'a str) -> Self {
        Self::new(id, text, Details::default())
    }

    /// Only a call's first piece names it, since clients join the names as they do the arguments.
    pub fn call(id: &'a str, piece: &CallPiece, is_first: bool) -> Self {
        let mut details = Details::default();
        let (call, name) = is_first.then_some((&piece.id, &piece.name)).unzip();
        details.tool_call_chunks.push(json!({ "type": "tool_call_chunk", "index": piece.index, "id": call, "name": name, "args": piece.arguments }));
        if is_first && let Ok(arguments @ Value::Object(_)) = serde_json::from_str(&piece.arguments)
        {
            let whole = json!({ "type": "tool_call", "id": call, "name": name, "args": arguments });
            details.tool_calls.push(whole);
        }
        Self::new(id, "", details)
    }

    pub fn last(id: &'a str, whole: &'a Value) -> Self {
        let details = Details {
            usage_metadata: whole.get("usage_metadata"),
            chunk_position: Some(Position::Last),
            ..Details::default()
        };
        Self::new(id, "", details)
    }

    /// Cuts it down to the fields that `dialect` has.
    pub fn in_dialect(mut self, dialect: Dialect) -> Self {
        self.details = dialect.either(None, self.details);
        self
    }
}
