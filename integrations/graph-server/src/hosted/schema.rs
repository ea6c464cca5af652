//! A JSON Schema for a state, from the types of its fields and its default value.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::Value;

use crate::problem::{Problem, Result};

/// Adds to the `schema` of a state's types each field's default, and the order of the fields.
pub(super) fn with_defaults(mut schema: Value, default: graph_runtime::Value) -> Result<Value> {
    let InOrder(fields) = default
        .into_json_safe()
        .parse()
        .map_err(Problem::internal)?;
    for (name, default) in &fields {
        let property = &mut schema["properties"][name];
        if let Some(kind) = kind(default).filter(|_| property.get("type").is_none()) {
            property["type"] = kind.into();
        }
        (property["title"], property["default"]) = (name.as_str().into(), default.clone());
    }
    schema["propertyOrdering"] = fields.into_iter().map(|(name, _)| name).collect();
    Ok(schema)
}

fn kind(value: &Value) -> Option<&'static str> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    })
}

/// A map's entries in their own order, which a JSON object would lose.
struct InOrder(Vec<(String, Value)>);

impl<'de> Deserialize<'de> for InOrder {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for InOrder {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
