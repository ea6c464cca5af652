//! JSON Schemas in the form that providers accept, and reading the values that fit them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, json_schema};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    SchemaSettings::draft2020_12()
        .with(|settings| {
            settings.meta_schema = None;
            settings.inline_subschemas = true;
        })
        .with_transform(RecursiveTransform(make_portable))
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// Rewrites the parts of a schema that some providers refuse.
fn make_portable(schema: &mut Schema) {
    // llama.cpp refuses `true`, and takes `{}` to mean an object.
    if schema.as_bool() == Some(true) || *schema == json!({}) {
        *schema = json_schema!({ "description": "Any JSON value." });
    }
    // OpenAI and Anthropic refuse `oneOf`, and Gemini has no `const`. A Rust enum's schema has both.
    if let Some(variants) = schema.remove("oneOf") {
        schema.insert("anyOf".to_owned(), variants);
    }
    if let Some(value) = schema.remove("const") {
        schema.insert("enum".to_owned(), Value::Array(vec![value]));
    }
}

/// Reads a value, or says which part of it is wrong.
pub(crate) fn parse<T: DeserializeOwned>(json: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(json).map_err(|error| error.to_string())
}

/// Sorts the keys of JSON that goes into text, so that the text does not depend on serde_json's features.
pub(crate) fn sorted(json: &Value) -> Value {
    let mut json = json.clone();
    json.sort_all_objects();
    json
}
