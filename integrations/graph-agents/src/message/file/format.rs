//! The types of file that models read.

use Format::{Gif, Jpeg, Pdf, Png, Webp};

const KNOWN: &str = "a PNG, JPEG, GIF or WebP image, or a PDF";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Png,
    Jpeg,
    Gif,
    Webp,
    Pdf,
}

impl Format {
    pub fn of_content(bytes: &[u8]) -> Result<Self, String> {
        // Readers of PDF put up with a byte order mark or blank lines, so web servers send them.
        let unmarked = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match bytes {
            [] => Err("the file is empty".into()),
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Ok(Png),
            [0xff, 0xd8, 0xff, ..] => Ok(Jpeg),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Ok(Gif),
            _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") => Ok(Webp),
            _ if unmarked.trim_ascii_start().starts_with(b"%PDF-") => Ok(Pdf),
            _ => Err(format!("the file's content is not {KNOWN}")),
        }
    }

    pub fn named(media_type: &str) -> Result<Self, String> {
        let mut formats = [Png, Jpeg, Gif, Webp, Pdf].into_iter();
        let format = formats.find(|it| it.media_type().eq_ignore_ascii_case(media_type));
        format.ok_or_else(|| format!("{media_type:?} is not the media type of {KNOWN}"))
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Png => "image/png",
            Jpeg => "image/jpeg",
            Gif => "image/gif",
            Webp => "image/webp",
            Pdf => "application/pdf",
        }
    }
}
