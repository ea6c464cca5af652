//! Describes a type as a JSON Schema, by noting what its `Deserialize` asks for.

use std::{error::Error, fmt, iter};

use serde::{
    Deserializer,
    de::{
        self, DeserializeOwned, DeserializeSeed, EnumAccess, IntoDeserializer, VariantAccess,
        Visitor, value::MapDeserializer,
    },
    forward_to_deserialize_any,
};

use super::{
    Repr, Value,
    tagged::{self, map},
};

/// How deep a schema goes. The limit covers the fields of an enum's variants, and ends recursion.
const MAX_DEPTH: usize = 2;

type Names = &'static [&'static str];

/// Infers the schema of `T`. A part that cannot be inferred, such as an untagged enum, becomes
/// `{}`, which allows anything.
pub(crate) fn schema_of<T: DeserializeOwned>() -> Value {
    let read = |probe: Probe| T::deserialize(probe).err();
    let is_open = matches!(read(Probe(&[])), Some(Wanted::Anything));
    let tagged = is_open.then(tagged::schema_of::<T>).flatten();
    tagged.unwrap_or_else(|| describe(read, &[]))
}

fn describe(read: fn(Probe) -> Option<Wanted>, route: &[&'static str]) -> Value {
    let deeper = |name| [route, &[name]].concat();
    let record = |names: &[&'static str]| {
        let field = |&name: &&'static str| (name, describe(read, &deeper(name)));
        let fields = map(names.iter().map(field).collect());
        map(vec![
            ("type", Value::text("object")),
            ("properties", fields),
        ])
    };
    let variant = |&name: &&'static str| match read(Probe(&deeper(name))) {
        Some(Wanted::Nothing) => map(vec![("const", Value::text(name))]),
        _ => record(&[name]),
    };
    match read(Probe(route)) {
        Some(Wanted::Type(name)) => map(vec![("type", Value::text(name))]),
        Some(Wanted::Fields(names)) if route.len() < MAX_DEPTH => record(names),
        Some(Wanted::Variants(names)) if route.len() < MAX_DEPTH => {
            let variants = names.iter().map(variant).collect();
            map(vec![("oneOf", Value(Repr::List(variants)))])
        }
        _ => map(Vec::new()),
    }
}

/// What the probe found. It is returned as a deserialization error, since the probe has no data.
#[derive(Debug)]
enum Wanted {
    Type(&'static str),
    Fields(Names),
    Variants(Names),
    /// The variant has no content.
    Nothing,
    /// The type looks at the data to decide.
    Anything,
    Unknown,
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Error for Wanted {}

impl de::Error for Wanted {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Unknown
    }
}

/// A deserializer that descends through the named fields and variants in turn, and reports what the
/// type asks for there.
struct Probe<'a>(&'a [&'static str]);

macro_rules! types {
    ($($name:literal: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Wanted> {
            Err(Wanted::Type($name))
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Wanted;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Wanted> {
        Err(Wanted::Anything)
    }

    fn deserialize_map<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Wanted> {
        Err(Wanted::Unknown)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Wanted> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Wanted> {
        let (&field, rest) = self.0.split_first().ok_or(Wanted::Fields(fields))?;
        visitor.visit_map(MapDeserializer::new(iter::once((field, Probe(rest)))))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Wanted> {
        match self.0 {
            [] => Err(Wanted::Variants(variants)),
            _ => visitor.visit_enum(self),
        }
    }

    types! {
        "boolean": deserialize_bool;
        "string": deserialize_char deserialize_str deserialize_string;
        "number": deserialize_f32 deserialize_f64;
        "integer": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128;
        "array": deserialize_seq;
    }

    forward_to_deserialize_any! {
        bytes byte_buf option unit unit_struct tuple tuple_struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Wanted> for Probe<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> EnumAccess<'de> for Probe<'_> {
    type Error = Wanted;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Wanted> {
        let (&variant, rest) = self.0.split_first().ok_or(Wanted::Unknown)?;
        Ok((seed.deserialize(variant.into_deserializer())?, Probe(rest)))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Wanted;

    fn unit_variant(self) -> Result<(), Wanted> {
        Err(Wanted::Nothing)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Wanted> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Wanted> {
        Err(Wanted::Type("array"))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Wanted> {
        self.deserialize_struct("", fields, visitor)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    fn schema<T: DeserializeOwned>() -> serde_json::Value {
        serde_json::to_value(schema_of::<T>()).unwrap()
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    #[expect(dead_code)]
    enum Decision {
        Approve,
        Deny { reason: String, then: Box<Decision> },
        Edit(String),
    }

    #[test]
    fn it_describes_variants_and_their_fields_and_leaves_the_rest_open() {
        let record = |fields| json!({ "type": "object", "properties": fields });
        let text = json!({ "type": "string" });
        let deny = record(json!({ "deny": record(json!({ "reason": text, "then": {} })) }));
        let variants = json!([{ "const": "approve" }, deny, record(json!({ "edit": text }))]);
        assert_eq!(schema::<Decision>(), json!({ "oneOf": variants }));
        assert_eq!(schema::<bool>(), json!({ "type": "boolean" }));
        assert_eq!(schema::<Option<u8>>(), json!({}));
        assert_eq!(schema::<Value>(), json!({}));
    }

    #[derive(Deserialize)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    #[expect(dead_code)]
    enum Tagged {
        Approve,
        Deny {
            reason: String,
            #[serde(rename = "final")]
            is_final: bool,
            note: Option<String>,
        },
        Change {
            then: Decision,
            cents: u32,
            share: f64,
            tags: Vec<String>,
        },
    }

    #[test]
    fn it_describes_an_internally_tagged_enum() {
        let variant =
            |fields| json!({ "type": "object", "properties": fields, "required": ["kind"] });
        let of = |name| json!({ "type": name });
        let variants = [
            json!({ "kind": { "const": "approve" } }),
            json!({ "kind": { "const": "deny" }, "reason": of("string"), "final": of("boolean"), "note": {} }),
            json!({
                "kind": { "const": "change" },
                "cents": of("integer"), "share": of("number"), "tags": of("array"), "then": {},
            }),
        ];
        assert_eq!(
            schema::<Tagged>(),
            json!({ "anyOf": variants.map(variant) })
        );
    }

    #[derive(Deserialize)]
    #[serde(untagged)]
    #[expect(dead_code)]
    enum Untagged {
        Text(String),
        Record { decision: Decision },
    }

    #[derive(Deserialize)]
    #[expect(dead_code)]
    struct Flattened {
        decision: Decision,
        #[serde(flatten)]
        rest: Value,
    }

    #[test]
    fn it_takes_nothing_else_for_a_tagged_enum() {
        assert_eq!(schema::<Untagged>(), json!({}));
        assert_eq!(schema::<Flattened>(), json!({}));
        assert_eq!(schema::<Option<Tagged>>(), json!({}));
    }
}
