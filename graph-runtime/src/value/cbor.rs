//! Values as CBOR (RFC 8949).

use std::convert::Infallible;

use minicbor::{
    Decoder, Encoder,
    data::{IanaTag, Int, Tag, Type},
    decode, encode,
};
use serde::Serialize;

use super::{Repr, Value, ValueError, ser::Capture};

/// Marks `Some` where CBOR alone would lose it. The number spells "Some" in ASCII.
const SOME: Tag = Tag::new(0x536F_6D65);

impl Value {
    /// Appends `record` to `out` as CBOR.
    pub(crate) fn write_cbor(record: &impl Serialize, out: &mut Vec<u8>) -> Result<(), ValueError> {
        let value = record.serialize(Capture::new(Self::MAX_RECORD_DEPTH))?;
        write(&value, &mut Encoder::new(out)).map_err(ValueError::new)
    }

    pub(crate) fn from_cbor(bytes: &[u8]) -> Result<Self, ValueError> {
        read(&mut Decoder::new(bytes), Self::MAX_RECORD_DEPTH).map_err(ValueError::new)
    }
}

fn write(value: &Value, out: &mut Encoder<&mut Vec<u8>>) -> Result<(), encode::Error<Infallible>> {
    match &value.0 {
        Repr::Null => out.null()?,
        Repr::Some(inner) => return write(inner, out.tag(SOME)?),
        Repr::Bool(b) => out.bool(*b)?,
        Repr::Negative(n) => match Int::try_from(*n) {
            Ok(n) => out.int(n)?,
            Err(_) => out.tag(IanaTag::NegBignum)?.bytes(&(!n).to_be_bytes())?,
        },
        Repr::Natural(n) => match u64::try_from(*n) {
            Ok(n) => out.u64(n)?,
            Err(_) => out.tag(IanaTag::PosBignum)?.bytes(&n.to_be_bytes())?,
        },
        Repr::Float(bits) => out.f64(f64::from_bits(*bits))?,
        Repr::Text(text) => out.str(text)?,
        Repr::Bytes(bytes) => out.bytes(bytes)?,
        Repr::List(items) => {
            out.array(items.len() as u64)?;
            return items.iter().try_for_each(|item| write(item, out));
        }
        Repr::Map(entries) => {
            out.map(entries.len() as u64)?;
            let mut parts = entries.iter().flat_map(|(key, value)| [key, value]);
            return parts.try_for_each(|part| write(part, out));
        }
    };
    Ok(())
}

fn read(input: &mut Decoder<'_>, levels_left: usize) -> Result<Value, decode::Error> {
    let inner = |input: &mut Decoder<'_>| match levels_left.checked_sub(1) {
        Some(levels_left) => read(input, levels_left),
        None => Err(decode::Error::message("nested too deep")),
    };
    let counted = |len: Option<u64>| len.ok_or(decode::Error::message("no length"));
    Ok(match input.datatype()? {
        Type::Null => input.null().map(|()| Value(Repr::Null))?,
        Type::Bool => Value(Repr::Bool(input.bool()?)),
        Type::F64 => Value::float(input.f64()?),
        Type::String => Value::text(input.str()?),
        Type::Bytes => Value(Repr::Bytes(input.bytes()?.to_vec())),
        Type::Array => {
            let items = (0..counted(input.array()?)?).map(|_| inner(input));
            Value(Repr::List(items.collect::<Result<_, _>>()?))
        }
        Type::Map => {
            let entries = (0..counted(input.map()?)?).map(|_| Ok((inner(input)?, inner(input)?)));
            Value(Repr::Map(entries.collect::<Result<_, decode::Error>>()?))
        }
        Type::Tag => match input.tag()? {
            SOME => Value::some(inner(input)?),
            tag if tag == IanaTag::PosBignum.tag() => Value(Repr::Natural(bignum(input)?)),
            tag if tag == IanaTag::NegBignum.tag() => Value::integer(!bignum(input)?.cast_signed()),
            tag => return Err(decode::Error::tag_mismatch(tag)),
        },
        _ => Value::integer(input.int()?.into()),
    })
}

fn bignum(input: &mut Decoder<'_>) -> Result<u128, decode::Error> {
    let bytes = input.bytes()?.try_into().map_err(decode::Error::custom)?;
    Ok(u128::from_be_bytes(bytes))
}
