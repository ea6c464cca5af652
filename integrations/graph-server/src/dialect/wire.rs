//! One graph's states and updates, as a dialect shows them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Access, Dialect, outbound,
    shape::{self, Shape},
};
use crate::json::Fields;

/// How a field takes a list of messages.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reducer {
    Append,
    /// A function of the user's, whose input need not be a list.
    Own,
    Other,
}

pub(super) struct Field {
    pub shape: Option<Shape>,
    pub reducer: Reducer,
}

pub(crate) struct Wire {
    pub dialect: Dialect,
    pub access: Access,
    pub(super) fields: BTreeMap<String, Field>,
}

impl Wire {
    pub fn new(dialect: Dialect, schema: &Value, access: Access) -> Self {
        let properties = schema["properties"].as_object().into_iter().flatten();
        let field = |schema: &Value| Field {
            shape: Shape::of(schema),
            reducer: match schema["x-reducer"].as_str() {
                Some("append") => Reducer::Append,
                Some("with") => Reducer::Own,
                _ => Reducer::Other,
            },
        };
        let fields = properties
            .map(|(name, schema)| (name.clone(), field(schema)))
            .collect();
        Self {
            dialect,
            access,
            fields,
        }
    }

    pub fn hides_fields(&self) -> bool {
        !self.access.hidden.is_empty()
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.fields.contains_key(name)
    }

    /// A field that the outermost graph lacks belongs to a subgraph, whose types are not known.
    fn shape(&self, field: &str) -> Option<&Shape> {
        let known = self.fields.get(field);
        known.map_or(Some(&Shape::Unknown), |field| field.shape.as_ref())
    }

    /// The names of the fields that are lists of messages.
    pub fn conversations(&self) -> impl Iterator<Item = &str> {
        let is_one = |field: &Field| field.shape.as_ref().is_some_and(Shape::is_conversation);
        (self.fields.iter()).filter_map(move |(name, field)| is_one(field).then_some(&**name))
    }

    /// Converts a state or a set of writes, and calls `found` with each message that has an id of its own.
    pub fn show(&self, fields: &mut Fields, mut found: impl FnMut(&Value)) {
        self.access.hide(fields);
        if self.dialect == Dialect::Native {
            return;
        }
        for (name, value) in fields {
            let Some(mut shape) = self.shape(name) else {
                continue;
            };
            if shape.is_conversation() && !value.is_array() {
                shape = &Shape::Unknown;
            }
            shape.visit(value, 0, &mut |message, place| {
                if shape::has_form_of_message(message) {
                    let is_named = message["id"].is_string();
                    *message = outbound::message(message, place);
                    is_named.then(|| found(message));
                } else if let Some(id) = message.as_str() {
                    // A removal from an `upsert` list is written as its keys.
                    *message = outbound::removal(id);
                    found(message);
                }
            });
        }
    }

    /// Converts what a task wrote, which is a map of fields or a list of such maps.
    pub fn show_update(&self, mut written: Value, mut found: impl FnMut(&Value)) -> Value {
        match (self.dialect, &mut written) {
            (Dialect::LangGraph, Value::Object(fields)) if fields.is_empty() => return Value::Null,
            (_, Value::Object(fields)) => self.show(fields, found),
            (_, Value::Array(maps)) => {
                for fields in maps.iter_mut().filter_map(Value::as_object_mut) {
                    self.show(fields, &mut found);
                }
                if let Some(joined) = self
                    .join(maps)
                    .filter(|_| self.dialect == Dialect::LangGraph)
                {
                    return joined.into();
                }
            }
            _ => {}
        }
        written
    }

    /// Makes one map of several, if they repeat only conversations.
    fn join(&self, maps: &[Value]) -> Option<Fields> {
        let mut joined = Fields::new();
        for (name, value) in maps.iter().filter_map(Value::as_object).flatten() {
            match (joined.get_mut(name), value) {
                (None, _) => drop(joined.insert(name.clone(), value.clone())),
                (Some(Value::Array(earlier)), Value::Array(later))
                    if self.conversations().any(|it| it == name) =>
                {
                    earlier.extend_from_slice(later);
                }
                _ => return None,
            }
        }
        Some(joined)
    }

    /// Describes messages as this dialect writes them.
    pub fn show_schema(&self, schema: &mut Value) {
        match schema {
            _ if self.dialect == Dialect::Native => {}
            _ if shape::is_message(schema) => *schema = outbound::schema(),
            Value::Object(parts) => parts.values_mut().for_each(|part| self.show_schema(part)),
            Value::Array(parts) => parts.iter_mut().for_each(|part| self.show_schema(part)),
            _ => {}
        }
    }
}
