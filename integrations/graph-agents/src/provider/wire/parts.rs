//! Text and files as the parts of a message, in each format.

use serde_json::{Value, json};

use super::files::{PDF_NAME, as_url, base64};
use super::object;
use crate::message::file::{File, Format, Source};

/// The parts of a message: its files, and then its text, which is the order that providers advise. Blank
/// text is left out beside files, since several providers refuse it.
pub(super) fn list(
    text: &str,
    files: &[File],
    text_part: impl FnOnce(&str) -> Value,
    file_part: impl FnMut(&File) -> Value,
) -> Vec<Value> {
    let text = (files.is_empty() || !text.trim().is_empty()).then(|| text_part(text));
    files.iter().map(file_part).chain(text).collect()
}

/// Like [`list`], for a format in which text alone is a plain string.
pub(super) fn content(
    text: &str,
    files: &[File],
    text_part: impl FnOnce(&str) -> Value,
    file_part: impl FnMut(&File) -> Value,
) -> Value {
    match files {
        [] => text.into(),
        _ => list(text, files, text_part, file_part).into(),
    }
}

pub(super) fn typed_text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub(super) fn bare_text(text: &str) -> Value {
    json!({ "text": text })
}

pub(super) fn chat(file: &File) -> Value {
    match file.format {
        Format::Pdf => {
            json!({ "type": "file", "file": { "filename": PDF_NAME, "file_data": as_url(file) } })
        }
        _ => json!({ "type": "image_url", "image_url": { "url": as_url(file) } }),
    }
}

pub(super) fn mistral(file: &File) -> Value {
    match file.format {
        Format::Pdf => json!({ "type": "document_url", "document_url": as_url(file) }),
        _ => chat(file),
    }
}

pub(super) fn responses(file: &File) -> Value {
    match (file.format, file.url()) {
        (Format::Pdf, Some(url)) => json!({ "type": "input_file", "file_url": url }),
        (Format::Pdf, None) => {
            json!({ "type": "input_file", "filename": PDF_NAME, "file_data": as_url(file) })
        }
        _ => json!({ "type": "input_image", "image_url": as_url(file), "detail": "auto" }),
    }
}

pub(super) fn anthropic(file: &File) -> Value {
    let source = match &file.source {
        Source::Url(url) => json!({ "type": "url", "url": **url }),
        Source::Bytes(bytes) => {
            json!({ "type": "base64", "media_type": file.media_type(), "data": base64(bytes) })
        }
    };
    object([("type", kind(file).into()), ("source", source)])
}

pub(super) fn gemini(file: &File) -> Value {
    let media_type = file.media_type();
    match &file.source {
        Source::Url(url) => json!({ "fileData": { "mimeType": media_type, "fileUri": **url } }),
        Source::Bytes(bytes) => {
            json!({ "inlineData": { "mimeType": media_type, "data": base64(bytes) } })
        }
    }
}

pub(super) fn interactions(file: &File) -> Value {
    object([
        ("type", kind(file).into()),
        ("mime_type", file.media_type().into()),
        ("data", file.bytes().map(base64).into()),
        ("uri", file.url().into()),
    ])
}

/// The documents of one request must have different names, so `documents` counts them.
pub(super) fn bedrock(file: &File, documents: &mut usize) -> Value {
    let source = match &file.source {
        Source::Url(url) => json!({ "s3Location": { "uri": **url } }),
        Source::Bytes(bytes) => json!({ "bytes": base64(bytes) }),
    };
    let name = (file.format == Format::Pdf).then(|| {
        *documents += 1;
        format!("document {documents}")
    });
    let block = object([
        ("format", file.media_type().rsplit('/').next().into()),
        ("name", name.into()),
        ("source", source),
    ]);
    object([(kind(file), block)])
}

fn kind(file: &File) -> &'static str {
    match file.format {
        Format::Pdf => "document",
        _ => "image",
    }
}
