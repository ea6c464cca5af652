//! A JSON Schema for a state, inferred from its default value, so that no derive is needed.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Map, Value, json};

use crate::problem::{Problem, Result};

pub(super) fn infer(default: graph_runtime::Value) -> Result<Value> {
    let InOrder(fields) = default
        .into_json_safe()
        .parse()
        .map_err(Problem::internal)?;
    let properties: Map<_, _> = fields
        .iter()
        .map(|(name, value)| (name.clone(), property(name, value)))
        .collect();
    let order: Vec<_> = fields.iter().map(|(name, _)| name).collect();
    Ok(json!({ "type": "object", "properties": properties, "propertyOrdering": order }))
}

fn property(name: &str, default: &Value) -> Value {
    let kind = match default {
        Value::Null => return json!({ "title": name, "default": null }),
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    json!({ "title": name, "type": kind, "default": default })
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
