//! Splits the bytes of a response into events, wherever the network has cut them.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use serde_json::{Value, json};
use sse_core::{SseDecoder, SseEvent};

use super::draft::MAX_REPLY_BYTES;
use super::failure::Failure;

pub(super) struct Event {
    /// The name that the framing gives it. An error that it reports is named `error`.
    pub name: Cow<'static, str>,
    pub data: String,
}

pub(super) enum Frames {
    ServerSent(SseDecoder),
    /// One JSON value to a line. This holds the start of a line.
    Lines(Vec<u8>),
    /// Amazon's binary event stream. This holds the start of a frame.
    Amazon(Vec<u8>),
}

impl Frames {
    pub fn server_sent() -> Self {
        Self::ServerSent(SseDecoder::with_limit(
            const { NonZeroUsize::new(MAX_REPLY_BYTES).unwrap() },
        ))
    }

    /// Takes bytes from the front of `bytes`, until an event is whole or none are left.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<Event>, Failure> {
        match self {
            Self::ServerSent(decoder) => server_sent(decoder, bytes),
            Self::Lines(line) => next_line(line, bytes),
            Self::Amazon(frame) => amazon(frame, bytes),
        }
    }

    /// The last event, if the server closed the stream without ending that event's line.
    pub fn rest(&mut self) -> Result<Option<Event>, Failure> {
        match self {
            Self::Amazon(frame) if frame.is_empty() => Ok(None),
            Self::Amazon(_) => Err(Failure::cut_short()),
            _ => self.next(&mut &b"\n\n"[..]),
        }
    }
}

fn server_sent(decoder: &mut SseDecoder, bytes: &mut &[u8]) -> Result<Option<Event>, Failure> {
    while let Some(event) = decoder.next(bytes) {
        if let SseEvent::Message(message) = event.map_err(|_| Failure::too_long())? {
            return Ok(Some(Event {
                name: message.event,
                data: message.data,
            }));
        }
    }
    Ok(None)
}

fn next_line(line: &mut Vec<u8>, bytes: &mut &[u8]) -> Result<Option<Event>, Failure> {
    let end = bytes.iter().position(|&byte| byte == b'\n');
    let length = end.map_or(bytes.len(), |end| end + 1);
    fill(line, bytes, line.len() + length);
    if line.len() > MAX_REPLY_BYTES {
        return Err(Failure::too_long());
    }
    Ok(end.map(|_| Event {
        name: Cow::Borrowed(""),
        data: String::from_utf8(std::mem::take(line))
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    }))
}

/// Moves bytes into `buffer` until it has `length` of them, and tells whether it does.
fn fill(buffer: &mut Vec<u8>, bytes: &mut &[u8], length: usize) -> bool {
    let (taken, rest) = bytes.split_at(length.saturating_sub(buffer.len()).min(bytes.len()));
    buffer.extend_from_slice(taken);
    *bytes = rest;
    buffer.len() >= length
}

/// A frame opens with its length, the length of its headers, and a checksum of those two.
const PRELUDE: usize = 12;

fn amazon(frame: &mut Vec<u8>, bytes: &mut &[u8]) -> Result<Option<Event>, Failure> {
    let damaged = || Failure::unreadable("a frame of the event stream is damaged");
    if !fill(frame, bytes, PRELUDE) {
        return Ok(None);
    }
    let lengths = checked(&frame[..PRELUDE])
        .ok_or_else(damaged)?
        .as_chunks()
        .0;
    let [length, headers] = [0, 1].map(|at| u32::from_be_bytes(lengths[at]) as usize);
    if length > MAX_REPLY_BYTES {
        return Err(Failure::too_long());
    }
    if !fill(frame, bytes, length) {
        return Ok(None);
    }
    let content = checked(frame).and_then(|frame| frame.get(PRELUDE..)?.split_at_checked(headers));
    let (headers, payload) = content.ok_or_else(damaged)?;
    let header = |name| amazon_header(headers, name).map(String::from_utf8_lossy);
    let payload = String::from_utf8_lossy(payload);
    let event = match header(":exception-type").or_else(|| header(":error-code")) {
        Some(kind) => {
            let said = serde_json::from_str::<Value>(&payload).unwrap_or_default();
            let message =
                (said["message"].as_str().map(Cow::from)).or_else(|| header(":error-message"));
            let message = format!("{kind}: {}", message.unwrap_or(payload));
            Event {
                name: "error".into(),
                data: json!({ "type": kind, "message": message }).to_string(),
            }
        }
        None => Event {
            name: header(":event-type")
                .ok_or_else(damaged)?
                .into_owned()
                .into(),
            data: payload.into_owned(),
        },
    };
    frame.clear();
    Ok(Some(event))
}

/// The bytes before a closing CRC-32, if it is right.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (content, sum) = bytes.split_last_chunk()?;
    (crc32fast::hash(content) == u32::from_be_bytes(*sum)).then_some(content)
}

fn amazon_header<'a>(mut headers: &'a [u8], wanted: &str) -> Option<&'a [u8]> {
    loop {
        let length = *headers.split_off_first()?;
        let name = headers.split_off(..usize::from(length))?;
        // A value's type gives its length, except for bytes and strings, which state theirs.
        let length = match headers.split_off_first()? {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            9 => 16,
            _ => u16::from_be_bytes(headers.split_off(..2)?.try_into().ok()?).into(),
        };
        let value = headers.split_off(..length)?;
        if name == wanted.as_bytes() {
            return Some(value);
        }
    }
}
