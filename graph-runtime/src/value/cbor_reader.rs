//! Reads records from CBOR, without making a [`Value`] of what their types leave out.

use cbor4ii::core::{
    dec::{self, Decode, IgnoredAny, Read},
    error::Never,
    major, marker,
    types::{Array, Bytes, Map, Tag, UncheckedStr},
    utils::SliceReader,
};
use serde::{
    Deserializer,
    de::{
        DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor,
        value::MapAccessDeserializer,
    },
    forward_to_deserialize_any,
};

use super::{SOME_TAG, Value, ValueError};

type Outcome<T> = Result<T, ValueError>;

/// The one-byte tags of integers that need more than 64 bits.
const BIG_NATURAL: u8 = 0xC2;
const BIG_NEGATIVE: u8 = 0xC3;

impl Value {
    pub(crate) fn from_cbor<T: DeserializeOwned>(bytes: &[u8]) -> Outcome<T> {
        T::deserialize(&mut CborReader {
            input: SliceReader::new(bytes),
            levels_left: Self::MAX_RECORD_DEPTH,
        })
    }
}

struct CborReader<'de> {
    input: SliceReader<'de>,
    levels_left: usize,
}

#[cold]
fn bad(error: dec::Error<Never>) -> ValueError {
    ValueError::new(match error {
        dec::Error::Eof { .. } | dec::Error::RequireLength { .. } => "a value is cut short",
        dec::Error::RequireUtf8 { .. } => "a text is not UTF-8",
        _ => "a value is malformed",
    })
}

impl<'de> CborReader<'de> {
    fn peek(&mut self) -> Outcome<u8> {
        let next = self.input.fill(1).ok();
        let first = next.and_then(|next| next.as_ref().first().copied());
        first.ok_or_else(|| ValueError::new("a value is missing"))
    }

    fn read<T: Decode<'de>>(&mut self) -> Outcome<T> {
        T::decode(&mut self.input).map_err(bad)
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let levels_left = self.levels_left.checked_sub(1);
        self.levels_left = levels_left.ok_or_else(|| ValueError::new("nested too deep"))?;
        let content = read(self);
        self.levels_left += 1;
        content
    }

    /// Reads a list or a map, whose length has just been read. `visit` must take every item.
    fn items<T>(
        &mut self,
        len: Result<Option<usize>, dec::Error<Never>>,
        visit: impl FnOnce(&mut Items<'_, 'de>) -> Outcome<T>,
    ) -> Outcome<T> {
        let left = len
            .map_err(bad)?
            .ok_or_else(|| ValueError::new("no length"))?;
        let mut items = Items { reader: self, left };
        let content = visit(&mut items)?;
        match items.left {
            0 => Ok(content),
            left => Err(ValueError::new(format!("it has {left} items too many"))),
        }
    }
}

impl<'de> Deserializer<'de> for &mut CborReader<'de> {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let first = self.peek()?;
        match (first, dec::if_major(first)) {
            (marker::NULL, _) => {
                self.input.advance(1);
                visitor.visit_unit()
            }
            (marker::F64, _) => visitor.visit_f64(self.read()?),
            (BIG_NATURAL, _) => visitor.visit_u128(self.read()?),
            (_, major::UNSIGNED) => visitor.visit_u64(self.read()?),
            (BIG_NEGATIVE, _) | (_, major::NEGATIVE) => {
                let negative: i128 = self.read()?;
                match i64::try_from(negative) {
                    Ok(negative) => visitor.visit_i64(negative),
                    Err(_) => visitor.visit_i128(negative),
                }
            }
            (_, major::STRING) => visitor.visit_str(self.read()?),
            (_, major::BYTES) => visitor.visit_bytes(self.read::<Bytes<&[u8]>>()?.0),
            (_, major::ARRAY) => {
                let len = Array::len(&mut self.input);
                self.items(len, |items| visitor.visit_seq(items))
            }
            (_, major::MAP) => {
                let len = Map::len(&mut self.input);
                self.items(len, |entries| visitor.visit_map(entries))
            }
            (_, major::TAG) => match Tag::tag(&mut self.input).map_err(bad)? {
                SOME_TAG => self.nested(|inner| visitor.visit_some(inner)),
                tag => Err(ValueError::new(format!("unknown tag {tag}"))),
            },
            _ => visitor.visit_bool(self.read()?),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.peek()? {
            BIG_NATURAL | BIG_NEGATIVE => visitor.visit_some(self),
            first if first == marker::NULL || dec::if_major(first) == major::TAG => {
                self.deserialize_any(visitor)
            }
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Outcome<V::Value> {
        if dec::if_major(self.peek()?) == major::STRING {
            return visitor.visit_enum(self.read::<&str>()?.into_deserializer());
        }
        let len = Map::len(&mut self.input);
        self.items(len, |entry| {
            visitor.visit_enum(MapAccessDeserializer::new(entry))
        })
    }

    /// A name is only compared with the known ones, so it need not be checked to be UTF-8.
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        visitor.visit_bytes(self.read::<UncheckedStr<&[u8]>>()?.0)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.read::<IgnoredAny>()?;
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct
    }
}

struct Items<'a, 'de> {
    reader: &'a mut CborReader<'de>,
    left: usize,
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = ValueError;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<Option<T::Value>> {
        let Some(left) = self.left.checked_sub(1) else {
            return Ok(None);
        };
        self.left = left;
        self.next_value_seed(seed).map(Some)
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = ValueError;

    fn next_key_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<Option<T::Value>> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Outcome<T::Value> {
        self.reader.nested(|inner| seed.deserialize(inner))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}
