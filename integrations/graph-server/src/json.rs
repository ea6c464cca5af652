//! The runtime's values and paths in the forms that clients get.

use graph_runtime::{Path, Segment, ValueError};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value, json};

/// A state, or writes to one, by field name.
pub(crate) type Fields = Map<String, Value>;

pub(crate) fn to_json(value: graph_runtime::Value) -> Value {
    json_or_error(Ok(value))
}

/// A value that cannot be shown is replaced by its error, so that it does not end a stream.
pub(crate) fn json_or_error(value: Result<graph_runtime::Value, ValueError>) -> Value {
    let value = value.map_err(|error| error.to_string());
    let converted = value.and_then(|value| {
        serde_json::to_value(value.into_json_safe()).map_err(|error| error.to_string())
    });
    converted.unwrap_or_else(|error| json!({ "__unserializable__": error }))
}

pub(crate) fn task_id(node: &str, item: Option<usize>) -> String {
    item.map_or_else(|| node.into(), |item| format!("{node}:{item}"))
}

/// A path as LangGraph writes it, `team|worker:2`. It goes into events' names, so keys are escaped.
pub(crate) fn namespace(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'|').add(b'%');
    let level = |segment: &Segment| {
        let task = task_id(segment.node(), segment.item());
        match segment.key() {
            Some(key) => format!("{task}:{}", utf8_percent_encode(key, ESCAPED)),
            None => task,
        }
    };
    path.segments()
        .iter()
        .map(level)
        .collect::<Vec<_>>()
        .join("|")
}
