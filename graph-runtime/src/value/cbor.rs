//! Writes values as CBOR (RFC 8949).

use std::collections::TryReserveError;

use cbor4ii::core::{
    enc::{self, Encode},
    types::{Array, Bytes, Map, Nothing, Null, Tag},
    utils::BufWriter,
};
use serde::Serialize;

use super::{Repr, SOME_TAG, Value, ValueError, ser::Capture};

impl Value {
    /// `record` as CBOR, after the bytes of `header`.
    pub(crate) fn to_cbor(header: Vec<u8>, record: &impl Serialize) -> Result<Vec<u8>, ValueError> {
        let value = record.serialize(Capture::new(Self::MAX_RECORD_DEPTH))?;
        let mut out = BufWriter::new(header);
        write(&value, &mut out).map_err(ValueError::new)?;
        Ok(out.into_inner())
    }
}

fn write(value: &Value, out: &mut BufWriter) -> Result<(), enc::Error<TryReserveError>> {
    match &value.0 {
        Repr::Null => Null.encode(out),
        Repr::Some(inner) => {
            Tag(SOME_TAG, Nothing).encode(out)?;
            write(inner, out)
        }
        Repr::Bool(b) => b.encode(out),
        Repr::Negative(n) => n.encode(out),
        Repr::Natural(n) => n.encode(out),
        Repr::Float(bits) => f64::from_bits(*bits).encode(out),
        Repr::Text(text) => (&**text).encode(out),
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
            let error = Value::from_cbor::<Value>(&bytes(hex)).unwrap_err();
            assert_eq!(error.to_string(), cause, "{hex}");
        }
    }
}
