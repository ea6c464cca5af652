//! Where in a value its messages are, as its schema tells.

use std::collections::BTreeMap;

use serde_json::Value;

pub(super) enum Shape {
    Message,
    List(Box<Shape>),
    Map(Box<Shape>),
    /// Only the fields that hold messages are named.
    Record(BTreeMap<String, Shape>),
    /// The type is not known, so a message is whatever has the form of one.
    Unknown,
}

/// Whether this is the schema of graph-agents' `Message`, and not of a user's type with that name.
pub(super) fn is_message(schema: &Value) -> bool {
    schema["title"] == "Message" && schema["properties"].get("preceded_by").is_some()
}

impl Shape {
    /// Gives none if the schema has no place for a message.
    pub fn of(schema: &Value) -> Option<Self> {
        if is_message(schema) {
            return Some(Self::Message);
        }
        if let Some(items) = schema.get("items") {
            return Some(Self::List(Self::of(items)?.into()));
        }
        if let Some(values) = schema.get("additionalProperties") {
            return Some(Self::Map(Self::of(values)?.into()));
        }
        if let Some(cases) = schema["anyOf"].as_array() {
            return cases.iter().find_map(Self::of);
        }
        // An enum's variant is written as a struct with one field.
        let variants = schema["oneOf"].as_array().into_iter().flatten();
        let records = variants.chain([schema]);
        let fields = records.filter_map(|record| record["properties"].as_object());
        let fields: BTreeMap<_, _> = (fields.flatten())
            .filter_map(|(name, field)| Some((name.clone(), Self::of(field)?)))
            .collect();
        (!fields.is_empty()).then_some(Self::Record(fields))
    }

    pub fn is_conversation(&self) -> bool {
        matches!(self, Self::List(item) if matches!(**item, Self::Message))
    }

    /// Calls `visit` with each message in `value`, and its place in its list.
    pub fn visit(
        &self,
        value: &mut Value,
        place: usize,
        visit: &mut impl FnMut(&mut Value, usize),
    ) {
        let inner = match self {
            Self::Message if value.is_null() => return,
            Self::Message => return visit(value, place),
            Self::Unknown if has_form_of_message(value) => return visit(value, place),
            Self::List(inner) | Self::Map(inner) => inner,
            Self::Record(_) | Self::Unknown => self,
        };
        match (self, value) {
            (Self::List(_) | Self::Unknown, Value::Array(items)) => {
                for (place, item) in items.iter_mut().enumerate() {
                    inner.visit(item, place, visit);
                }
            }
            (Self::Map(_) | Self::Unknown, Value::Object(entries)) => {
                (entries.values_mut()).for_each(|entry| inner.visit(entry, 0, visit));
            }
            (Self::Record(shapes), Value::Object(fields)) => {
                for (name, shape) in shapes {
                    if let Some(field) = fields.get_mut(name) {
                        shape.visit(field, 0, visit);
                    }
                }
            }
            _ => {}
        }
    }
}

pub(super) fn has_form_of_message(value: &Value) -> bool {
    let role = value["role"].as_str();
    matches!(role, Some("system" | "user" | "assistant" | "tool")) && value["content"].is_string()
}
