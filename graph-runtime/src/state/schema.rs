//! The JSON Schema of a state, which the derive puts together from those of its fields.

#![allow(missing_docs, reason = "public only for generated code")]

use crate::{
    Value,
    value::{Repr, shape::map},
};

/// A field's name, the name of its reducer, and the schema of its type if that can be known.
pub type FieldSchema = (&'static str, Option<&'static str>, Option<Value>);

pub fn state_schema(name: &str, fields: &[FieldSchema]) -> Value {
    let property = |(name, reducer, schema): &FieldSchema| {
        let mut schema = schema.clone().unwrap_or_else(|| map(Vec::new()));
        if let (Repr::Map(entries), Some(reducer)) = (&mut schema.0, reducer) {
            entries.push((Value::text("x-reducer"), Value::text(*reducer)));
        }
        (*name, schema)
    };
    map(vec![
        ("title", Value::text(name)),
        ("type", Value::text("object")),
        ("properties", map(fields.iter().map(property).collect())),
    ])
}
