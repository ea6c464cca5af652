//! From a [`Value`] to any type, and from any format to a value.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{
        self, IntoDeserializer, MapAccess, SeqAccess, Visitor,
        value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};

use super::{Repr, Value, ValueError};

/// The deserializer behind [`Value::parse`]. It never hands out borrowed data, so it is a
/// `Deserializer` for any lifetime.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    value: &'a Value,
    /// JSON has only text keys, so a key may be a number written as text.
    is_key: bool,
}

impl Value {
    pub(crate) fn reader(&self) -> Reader<'_> {
        Reader {
            value: self,
            is_key: false,
        }
    }
}

fn map_reader<'de>(
    entries: &[(Value, Value)],
) -> MapDeserializer<'de, impl Iterator<Item = (Reader<'_>, Reader<'_>)>, ValueError> {
    MapDeserializer::new(entries.iter().map(|(key, value)| {
        let key = Reader {
            value: key,
            is_key: true,
        };
        (key, value.reader())
    }))
}

impl<'de> IntoDeserializer<'de, ValueError> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
            let text = self.value.as_text().filter(|_| self.is_key);
            match text.map(|text| (text.parse(), text.parse())) {
                Some((Ok(natural), _)) => visitor.visit_u64(natural),
                Some((_, Ok(negative))) => visitor.visit_i64(negative),
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
        match &self.value.0 {
            Repr::Null => visitor.visit_unit(),
            Repr::Some(inner) => visitor.visit_some(inner.reader()),
            Repr::Bool(b) => visitor.visit_bool(*b),
            Repr::Negative(n) => match i64::try_from(*n) {
                Ok(n) => visitor.visit_i64(n),
                Err(_) => visitor.visit_i128(*n),
            },
            Repr::Natural(n) => match u64::try_from(*n) {
                Ok(n) => visitor.visit_u64(n),
                Err(_) => visitor.visit_u128(*n),
            },
            Repr::Float(bits) => visitor.visit_f64(f64::from_bits(*bits)),
            Repr::Text(text) => visitor.visit_str(text),
            Repr::Bytes(bytes) => visitor.visit_bytes(bytes),
            Repr::List(items) => {
                SeqDeserializer::new(items.iter().map(Value::reader)).deserialize_any(visitor)
            }
            Repr::Map(entries) => map_reader(entries).deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
        match &self.value.0 {
            Repr::Null => visitor.visit_none(),
            Repr::Some(inner) => visitor.visit_some(inner.reader()),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, ValueError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ValueError> {
        match &self.value.0 {
            Repr::Text(variant) => visitor.visit_enum((&**variant).into_deserializer()),
            Repr::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(map_reader(entries)))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(AnyValue)
    }
}

struct AnyValue;

macro_rules! scalars {
    ($($method:ident($($v:ident: $ty:ty)?) => $value:expr;)*) => {$(
        fn $method<E: de::Error>(self $(, $v: $ty)?) -> Result<Value, E> {
            Ok($value)
        }
    )*};
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars! {
        visit_unit() => Value(Repr::Null);
        visit_none() => Value(Repr::Null);
        visit_bool(v: bool) => Value(Repr::Bool(v));
        visit_i64(v: i64) => Value::integer(v.into());
        visit_u64(v: u64) => Value::integer(v.into());
        visit_i128(v: i128) => Value::integer(v);
        visit_u128(v: u128) => Value(Repr::Natural(v));
        visit_f64(v: f64) => Value::float(v);
        visit_str(v: &str) => Value::text(v);
        visit_bytes(v: &[u8]) => Value(Repr::Bytes(v.to_vec()));
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Value, D::Error> {
        Value::deserialize(inner).map(Value::some)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Value, D::Error> {
        Value::deserialize(inner)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut items = with_room(input.size_hint());
        while let Some(item) = input.next_element()? {
            items.push(item);
        }
        Ok(Value(Repr::List(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let mut entries = with_room(input.size_hint());
        while let Some(entry) = input.next_entry()? {
            entries.push(entry);
        }
        Ok(Value(Repr::Map(entries)))
    }
}

/// The length comes from the input, so it is trusted only so far.
fn with_room<T>(len: Option<usize>) -> Vec<T> {
    Vec::with_capacity(len.unwrap_or_default().min(1024))
}
