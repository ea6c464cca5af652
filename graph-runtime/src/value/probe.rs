//! A deserializer with no data, which finds out what a type's `Deserialize` asks for.

use std::{error::Error, fmt, iter};

use serde::{
    Deserializer,
    de::{
        self, DeserializeSeed, EnumAccess, IntoDeserializer, MapAccess, SeqAccess, VariantAccess,
        Visitor,
        value::{MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

pub(super) type Names = &'static [&'static str];
pub(super) type Entry = (Sample, Sample);

/// The step of a route that leads into an option, a list or a map.
pub(super) const INNER: &str = "";

/// What the probe found. It is returned as a deserialization error, since there is no value to return.
#[derive(Debug)]
pub(super) enum Found {
    Type(&'static str),
    Struct(&'static str, Names),
    Enum(&'static str, Names),
    Option,
    List,
    Tuple,
    Map,
    /// The variant has no content.
    Nothing,
    /// The type looks at the data to decide.
    Anything,
    /// These three are a type's complaints about a sample.
    Missing(&'static str),
    Repeated(&'static str),
    NotAmong(Names),
    Unknown,
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Error for Found {}

impl de::Error for Found {
    fn custom<T: fmt::Display>(_: T) -> Self {
        Self::Unknown
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::Repeated(field)
    }

    fn unknown_variant(_: &str, expected: Names) -> Self {
        Self::NotAmong(expected)
    }
}

/// Descends through the fields and variants of `route` in turn, and reports what the type asks for there.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    pub route: &'a [&'static str],
    /// The map that is given at the route's end to a type that looks at the data.
    pub sample: Option<&'a [Entry]>,
}

impl Probe<'_> {
    /// The route's next step, or else `here` as the finding.
    fn step(self, here: Found) -> Result<(&'static str, Self), Found> {
        let (&name, route) = self.route.split_first().ok_or(here)?;
        Ok((name, Self { route, ..self }))
    }

    /// Ends the probing even if the part is read, so that no outer type adds a complaint of its own.
    fn part<'de, T>(self, seed: impl DeserializeSeed<'de>) -> Result<T, Found> {
        Err(seed.deserialize(self).err().unwrap_or(Found::Unknown))
    }
}

macro_rules! types {
    ($($name:literal: $($method:ident)*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Found> {
            Err(Found::Type($name))
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Probe<'_> {
    type Error = Found;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        let entries = self.sample.ok_or(Found::Anything)?;
        visitor.visit_map(MapDeserializer::new(entries.iter().copied()))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_some(self.step(Found::Option)?.1)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_seq(self.step(Found::List)?.1)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Found> {
        Err(Found::Tuple)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        visitor.visit_map(Within(self.step(Found::Map)?))
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Found> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: Names,
        visitor: V,
    ) -> Result<V::Value, Found> {
        visitor.visit_map(Within(self.step(Found::Struct(name, fields))?))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Found> {
        visitor.visit_enum(Within(self.step(Found::Enum(name, variants))?))
    }

    types! {
        "boolean": deserialize_bool;
        "string": deserialize_char deserialize_str deserialize_string;
        "number": deserialize_f32 deserialize_f64;
        "integer": deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
            deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128;
    }

    forward_to_deserialize_any! {
        bytes byte_buf unit unit_struct tuple_struct identifier ignored_any
    }
}

impl<'de> SeqAccess<'de> for Probe<'_> {
    type Error = Found;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Found> {
        self.part(seed)
    }
}

/// The field or the variant of this name, with the probe for its content.
struct Within<'a>((&'static str, Probe<'a>));

impl<'de> MapAccess<'de> for Within<'_> {
    type Error = Found;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Found> {
        match self.0 {
            // A struct with a flattened field reads itself as a map, whose values have no one type.
            (INNER, _) => Err(Found::Unknown),
            (name, _) => seed.deserialize(name.into_deserializer()).map(Some),
        }
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Found> {
        self.0.1.part(seed)
    }

    fn next_entry_seed<K: DeserializeSeed<'de>, S: DeserializeSeed<'de>>(
        &mut self,
        _: K,
        seed: S,
    ) -> Result<Option<(K::Value, S::Value)>, Found> {
        self.0.1.part(seed)
    }
}

impl<'de, 'a> EnumAccess<'de> for Within<'a> {
    type Error = Found;
    type Variant = Probe<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Probe<'a>), Found> {
        let (name, content) = self.0;
        seed.deserialize(name.into_deserializer())
            .map(|variant| (variant, content))
    }
}

impl<'de> VariantAccess<'de> for Probe<'_> {
    type Error = Found;

    fn unit_variant(self) -> Result<(), Found> {
        Err(Found::Nothing)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Found> {
        self.part(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, _: V) -> Result<V::Value, Found> {
        Err(Found::Type("array"))
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: Names, visitor: V) -> Result<V::Value, Found> {
        self.deserialize_struct("", fields, visitor)
    }
}

/// A small value, to see whether a type accepts it.
#[derive(Clone, Copy)]
pub(super) enum Sample {
    Null,
    True,
    Text(&'static str),
    Half,
    Number(u64),
    EmptyMap,
    EmptyList,
}

impl<'de> Deserializer<'de> for Sample {
    type Error = Found;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Found> {
        match self {
            Self::Null => visitor.visit_unit(),
            Self::True => visitor.visit_bool(true),
            Self::Text(text) => visitor.visit_str(text),
            Self::Half => visitor.visit_f64(0.5),
            Self::Number(number) => visitor.visit_u64(number),
            Self::EmptyMap => visitor.visit_map(MapDeserializer::new(iter::empty::<Entry>())),
            Self::EmptyList => visitor.visit_seq(SeqDeserializer::new(iter::empty::<Self>())),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Found> for Sample {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
