//! An image or a document in a message.

use serde::{Deserialize, Serialize};

/// An image or a PDF, in a user's message or in a tool's result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    media_type: String,
    bytes: Vec<u8>,
}

impl File {
    /// A file of this media type, such as `image/png`.
    pub fn new(media_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            media_type: media_type.into(),
            bytes: bytes.into(),
        }
    }
}
