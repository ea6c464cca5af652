//! Describes an internally tagged enum as a JSON Schema.
//!
//! Serde buffers the whole of such an enum before it looks at any part, so a probe never learns
//! which fields the enum wants. This module deserializes the enum from small sample maps instead,
//! and reads the names of its variants and fields from the errors.

use std::{error::Error, fmt};

use serde::{
    Deserializer,
    de::{
        self, DeserializeOwned, IntoDeserializer, Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

use super::{Repr, Value};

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

type Entry = (Sample, Sample);
type Read = fn(&[Entry]) -> Option<Refusal>;

/// Gives nothing if `T` is not such an enum.
pub(super) fn schema_of<T: DeserializeOwned>() -> Option<Value> {
    describe(|entries| T::deserialize(MapDeserializer::new(entries.iter().copied())).err())
}

fn describe(read: Read) -> Option<Value> {
    let Refusal::Missing(tag) = read(&[])? else {
        return None;
    };
    let Refusal::NotAmong(names) = read(&[(Sample::Text(tag), Sample::Text("\0"))])? else {
        return None;
    };
    let variants = names.iter().map(|name| variant(read, tag, name)).collect();
    Some(map(vec![("anyOf", Value(Repr::List(variants)))]))
}

fn variant(read: Read, tag: &'static str, name: &'static str) -> Value {
    let tagged = (Sample::Text(tag), Sample::Text(name));
    let mut known = vec![tagged];
    let mut properties = vec![(tag, map(vec![("const", Value::text(name))]))];
    for position in 0..MAX_FIELDS {
        // A field can be given by its position, and giving it twice makes serde say its name.
        let found = SAMPLES.iter().find_map(|&(sample, kind)| {
            let entry = (Sample::Number(position), sample);
            match read(&[tagged, entry, entry])? {
                Refusal::Repeated(field) => Some((field, entry, kind)),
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
    if let Some(Refusal::Missing(field)) = read(&known) {
        properties.push((field, map(Vec::new())));
    }
    map(vec![
        ("type", Value::text("object")),
        ("properties", map(properties)),
        ("required", Value(Repr::List(vec![Value::text(tag)]))),
    ])
}

pub(super) fn map(entries: Vec<(&str, Value)>) -> Value {
    let entry = |(key, value)| (Value::text(key), value);
    Value(Repr::Map(entries.into_iter().map(entry).collect()))
}

#[derive(Debug)]
enum Refusal {
    Missing(&'static str),
    Repeated(&'static str),
    NotAmong(&'static [&'static str]),
    Other,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Error for Refusal {}

impl de::Error for Refusal {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Other
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::Repeated(field)
    }

    fn unknown_variant(_: &str, expected: &'static [&'static str]) -> Self {
        Self::NotAmong(expected)
    }
}

#[derive(Clone, Copy)]
enum Sample {
    Null,
    True,
    Text(&'static str),
    Half,
    Number(u64),
    EmptyMap,
    EmptyList,
}

impl<'de> Deserializer<'de> for Sample {
    type Error = Refusal;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Refusal> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::True => visitor.visit_bool(true),
            Self::Text(text) => visitor.visit_str(text),
            Self::Half => visitor.visit_f64(0.5),
            Self::Number(number) => visitor.visit_u64(number),
            Self::EmptyMap => visitor.visit_map(MapDeserializer::new(std::iter::empty::<Entry>())),
            Self::EmptyList => visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<Self>())),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Refusal> for Sample {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
