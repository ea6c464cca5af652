//! The runtime's values and names in the forms that clients get.

use graph_runtime::ValueError;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Serialize, Serializer};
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

/// The part of a namespace for a graph that a task calls under `key`. It goes into events' names, so the
/// key is escaped.
pub(crate) fn with_key(segment: &str, key: Option<&str>) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'|').add(b'%');
    match key {
        Some(key) => format!("{segment}:{}", utf8_percent_encode(key, ESCAPED)),
        None => segment.into(),
    }
}

/// Whether `name` stands for this part of a namespace. A node's name stands for all of its tasks.
pub(crate) fn is_named(part: &str, name: &str) -> bool {
    part == name || part.split(':').next() == Some(name)
}

/// LangGraph's mark on a value that replaces its field, whatever the reducer.
pub(crate) const OVERWRITE: &str = "__overwrite__";

/// The value under that mark, if `write` has it.
pub(crate) fn replacement(write: &mut Value) -> Option<&mut Value> {
    let marked = write.as_object_mut().filter(|map| map.len() == 1)?;
    marked.get_mut(OVERWRITE)
}

/// The fields of a state. One that could not be shown has its error as its only field.
pub(crate) fn into_fields(state: Value) -> Fields {
    match state {
        Value::Object(fields) => fields,
        _ => Fields::new(),
    }
}

/// Serializes JSON as ordinary data. Any crate in a build can turn on serde_json's `arbitrary_precision`,
/// and a number then serializes as a struct that only serde_json understands.
pub(crate) struct Plain<'a>(pub &'a Value);

impl Serialize for Plain<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => out.collect_seq(items.iter().map(Plain)),
            Value::Object(fields) => {
                out.collect_map(fields.iter().map(|(name, value)| (name, Plain(value))))
            }
            Value::Number(number) => match (number.as_u64(), number.as_i64(), number.as_f64()) {
                (Some(whole), ..) => out.serialize_u64(whole),
                (_, Some(whole), _) => out.serialize_i64(whole),
                (.., Some(real)) => out.serialize_f64(real),
                _ => Err(serde::ser::Error::custom(format_args!(
                    "{number} is out of range"
                ))),
            },
            other => other.serialize(out),
        }
    }
}
