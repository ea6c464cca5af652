//! The stored format of a thread. Users' data depends on it, so a change here, or in the types that
//! these records hold, needs a new [`FORMAT`] and a reader for the old one.
//!
//! A record is a format byte, a CRC-32 of its key and its body, and then the body as CBOR. Under each
//! checkpoint's number, entry 0 is the [checkpoint](checkpoint::Head), and the entries that follow are
//! the [pending writes](pending::PendingWrite) of the next step.
//!
//! Format 2 only adds optional fields and variants to format 1, so one reader serves both.

pub(crate) mod checkpoint;
pub(crate) mod log;
pub(crate) mod pending;
pub(crate) mod replay;

use std::{fmt, ops::RangeInclusive};

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeOwned},
};

use crate::{
    ErrorKind, RunError, Value, ValueError,
    store::{Key, Record},
};

pub(crate) const FORMAT: u8 = 2;
const HEADER_LEN: usize = 5;

/// No thread counts its steps or records this far, so adding to a count that was read is safe.
const MAX_COUNT: u64 = 1 << 62;

/// The entry at which the parts of a checkpoint begin, if it is too large for one record.
const FIRST_PART: u64 = MAX_COUNT / 2;

pub(crate) fn pending_keys(checkpoint: u64) -> RangeInclusive<Key> {
    Key::new(checkpoint, 1)..=Key::new(checkpoint, FIRST_PART - 1)
}

pub(crate) fn part_keys(checkpoint: u64) -> RangeInclusive<Key> {
    Key::new(checkpoint, FIRST_PART)..=Key::new(checkpoint, MAX_COUNT)
}

/// Reads the number of a step.
pub(crate) fn step_number<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    match u64::deserialize(input)? {
        step @ ..=MAX_COUNT => Ok(step),
        step => Err(de::Error::custom(format!("no run reaches step {step}"))),
    }
}

pub(crate) fn encode(key: Key, content: &impl Serialize) -> Result<Record, RunError> {
    encode_as(FORMAT, key, content)
}

pub(crate) fn encode_as(
    format: u8,
    key: Key,
    content: &impl Serialize,
) -> Result<Record, RunError> {
    let bytes = serialize(content)?;
    if bytes.len() > Record::MAX_LEN {
        let (len, most) = (bytes.len(), Record::MAX_LEN);
        let cause = format!("it makes a record of {len} bytes, and the limit is {most}");
        return Err(RunError::unstorable(ValueError::new(cause)));
    }
    Ok(seal(format, key, bytes))
}

/// Serializes a record's body, and leaves room for the header before it.
fn serialize(content: &impl Serialize) -> Result<Vec<u8>, RunError> {
    Value::to_cbor(vec![0; HEADER_LEN], content).map_err(RunError::unstorable)
}

/// Fills in the header.
fn seal(format: u8, key: Key, mut bytes: Vec<u8>) -> Record {
    let (header, body) = bytes.split_at_mut(HEADER_LEN);
    header[0] = format;
    header[1..].copy_from_slice(&checksum(key, body));
    Record { key, bytes }
}

pub(crate) fn decode<T: DeserializeOwned>(key: Key, bytes: &[u8]) -> Result<T, RunError> {
    deserialize(key.checkpoint, unseal(key, bytes)?)
}

fn deserialize<T: DeserializeOwned>(checkpoint: u64, body: &[u8]) -> Result<T, RunError> {
    Value::from_cbor(body).map_err(|error| corrupt(checkpoint, &error))
}

/// Checks the header, and gives the body.
fn unseal(key: Key, bytes: &[u8]) -> Result<&[u8], RunError> {
    let damaged = |why: &str| Err(corrupt(key.checkpoint, &why));
    // This comes first, since a later format may have another header.
    if let Some(format) = bytes.first().filter(|format| **format > FORMAT) {
        let message =
            format!("the thread is in format {format}, and this program reads up to {FORMAT}");
        return Err(RunError::new(ErrorKind::Incompatible, message));
    }
    match bytes.split_first_chunk::<HEADER_LEN>() {
        None => damaged("a record is cut short"),
        Some(([format, crc @ ..], body)) if *format == 0 || *crc != checksum(key, body) => {
            damaged("a record does not match its checksum")
        }
        Some(_) if key.checkpoint.max(key.entry) > MAX_COUNT => {
            damaged("a record's number is out of range")
        }
        Some((_, body)) => Ok(body),
    }
}

fn checksum(key: Key, body: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&key.checkpoint.to_le_bytes());
    crc.update(&key.entry.to_le_bytes());
    crc.update(body);
    crc.finalize().to_le_bytes()
}

pub(crate) fn corrupt(checkpoint: u64, why: &dyn fmt::Display) -> RunError {
    let message = format!("checkpoint {checkpoint} is damaged: {why}");
    RunError::new(ErrorKind::Corrupt, message)
}
