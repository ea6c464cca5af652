//! Serde for this crate's own types, in the form that serde's derives would give them.
//!
//! The derives would lengthen every cold build, even where nothing is stored.

use std::{borrow::Cow, fmt, marker::PhantomData};

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, Unexpected, Visitor};

/// Implements `Serialize` for a struct. A field is left out if it passes the test after `unless`.
/// Every field must be named, unless the braces are followed by `..`.
macro_rules! serialize_struct {
    ($name:ident { $($field:ident $(unless $is_absent:expr)?),* $(,)? } $($rest:tt)?) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeStruct;
                let Self { $($field,)* $($rest)? } = self;
                let len = 0 $(+ 1 $(- usize::from($is_absent($field)))?)*;
                let mut out = out.serialize_struct(stringify!($name), len)?;
                $(if true $(&& !$is_absent($field))? {
                    out.serialize_field(stringify!($field), $field)?;
                })*
                out.end()
            }
        }
    };
}

/// Like [`serialize_struct`], with `Deserialize` too. An `Option`, or a field with `unless`, may be
/// missing, and an unknown field is skipped. What is read must pass the check after `where`.
macro_rules! serde_struct {
    ($name:ident { $($field:ident $(unless $is_absent:expr)?),* $(,)? } $(where $check:expr)?) => {
        $crate::serde_impls::serialize_struct!($name { $($field $(unless $is_absent)?),* });

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                use serde::de;
                use $crate::serde_impls as helpers;
                const NAMES: &[&str] = &[$(stringify!($field)),*];

                struct Visitor;
                impl<'de> de::Visitor<'de> for Visitor {
                    type Value = $name;

                    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        f.write_str(concat!("struct ", stringify!($name)))
                    }

                    fn visit_seq<A: de::SeqAccess<'de>>(self, mut seq: A) -> Result<$name, A::Error> {
                        $(let $field = seq.next_element()?.ok_or_else(|| de::Error::missing_field(stringify!($field)))?;)*
                        Ok($name { $($field),* })
                    }

                    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<$name, A::Error> {
                        $(let mut $field = None;)*
                        while let Some(key) = map.next_key_seed(helpers::OneOf(NAMES))? {
                            match &*key {
                                $(stringify!($field) => if $field.replace(map.next_value()?).is_some() {
                                    return Err(de::Error::duplicate_field(stringify!($field)));
                                },)*
                                _ => _ = map.next_value::<de::IgnoredAny>()?,
                            }
                        }
                        $($($field = $field.or(helpers::absent($is_absent));)?)*
                        Ok($name { $($field: helpers::need($field, stringify!($field))?),* })
                    }
                }

                let read = input.deserialize_struct(stringify!($name), NAMES, Visitor);
                $(let read = read.and_then($check);)?
                read
            }
        }
    };
}

/// Implements both for an enum, whose variants hold one value or none.
macro_rules! serde_enum {
    ($name:ident { $($variant:ident $(($content:ident))? = $text:literal),* $(,)? }) => {
        const _: () = {
            use serde::de::{self, VariantAccess};
            const NAMES: &[&str] = &[$($text),*];

            enum Index { $($variant),* }

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                    match self {$(
                        Self::$variant $(($content))? => $crate::serde_impls::variant!(
                            write out(stringify!($name), Index::$variant as u32, $text) $($content)?
                        ),
                    )*}
                }
            }

            struct Visitor;
            impl<'de> de::Visitor<'de> for Visitor {
                type Value = $name;

                fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    f.write_str(concat!("enum ", stringify!($name)))
                }

                fn visit_enum<A: de::EnumAccess<'de>>(self, input: A) -> Result<$name, A::Error> {
                    let (variant, input) = input.variant_seed($crate::serde_impls::OneOf(NAMES))?;
                    match &*variant {
                        $($text => $crate::serde_impls::variant!(read input $name::$variant $($content)?),)*
                        unknown => Err(de::Error::unknown_variant(unknown, NAMES)),
                    }
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                    input.deserialize_enum(stringify!($name), NAMES, Visitor)
                }
            }
        };
    };
}

macro_rules! variant {
    (write $out:ident($($head:expr),*)) => { $out.serialize_unit_variant($($head),*) };
    (write $out:ident($($head:expr),*) $content:ident) => {
        $out.serialize_newtype_variant($($head,)* $content)
    };
    (read $input:ident $name:ident::$variant:ident) => {
        $input.unit_variant().map(|()| $name::$variant)
    };
    (read $input:ident $name:ident::$variant:ident $content:ident) => {
        $input.newtype_variant().map($name::$variant)
    };
}

/// Implements both for a struct around one value, as that value.
macro_rules! serde_newtype {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                self.0.serialize(out)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                serde::Deserialize::deserialize(input).map(Self)
            }
        }
    };
}

pub(crate) use {serde_enum, serde_newtype, serde_struct, serialize_struct, variant};

pub(crate) fn need<'de, T: Deserialize<'de>, E: Error>(
    read: Option<T>,
    field: &'static str,
) -> Result<T, E> {
    match read {
        Some(read) => Ok(read),
        None => T::deserialize(Missing(field, PhantomData)),
    }
}

/// A field that is not there, which only an `Option` can be read from.
struct Missing<E>(&'static str, PhantomData<E>);

impl<'de, E: Error> Deserializer<'de> for Missing<E> {
    type Error = E;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, E> {
        Err(E::missing_field(self.0))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// What a field holds if it was left out for passing this test.
pub(crate) fn absent<T: Default>(_: fn(&T) -> bool) -> Option<T> {
    Some(T::default())
}

/// Reads the name of a field or variant, which some formats give by its position.
pub(crate) struct OneOf(pub &'static [&'static str]);

impl<'de> DeserializeSeed<'de> for OneOf {
    type Value = Cow<'static, str>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Self::Value, D::Error> {
        input.deserialize_identifier(self)
    }
}

impl Visitor<'_> for OneOf {
    type Value = Cow<'static, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a field or variant")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        let known = self.0.iter().find(|known| **known == name);
        Ok(known.map_or_else(|| name.to_owned().into(), |&known| known.into()))
    }

    fn visit_bytes<E: Error>(self, name: &[u8]) -> Result<Self::Value, E> {
        self.visit_str(&String::from_utf8_lossy(name))
    }

    fn visit_u64<E: Error>(self, index: u64) -> Result<Self::Value, E> {
        let known = usize::try_from(index).ok().and_then(|at| self.0.get(at));
        let unknown = || E::invalid_value(Unexpected::Unsigned(index), &self);
        known.map(|&known| known.into()).ok_or_else(unknown)
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use serde::{Deserialize, Serialize, de::DeserializeOwned};
    use serde_json::{Value, from_value, json, to_value};

    mod ours {
        #[derive(Debug)]
        pub struct Order {
            pub id: Id,
            pub notes: Vec<String>,
            pub stage: Stage,
            pub gift: Option<bool>,
        }
        serde_struct!(Order { id, notes unless Vec::is_empty, stage, gift });

        #[derive(Debug)]
        pub struct Id(pub u8);
        serde_newtype!(Id);

        #[derive(Debug)]
        pub enum Stage {
            OnHold,
            Sent(u8),
        }
        serde_enum!(Stage { OnHold = "on_hold", Sent(day) = "sent" });
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Order {
        id: Id,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        notes: Vec<String>,
        stage: Stage,
        gift: Option<bool>,
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Id(u8);

    #[derive(Debug, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Stage {
        OnHold,
        Sent(u8),
    }

    fn reread<T: Debug + Serialize + DeserializeOwned>(
        json: &Value,
    ) -> Result<(String, Value), String> {
        let read: T = from_value(json.clone()).map_err(|error| error.to_string())?;
        Ok((format!("{read:?}"), to_value(read).unwrap()))
    }

    #[test]
    fn they_read_write_and_refuse_as_the_derives_do() {
        let good = [
            json!({ "id": 1, "stage": "on_hold" }),
            json!({ "stage": { "sent": 3 }, "notes": ["a"], "id": 1, "later": [{}] }),
            json!({ "id": 1, "stage": "on_hold", "gift": true }),
            json!([1, ["a"], "on_hold", null]),
        ];
        let bad = [
            json!({ "stage": "on_hold" }),
            json!({ "id": 1, "stage": "lost" }),
            json!({ "id": 1, "stage": "sent" }),
            json!({ "id": 1, "stage": { "on_hold": 1 } }),
            json!({ "id": "one", "stage": "on_hold" }),
            json!(null),
        ];
        for json in good.iter().chain(&bad) {
            let derived = reread::<Order>(json);
            assert_eq!(derived.is_ok(), good.contains(json), "{json}");
            assert_eq!(reread::<ours::Order>(json), derived, "{json}");
        }
    }

    #[test]
    fn a_field_given_twice_is_refused() {
        let read = serde_json::from_str::<ours::Order>(r#"{ "notes": ["a"], "notes": [] }"#);
        assert!(
            read.unwrap_err()
                .to_string()
                .starts_with("duplicate field `notes`")
        );
    }

    #[test]
    fn a_name_also_reads_from_bytes() {
        use serde::de::value::{BytesDeserializer, Error};
        let name = BytesDeserializer::<Error>::new(b"id");
        assert_eq!(
            serde::de::DeserializeSeed::deserialize(super::OneOf(&["id"]), name).unwrap(),
            "id"
        );
    }

    #[test]
    fn a_variant_also_reads_by_its_position() {
        use serde::de::{IntoDeserializer, value::Error};
        let read = |index: u32| {
            crate::Op::deserialize(IntoDeserializer::<Error>::into_deserializer(index))
        };
        assert_eq!(read(1), Ok(crate::Op::Append));
        assert!(read(99).is_err());
    }
}
