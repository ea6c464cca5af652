//! An image or a PDF in a message.

mod format;
mod stored;

use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

pub(crate) use format::Format;
use stored::Stored;

/// An image or a PDF, in a user's message or in a tool's result. Clones share their bytes.
///
/// A store holds its plain bytes, and JSON holds `{"media_type": .., "$base64": ..}` or
/// `{"media_type": .., "url": ..}`. Transcripts, `Debug` and `Display` show only its type and size.
///
/// ```
/// use graph_agents::{File, Message};
///
/// let invoice = File::from_bytes(*b"%PDF-1.7 ...")?;
/// let question = Message::user("What do I owe?").with_file(invoice);
/// assert_eq!(question.to_string(), "user: What do I owe? [application/pdf, 12 bytes]");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct File {
    pub(crate) format: Format,
    pub(crate) source: Source,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Source {
    Bytes(Arc<[u8]>),
    Url(Arc<str>),
}

impl File {
    /// The most bytes that a file may have, which is 20 MiB. Some providers take less.
    pub const MAX_SIZE: usize = 20 << 20;

    /// A PNG, JPEG, GIF, WebP or PDF file. Its type is taken from its content.
    ///
    /// # Errors
    ///
    /// If it is empty, of another type, or larger than [`MAX_SIZE`](Self::MAX_SIZE).
    pub fn from_bytes(bytes: impl Into<Arc<[u8]>>) -> io::Result<Self> {
        let bytes = bytes.into();
        if bytes.len() > Self::MAX_SIZE {
            let message = format!("the file is over the limit of {} MiB", Self::MAX_SIZE >> 20);
            return Err(io::Error::new(ErrorKind::FileTooLarge, message));
        }
        Ok(Self {
            format: Format::of_content(&bytes).map_err(invalid)?,
            source: Source::Bytes(bytes),
        })
    }

    /// Reads the file at `path`, and blocks while it does. Its name has no bearing on its type.
    ///
    /// # Errors
    ///
    /// If it cannot be read, and those of [`from_bytes`](Self::from_bytes). Each names the path.
    pub fn from_path(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let read = || {
            let mut bytes = Vec::new();
            // A pipe or a device does not tell its size, so the limit is on the reading.
            let mut start = fs::File::open(path)?.take(Self::MAX_SIZE as u64 + 1);
            start.read_to_end(&mut bytes)?;
            Self::from_bytes(bytes)
        };
        read().map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
    }

    /// A file that the provider fetches for each request. This library never fetches it, so it must be
    /// told the media type, such as `image/png`.
    ///
    /// # Errors
    ///
    /// If the type is not one that [`from_bytes`](Self::from_bytes) takes, or the URL does not start
    /// with `https://`, `http://`, `gs://` or `s3://`.
    pub fn from_url(url: &str, media_type: &str) -> io::Result<Self> {
        const STARTS: [&str; 4] = ["https://", "http://", "gs://", "s3://"];
        if !STARTS.iter().any(|start| url.starts_with(start)) {
            let starts = STARTS.join(", ");
            return Err(invalid(format!(
                "a file's URL must start with one of {starts}"
            )));
        }
        Ok(Self {
            format: Format::named(media_type).map_err(invalid)?,
            source: Source::Url(url.into()),
        })
    }

    /// Its media type, such as `image/png`.
    pub fn media_type(&self) -> &'static str {
        self.format.media_type()
    }

    /// Its content, unless it is given by a URL.
    pub fn bytes(&self) -> Option<&[u8]> {
        match &self.source {
            Source::Bytes(bytes) => Some(bytes),
            Source::Url(_) => None,
        }
    }

    /// Its URL, if it is given by one.
    pub fn url(&self) -> Option<&str> {
        match &self.source {
            Source::Bytes(_) => None,
            Source::Url(url) => Some(url),
        }
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

/// The type, and the size or the URL: `image/png, 5120 bytes`.
impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, ", self.media_type())?;
        match &self.source {
            Source::Bytes(bytes) => write!(f, "{} bytes", bytes.len()),
            // The query of a signed URL is long, and a secret.
            Source::Url(url) => f.write_str(url.split_once('?').map_or(url, |(start, _)| start)),
        }
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File({self})")
    }
}
