//! OpenAI and Anthropic refuse a request whose schema goes beyond what they can enforce.
//!
//! The prompt states the whole schema, and the reply is checked against its type. So a limit that
//! the provider lacks is left out here, and a shape that it lacks leaves the reply unconstrained.

use serde_json::{Map, Value};

use super::dialect::Dialect;

const FORMATS: &[&str] = &[
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

/// As much of `schema` as the provider takes, or `None` if that would shut out valid replies.
pub(super) fn schema(schema: &Value, dialect: Dialect) -> Option<Value> {
    match dialect {
        Dialect::OpenAi | Dialect::Responses => narrow(schema, true),
        Dialect::Anthropic => narrow(schema, false),
        Dialect::Gemini | Dialect::Compatible => Some(schema.clone()),
    }
}

fn narrow(schema: &Value, openai: bool) -> Option<Value> {
    let schema = schema
        .as_object()
        .filter(|schema| has_a_strict_shape(schema))?;
    // Only a recursive type has references, and Anthropic takes none.
    if let Some(target) = schema.get("$ref") {
        return openai.then(|| serde_json::json!({ "$ref": target }));
    }
    let mut kept = Map::new();
    for (key, value) in schema {
        let value = match key.as_str() {
            "properties" | "$defs" => (value.as_object()?.iter())
                .map(|(name, inner)| Some((name.clone(), narrow(inner, openai)?)))
                .collect::<Option<_>>()?,
            "anyOf" => (value.as_array()?.iter())
                .map(|inner| narrow(inner, openai))
                .collect::<Option<_>>()?,
            "items" => narrow(value, openai)?,
            // Anthropic's own SDK leaves the type out too, where the values are listed.
            "type" if !openai && schema.contains_key("enum") => continue,
            "type" | "enum" | "const" | "required" | "description" | "title" => value.clone(),
            "additionalProperties" => value.clone(),
            "format" if FORMATS.iter().any(|format| value == format) => value.clone(),
            "pattern" | "minItems" | "maxItems" | "multipleOf" if openai => value.clone(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" if openai => {
                value.clone()
            }
            _ => continue,
        };
        kept.insert(key.clone(), value);
    }
    Some(Value::Object(kept))
}

/// Not a map, a tuple, a flattened enum, or any value at all.
fn has_a_strict_shape(schema: &Map<String, Value>) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| schema.contains_key(*key));
    let may_be = |kind: &str| match schema.get("type") {
        Some(Value::Array(kinds)) => kinds.iter().any(|one| one == kind),
        one => one.is_some_and(|one| one == kind),
    };
    let is_open =
        (schema.get("additionalProperties")).map_or(!has(&["properties"]), |more| more != false);
    let misfits = [
        has(&["allOf", "oneOf", "patternProperties", "prefixItems"]),
        has(&["anyOf"]) && has(&["type", "properties"]),
        may_be("object") && is_open,
        may_be("array") && !has(&["items"]),
    ];
    has(&["type", "enum", "const", "anyOf", "$ref"]) && !misfits.contains(&true)
}
