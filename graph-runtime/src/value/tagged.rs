//! Describes an internally tagged enum as a JSON Schema.
//!
//! Serde buffers the whole of such an enum before it looks at any part, so a probe never learns
//! which fields the enum wants. This module deserializes the enum from small sample maps instead,
//! and reads the names of its variants and fields from the errors.

use super::{
    Repr, Value,
    probe::{Entry, Found, Sample},
};

/// Later fields of a variant are left out of its schema.
const MAX_FIELDS: u64 = 32;

/// A field gets the type of the first of these samples that it accepts. A field that accepts null
/// or an empty map gets no type. The empty map is tried because a struct with defaults would accept
/// an empty list too.
const SAMPLES: [(Sample, Option<&str>); 7] = [
    (Sample::Null, None),
    (Sample::True, Some("boolean")),
    (Sample::Text("a"), Some("string")),
    (Sample::Half, Some("number")),
    (Sample::Number(1), Some("integer")),
    (Sample::EmptyMap, None),
    (Sample::EmptyList, Some("array")),
];

type Read<'a> = &'a dyn Fn(&[Entry]) -> Option<Found>;

/// Gives nothing if the type that `read` deserializes is not such an enum.
pub(super) fn describe(read: Read<'_>) -> Option<Value> {
    let Found::Missing(tag) = read(&[])? else {
        return None;
    };
    let Found::NotAmong(names) = read(&[(Sample::Text(tag), Sample::Text("\0"))])? else {
        return None;
    };
    let variants = names.iter().map(|name| variant(read, tag, name)).collect();
    Some(map(vec![("anyOf", Value(Repr::List(variants)))]))
}

fn variant(read: Read<'_>, tag: &'static str, name: &'static str) -> Value {
    let tagged = (Sample::Text(tag), Sample::Text(name));
    let mut known = vec![tagged];
    let mut properties = vec![(tag, map(vec![("const", Value::text(name))]))];
    for position in 0..MAX_FIELDS {
        // A field can be given by its position, and giving it twice makes serde say its name.
        let found = SAMPLES.iter().find_map(|&(sample, kind)| {
            let entry = (Sample::Number(position), sample);
            match read(&[tagged, entry, entry])? {
                Found::Repeated(field) => Some((field, entry, kind)),
                _ => None,
            }
        });
        if let Some((field, entry, kind)) = found {
            let kind = kind.map(|kind| ("type", Value::text(kind)));
            properties.push((field, map(Vec::from_iter(kind))));
            known.push(entry);
        }
    }
    // Of the fields that accept no sample, only the first can be named.
    if let Some(Found::Missing(field)) = read(&known) {
        properties.push((field, map(Vec::new())));
    }
    map(vec![
        ("type", Value::text("object")),
        ("properties", map(properties)),
        ("required", Value(Repr::List(vec![Value::text(tag)]))),
    ])
}

pub(crate) fn map(entries: Vec<(&str, Value)>) -> Value {
    let entry = |(key, value)| (Value::text(key), value);
    Value(Repr::Map(entries.into_iter().map(entry).collect()))
}
