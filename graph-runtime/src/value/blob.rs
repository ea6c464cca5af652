//! The content of a file within a value: bytes under the key `$base64`.
//!
//! Serde cannot tell a store from JSON, since a value has JSON's shape and so counts as readable. Under
//! this key it does not, so a type that writes Base64 for people writes plain bytes here. The key is
//! ordinary text, and the stored format knows nothing of it.

use std::fmt::{self, Write};

use serde::{Serialize, Serializer};

use super::{Repr, Value};

pub(super) const KEY: &str = "$base64";

/// The entry that is shown in place of a blob has this key.
pub(super) const SIZE: &str = "size";

pub(super) struct Blob<'a>(pub &'a [u8]);

impl<'a> Blob<'a> {
    /// The blob that this entry of a map holds, if it holds one.
    pub fn of((key, value): &'a (Value, Value)) -> Option<Self> {
        match &value.0 {
            Repr::Bytes(bytes) if key.as_text() == Some(KEY) => Some(Self(bytes)),
            _ => None,
        }
    }
}

impl Serialize for Blob<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.serialize_str(&self.to_string())
        } else {
            out.serialize_bytes(self.0)
        }
    }
}

/// Base64 with padding, as RFC 4648 defines it.
impl fmt::Display for Blob<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
        for group in self.0.chunks(3) {
            let byte = |at: usize| usize::from(group.get(at).copied().unwrap_or(0));
            let bits = byte(0) << 16 | byte(1) << 8 | byte(2);
            for at in 0..4 {
                let digit = char::from(DIGITS[bits >> (18 - 6 * at) & 63]);
                f.write_char(if at > group.len() { '=' } else { digit })?;
            }
        }
        Ok(())
    }
}

impl Value {
    pub(crate) fn has_blob(&self) -> bool {
        match &self.0 {
            Repr::List(items) => items.iter().any(Self::has_blob),
            Repr::Map(entries) => {
                (entries.iter()).any(|entry| Blob::of(entry).is_some() || entry.1.has_blob())
            }
            _ => false,
        }
    }

    /// Replaces each blob with its size.
    pub(crate) fn drop_blobs(&mut self) {
        match &mut self.0 {
            Repr::List(items) => items.iter_mut().for_each(Self::drop_blobs),
            Repr::Map(entries) => {
                for entry in entries {
                    match Blob::of(entry).map(|blob| blob.0.len() as u128) {
                        Some(size) => *entry = (Self::text(SIZE), Self(Repr::Natural(size))),
                        None => entry.1.drop_blobs(),
                    }
                }
            }
            _ => {}
        }
    }
}
