//! OpenAI and Anthropic refuse a request whose schema goes beyond what they can enforce.
//!
//! The prompt states the whole schema, and the reply is checked against its type. So a limit that
//! the provider lacks is left out here, and a shape that it lacks leaves the reply unconstrained.

use serde_json::{Map, Value};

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

/// As much of `schema` as OpenAI enforces, or `None` if that would shut out valid replies.
pub(super) fn for_openai(schema: &Value) -> Option<Value> {
    narrow(schema, true).map(for_compatible)
}

/// As much of `schema` as Anthropic enforces, or `None` if that would shut out valid replies.
pub(super) fn for_anthropic(schema: &Value) -> Option<Value> {
    let mut schema = narrow(schema, false)?;
    close(&mut schema, false);
    Some(schema)
}

/// All of `schema`, in the form that OpenAI's strict mode asks for.
pub(super) fn for_compatible(mut schema: Value) -> Value {
    close(&mut schema, true);
    schema
}

/// Forbids the properties that an object's schema does not list, and may require all that it does.
fn close(schema: &mut Value, require_all: bool) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    for (key, value) in schema.iter_mut() {
        let close = |inner| close(inner, require_all);
        match (key.as_str(), value) {
            (
                "properties" | "patternProperties" | "$defs" | "definitions",
                Value::Object(named),
            ) => {
                named.values_mut().for_each(close);
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => {
                listed.iter_mut().for_each(close);
            }
            ("items" | "additionalProperties", inner) => close(inner),
            _ => {}
        }
    }
    let properties = schema.get("properties").and_then(Value::as_object);
    let names: Option<Value> = properties.map(|listed| listed.keys().cloned().collect());
    if names.is_some() || schema.get("type").is_some_and(|kind| kind == "object") {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    if let Some(names) = names.filter(|_| require_all) {
        schema.insert("required".to_owned(), names);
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
