//! Values as CBOR (RFC 8949).

use std::collections::TryReserveError;

use cbor4ii::core::{
    dec::{self, Decode, Read},
    enc::{self, Encode},
    error::Never,
    major, marker,
    types::{Array, Bytes, Map, Nothing, Null, Tag},
    utils::{BufWriter, SliceReader},
};
use serde::Serialize;

use super::{Repr, Value, ValueError, ser::Capture};

/// Marks `Some` where CBOR alone would lose it. The number spells "Some" in ASCII.
const SOME: u64 = 0x536F_6D65;

/// The one-byte tags of integers that need more than 64 bits.
const BIG_NATURAL: u8 = 0xC2;
const BIG_NEGATIVE: u8 = 0xC3;

impl Value {
    /// `record` as CBOR, after the bytes of `header`.
    pub(crate) fn to_cbor(header: Vec<u8>, record: &impl Serialize) -> Result<Vec<u8>, ValueError> {
        let value = record.serialize(Capture::new(Self::MAX_RECORD_DEPTH))?;
        let mut out = BufWriter::new(header);
        write(&value, &mut out).map_err(ValueError::new)?;
        Ok(out.into_inner())
    }

    pub(crate) fn from_cbor(bytes: &[u8]) -> Result<Self, ValueError> {
        read(&mut SliceReader::new(bytes), Self::MAX_RECORD_DEPTH)
    }
}

fn write(value: &Value, out: &mut BufWriter) -> Result<(), enc::Error<TryReserveError>> {
    match &value.0 {
        Repr::Null => Null.encode(out),
        Repr::Some(inner) => {
            Tag(SOME, Nothing).encode(out)?;
            write(inner, out)
        }
        Repr::Bool(b) => b.encode(out),
        Repr::Negative(n) => n.encode(out),
        Repr::Natural(n) => n.encode(out),
        Repr::Float(bits) => f64::from_bits(*bits).encode(out),
        Repr::Text(text) => text.encode(out),
        Repr::Bytes(bytes) => Bytes(&bytes[..]).encode(out),
        Repr::List(items) => {
            Array::bounded(items.len(), out)?;
            for item in items {
                write(item, out)?;
            }
            Ok(())
        }
        Repr::Map(entries) => {
            Map::bounded(entries.len(), out)?;
            for (key, value) in entries {
                write(key, out)?;
                write(value, out)?;
            }
            Ok(())
        }
    }
}

fn read(input: &mut SliceReader<'_>, levels_left: usize) -> Result<Value, ValueError> {
    let inner = |input: &mut SliceReader<'_>| match levels_left.checked_sub(1) {
        Some(levels_left) => read(input, levels_left),
        None => Err(ValueError::new("nested too deep")),
    };
    let bad = |error: dec::Error<Never>| {
        ValueError::new(match error {
            dec::Error::Eof { .. } | dec::Error::RequireLength { .. } => "a value is cut short",
            dec::Error::RequireUtf8 { .. } => "a text is not UTF-8",
            _ => "a value is malformed",
        })
    };
    let counted = |len: Result<Option<usize>, _>| {
        len.map_err(bad)?
            .ok_or_else(|| ValueError::new("no length"))
    };
    let Ok(Some(first)) = input.fill(1).map(|next| next.as_ref().first().copied()) else {
        return Err(ValueError::new("a value is missing"));
    };
    Ok(match (first, dec::if_major(first)) {
        (marker::NULL, _) => {
            input.advance(1);
            Value(Repr::Null)
        }
        (marker::F64, _) => Value::float(f64::decode(input).map_err(bad)?),
        (BIG_NATURAL, _) | (_, major::UNSIGNED) => {
            Value(Repr::Natural(u128::decode(input).map_err(bad)?))
        }
        (BIG_NEGATIVE, _) | (_, major::NEGATIVE) => {
            Value::integer(i128::decode(input).map_err(bad)?)
        }
        (_, major::STRING) => Value::text(<&str>::decode(input).map_err(bad)?),
        (_, major::BYTES) => Value(Repr::Bytes(
            Bytes::<&[u8]>::decode(input).map_err(bad)?.0.to_vec(),
        )),
        (_, major::ARRAY) => {
            let mut items = Vec::new();
            for _ in 0..counted(Array::len(input))? {
                items.push(inner(input)?);
            }
            Value(Repr::List(items))
        }
        (_, major::MAP) => {
            let mut entries = Vec::new();
            for _ in 0..counted(Map::len(input))? {
                entries.push((inner(input)?, inner(input)?));
            }
            Value(Repr::Map(entries))
        }
        (_, major::TAG) => match Tag::tag(input).map_err(bad)? {
            SOME => Value::some(inner(input)?),
            tag => return Err(ValueError::new(format!("unknown tag {tag}"))),
        },
        _ => Value(Repr::Bool(bool::decode(input).map_err(bad)?)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(hex: &str) -> Vec<u8> {
        let pairs = (0..hex.len()).step_by(2).map(|at| &hex[at..at + 2]);
        pairs
            .map(|pair| u8::from_str_radix(pair, 16).unwrap())
            .collect()
    }

    fn check(data: impl Serialize, hex: &str) {
        assert_eq!(Value::to_cbor(Vec::new(), &data), Ok(bytes(hex)));
        assert_eq!(Value::from_cbor(&bytes(hex)), Value::of(&data));
    }

    #[test]
    fn each_kind_of_value_has_its_standard_bytes() {
        check(24, "1818");
        check(u64::MAX, "1bffffffffffffffff");
        check(1u128 << 64, "c249010000000000000000");
        check(u128::MAX, "c250ffffffffffffffffffffffffffffffff");
        check(-(1i128 << 64), "3bffffffffffffffff");
        check(-(1i128 << 64) - 1, "c349010000000000000000");
        check(i128::MIN, "c3507fffffffffffffffffffffffffffffff");
        check(1.5, "fb3ff8000000000000");
        check((true, false, (), "é"), "84f5f4f662c3a9");
        check(Value(Repr::Bytes(vec![7])), "4107");
        check(std::collections::BTreeMap::from([(1, -1)]), "a10120");
        check(Some(None::<u8>), "da536f6d65f6");
    }

    #[test]
    fn a_big_integer_may_have_leading_zeros() {
        let padded = bytes("c25000000000000000010000000000000000");
        assert_eq!(Value::from_cbor(&padded), Value::of(&(1u128 << 64)));
    }

    #[test]
    fn what_no_value_writes_is_refused() {
        let too_deep = "81".repeat(Value::MAX_RECORD_DEPTH + 1) + "00";
        let below_i128 = "c350ffffffffffffffffffffffffffffffff";
        let endless = "9bffffffffffffffff";
        for (hex, cause) in [
            ("", "a value is missing"),
            ("8200", "a value is missing"),
            ("6261", "a value is cut short"),
            ("61ff", "a text is not UTF-8"),
            ("9fff", "no length"),
            ("c100", "unknown tag 1"),
            ("f7", "a value is malformed"),
            (endless, "a value is missing"),
            (below_i128, "a value is malformed"),
            (&too_deep, "nested too deep"),
        ] {
            let error = Value::from_cbor(&bytes(hex)).unwrap_err();
            assert_eq!(error.to_string(), cause, "{hex}");
        }
    }
}
