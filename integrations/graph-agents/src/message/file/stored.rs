//! A file in JSON and in a store.

use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{File, Format, Source};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a file")]
pub(super) struct Stored {
    media_type: String,
    /// Under this key the runtime stores plain bytes, and shows only their size.
    #[serde(rename = "$base64", skip_serializing_if = "Option::is_none")]
    content: Option<Content>,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
}

impl From<File> for Stored {
    fn from(file: File) -> Self {
        Self {
            media_type: file.media_type().to_owned(),
            url: file.url().map(str::to_owned),
            content: match file.source {
                Source::Bytes(bytes) => Some(Content(bytes)),
                Source::Url(_) => None,
            },
        }
    }
}

impl TryFrom<Stored> for File {
    type Error = Box<dyn std::error::Error>;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let said = &stored.media_type;
        let file = match (stored.content, stored.url) {
            (Some(Content(bytes)), None) => Self::from_bytes(bytes)?,
            (None, Some(url)) => Self::from_url(&url, said)?,
            _ => return Err("a file needs either `$base64` or `url`".into()),
        };
        if file.format != Format::named(said)? {
            let found = file.media_type();
            return Err(format!("the file is said to be {said}, but it is {found}").into());
        }
        Ok(file)
    }
}

struct Content(Arc<[u8]>);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            out.serialize_str(&BASE64_STANDARD.encode(&self.0))
        } else {
            out.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl Visitor<'_> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Base64 text")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Content, E> {
        match BASE64_STANDARD.decode(text) {
            Ok(bytes) => Ok(Content(bytes.into())),
            Err(error) => Err(E::custom(format_args!("the file is not Base64: {error}"))),
        }
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<Content, E> {
        Ok(Content(bytes.into()))
    }
}
