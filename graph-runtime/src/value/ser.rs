//! From any data to a [`Value`], and from a value to any format.

use std::any::type_name;

use serde::{
    Serialize, Serializer,
    ser::{self, SerializeMap, SerializeSeq},
};

use super::{
    Repr, Value, ValueError,
    blob::{self, Blob},
};

type Captured<T = Value> = Result<T, ValueError>;

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Repr::Null => out.serialize_unit(),
            Repr::Some(inner) => out.serialize_some(inner),
            Repr::Bool(b) => out.serialize_bool(*b),
            Repr::Negative(n) => match i64::try_from(*n) {
                Ok(n) => out.serialize_i64(n),
                Err(_) => out.serialize_i128(*n),
            },
            Repr::Natural(n) => match u64::try_from(*n) {
                Ok(n) => out.serialize_u64(n),
                Err(_) => out.serialize_u128(*n),
            },
            Repr::Float(bits) => out.serialize_f64(f64::from_bits(*bits)),
            Repr::Text(text) => out.serialize_str(text),
            Repr::Bytes(bytes) => out.serialize_bytes(bytes),
            Repr::List(items) => out.collect_seq(items),
            Repr::Map(entries) => {
                let mut map = out.serialize_map(Some(entries.len()))?;
                for entry in entries {
                    match Blob::of(entry) {
                        Some(blob) => map.serialize_entry(&entry.0, &blob)?,
                        None => map.serialize_entry(&entry.0, &entry.1)?,
                    }
                }
                map.end()
            }
        }
    }
}

/// The serializer behind [`Value::of`].
#[derive(Clone, Copy)]
pub struct Capture {
    levels_left: usize,
    is_blob: bool,
    is_outline: bool,
}

impl Capture {
    pub(crate) const WHOLE: Self = Self::new(Value::MAX_DEPTH);

    /// Gives a null for each item of a list or a map, so that only the value's kind and length are known.
    pub(crate) const OUTLINE: Self = Self {
        is_outline: true,
        ..Self::WHOLE
    };

    pub(super) const fn new(levels_left: usize) -> Self {
        Self {
            levels_left,
            is_blob: false,
            is_outline: false,
        }
    }

    fn item<T: Serialize + ?Sized>(self, item: &T) -> Captured {
        if self.is_outline {
            return Ok(Value(Repr::Null));
        }
        item.serialize(self)
    }

    fn deeper(self) -> Captured<Self> {
        let too_deep = || format!("nested more than {} levels deep", Value::MAX_DEPTH);
        let levels_left = self.levels_left.checked_sub(1);
        levels_left
            .map(|levels_left| Self {
                levels_left,
                ..self
            })
            .ok_or_else(|| ValueError::new(too_deep()))
    }

    fn open<T>(self, variant: Option<&'static str>) -> Captured<Open<T>> {
        let outer = if variant.is_some() {
            self.deeper()?
        } else {
            self
        };
        Ok(Open {
            inner: outer.deeper()?,
            variant,
            parts: Vec::new(),
        })
    }
}

macro_rules! scalars {
    ($($method:ident($v:ident: $ty:ty) => $value:expr;)*) => {$(
        fn $method(self, $v: $ty) -> Captured {
            Ok($value)
        }
    )*};
}

impl Serializer for Capture {
    type Ok = Value;
    type Error = ValueError;
    type SerializeSeq = Open<Value>;
    type SerializeTuple = Open<Value>;
    type SerializeTupleStruct = Open<Value>;
    type SerializeTupleVariant = Open<Value>;
    type SerializeMap = Open<(Value, Value)>;
    type SerializeStruct = Open<(Value, Value)>;
    type SerializeStructVariant = Open<(Value, Value)>;

    scalars! {
        serialize_bool(v: bool) => Value(Repr::Bool(v));
        serialize_i8(v: i8) => Value::integer(v.into());
        serialize_i16(v: i16) => Value::integer(v.into());
        serialize_i32(v: i32) => Value::integer(v.into());
        serialize_i64(v: i64) => Value::integer(v.into());
        serialize_i128(v: i128) => Value::integer(v);
        serialize_u8(v: u8) => Value::integer(v.into());
        serialize_u16(v: u16) => Value::integer(v.into());
        serialize_u32(v: u32) => Value::integer(v.into());
        serialize_u64(v: u64) => Value::integer(v.into());
        serialize_u128(v: u128) => Value(Repr::Natural(v));
        serialize_f32(v: f32) => Value::float(widen(v));
        serialize_f64(v: f64) => Value::float(v);
        serialize_char(v: char) => Value::text(v.to_string());
        serialize_str(v: &str) => Value::text(v);
        serialize_bytes(v: &[u8]) => Value(Repr::Bytes(v.to_vec()));
        serialize_unit_struct(_name: &'static str) => Value(Repr::Null);
    }

    fn is_human_readable(&self) -> bool {
        !self.is_blob
    }

    fn serialize_none(self) -> Captured {
        Ok(Value(Repr::Null))
    }

    fn serialize_unit(self) -> Captured {
        Ok(Value(Repr::Null))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, inner: &T) -> Captured {
        inner.serialize(self.deeper()?).map(Value::some)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &'static str) -> Captured {
        Ok(Value::text(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, inner: &T) -> Captured {
        inner.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        inner: &T,
    ) -> Captured {
        Ok(tagged(Some(variant), inner.serialize(self.deeper()?)?))
    }

    fn serialize_seq(self, _: Option<usize>) -> Captured<Self::SerializeSeq> {
        self.open(None)
    }

    fn serialize_tuple(self, _: usize) -> Captured<Self::SerializeTuple> {
        self.open(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Captured<Self::SerializeTupleStruct> {
        self.open(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Captured<Self::SerializeTupleVariant> {
        self.open(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Captured<Self::SerializeMap> {
        self.open(None)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Captured<Self::SerializeStruct> {
        self.open(None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Captured<Self::SerializeStructVariant> {
        self.open(Some(variant))
    }

    fn collect_seq<I: IntoIterator<Item: Serialize>>(self, items: I) -> Captured {
        let mut list = self.serialize_seq(None)?;
        for item in items {
            list.serialize_element(&item)?;
        }
        Ok(Value(Repr::List(stable(type_name::<I>(), list.parts))))
    }

    fn collect_map<K: Serialize, V: Serialize, I: IntoIterator<Item = (K, V)>>(
        self,
        entries: I,
    ) -> Captured {
        let mut map = self.serialize_map(None)?;
        for (key, value) in entries {
            map.serialize_entry(&key, &value)?;
        }
        Ok(Value(Repr::Map(stable(type_name::<I>(), map.parts))))
    }
}

/// Sorts the items of a hash map or hash set, whose own order is random. Serde does not say which
/// collection it is serializing, so this goes by the type's name.
fn stable<T: Ord>(type_name: &str, mut parts: Vec<T>) -> Vec<T> {
    let name = type_name.split('<').next();
    if name.is_some_and(|name| name.ends_with("::HashMap") || name.ends_with("::HashSet")) {
        parts.sort_unstable();
    }
    parts
}

/// Prefers 0.1 to 0.10000000149011612, where both read back as the same `f32`.
fn widen(narrow: f32) -> f64 {
    let short = narrow.to_string().parse::<f64>().ok();
    short
        .filter(|&wide| (wide as f32).to_bits() == narrow.to_bits())
        .unwrap_or(narrow.into())
}

fn tagged(variant: Option<&str>, content: Value) -> Value {
    match variant {
        Some(variant) => Value(Repr::Map(vec![(Value::text(variant), content)])),
        None => content,
    }
}

/// A list or map that is being captured.
pub struct Open<T> {
    inner: Capture,
    variant: Option<&'static str>,
    parts: Vec<T>,
}

macro_rules! lists {
    ($($kind:ident::$method:ident),*) => {$(
        impl ser::$kind for Open<Value> {
            type Ok = Value;
            type Error = ValueError;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Captured<()> {
                self.parts.push(self.inner.item(item)?);
                Ok(())
            }

            fn end(self) -> Captured {
                Ok(tagged(self.variant, Value(Repr::List(self.parts))))
            }
        }
    )*};
}

lists!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

macro_rules! structs {
    ($($kind:ident),*) => {$(
        impl ser::$kind for Open<(Value, Value)> {
            type Ok = Value;
            type Error = ValueError;

            fn serialize_field<T>(&mut self, name: &'static str, field: &T) -> Captured<()>
            where
                T: Serialize + ?Sized,
            {
                ser::SerializeMap::serialize_entry(self, name, field)
            }

            fn end(self) -> Captured {
                ser::SerializeMap::end(self)
            }
        }
    )*};
}

structs!(SerializeStruct, SerializeStructVariant);

impl ser::SerializeMap for Open<(Value, Value)> {
    type Ok = Value;
    type Error = ValueError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Captured<()> {
        self.parts.push((self.inner.item(key)?, Value(Repr::Null)));
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Captured<()> {
        let entry = self.parts.last_mut();
        let entry = entry.ok_or_else(|| ValueError::new("a map gave a value before its key"))?;
        let is_blob = entry.0.as_text() == Some(blob::KEY);
        let capture = Capture {
            is_blob,
            ..self.inner
        };
        entry.1 = capture.item(value)?;
        Ok(())
    }

    fn end(self) -> Captured {
        Ok(tagged(self.variant, Value(Repr::Map(self.parts))))
    }
}
