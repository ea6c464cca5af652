//! The content of a file within a value: bytes under the key `$base64`.
//!
//! Serde cannot tell a store from JSON, since a value has JSON's shape and so counts as readable. Under
//! this key it does not, so a type that writes Base64 for people writes plain bytes here. The key is
//! ordinary text, and the stored format knows nothing of it.

use base64::prelude::{BASE64_STANDARD, Engine};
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
            out.serialize_str(&BASE64_STANDARD.encode(self.0))
        } else {
            out.serialize_bytes(self.0)
        }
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
