//! The JSON that a model is asked to write for a type.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Request;
use crate::schema::{parse, schema_of, sorted};
use crate::{Message, Role};

/// Providers take only an object as the root of a schema, so any other type goes inside one.
#[derive(JsonSchema)]
#[schemars(rename = "Reply", description = "")]
struct Wrapped<T> {
    #[expect(dead_code, reason = "only its schema is used")]
    value: T,
}

/// A type, in the form that an agent can hold.
#[derive(Clone, Debug)]
pub(crate) struct Format {
    pub schema: Value,
    is_wrapped: bool,
    check: fn(&Value) -> Result<(), String>,
}

impl Format {
    pub fn of<T: DeserializeOwned + JsonSchema>() -> Self {
        let mut schema = schema_of::<T>();
        let is_wrapped = schema["type"] != "object" || schema.get("anyOf").is_some();
        if is_wrapped {
            schema = schema_of::<Wrapped<T>>();
        }
        Self {
            schema,
            is_wrapped,
            check: |json| parse::<T>(json).map(drop),
        }
    }

    /// The part of a reply's JSON that should be a value of the type.
    pub fn value_in<'a>(&self, json: &'a Value) -> Result<&'a Value, String> {
        match json.as_object() {
            Some(it) if self.is_wrapped && it.len() == 1 && it.contains_key("value") => {
                Ok(&json["value"])
            }
            // serde would fill a struct from any list that the prose happens to hold.
            None if !self.is_wrapped => Err("expected a JSON object".to_owned()),
            _ => Ok(json),
        }
    }

    /// The value in a reply's JSON, as text that is known to read as the type.
    pub fn text_of(&self, json: &Value) -> Result<String, String> {
        let value = self.value_in(json)?;
        (self.check)(value).map(|()| sorted(value).to_string())
    }

    /// Asks for this format in the last reply of a turn. Some servers let a model call no tool while they
    /// enforce a schema, so with tools the schema is only stated.
    pub fn ask_at_end(&self, request: Request) -> Request {
        if request.tools.is_empty() {
            return with_schema(request, self.schema.clone());
        }
        let opening = "When you need no more tools, reply";
        with_rule(request, opening, &self.schema)
    }

    /// Has the provider enforce the format on a request from [`ask_at_end`](Self::ask_at_end).
    pub fn enforce(&self, request: &mut Request) {
        request.tools.clear();
        request.settings.require_tool = false;
        request.schema = Some(self.schema.clone());
    }
}

/// States the schema in the prompt too: some servers ignore it, and others only constrain sampling.
pub(crate) fn with_schema(request: Request, schema: Value) -> Request {
    let mut request = with_rule(request, "Reply", &schema);
    request.schema = Some(schema);
    request
}

fn with_rule(mut request: Request, opening: &str, schema: &Value) -> Request {
    let schema = sorted(schema);
    let rule = format!("{opening} with one JSON object that fits this schema:\n{schema}");
    match request.messages.first_mut() {
        Some(prompt) if prompt.role() == Role::System => {
            *prompt = Message::system(format!("{}\n\n{rule}", prompt.text()));
            request
        }
        _ => request.with_prompt(rule),
    }
}
