//! Finds the JSON in a reply that may also hold prose, fences and reasoning.

use serde_json::Value;

use super::thinking::answer_in;
use crate::Message;

/// Each bracket that is never closed costs a scan of the rest, so only so many are passed over.
const MAX_STRAY_BRACKETS: usize = 64;

/// Finds the one value in `reply` that `read` accepts. The error is worded for the model.
pub(crate) fn sole_answer<T>(
    reply: &Message,
    read: impl Fn(&Value) -> Result<T, String>,
) -> Result<T, String> {
    if let Ok(json) = serde_json::from_str(reply.text()) {
        return read(&json);
    }
    let answer = answer_in(reply.text());
    // Reasoning whose opening mark was in the prompt looks like prose until it is closed.
    if reply.is_truncated() && !answer.follows_reasoning {
        return Err("it holds no finished answer".to_owned());
    }

    let mut found: Option<(Value, T)> = None;
    // The longest candidate is the likeliest to be the one that was meant.
    let mut fault = (0, "it holds no JSON".to_owned());
    for candidate in candidates(&answer.text) {
        let json = serde_json::from_str::<Value>(candidate).map_err(|error| error.to_string());
        match json.and_then(|json| read(&json).map(|value| (json, value))) {
            Ok((json, _)) if found.as_ref().is_some_and(|(first, _)| *first != json) => {
                return Err("it holds more than one answer".to_owned());
            }
            Ok(answer) => found = Some(answer),
            Err(error) if candidate.len() > fault.0 => fault = (candidate.len(), error),
            Err(_) => {}
        }
    }
    found.map(|(_, value)| value).ok_or(fault.1)
}

/// The outermost bracketed spans. If there are none, the text inside any fence, provided that it is JSON.
fn candidates(text: &str) -> Vec<&str> {
    let mut spans = Vec::new();
    let (mut rest, mut strays) = (text, 0);
    while let Some(start) = rest
        .find(['{', '['])
        .filter(|_| strays < MAX_STRAY_BRACKETS)
    {
        rest = &rest[start..];
        let end = match closing(rest) {
            Some(end) => end,
            // JSON that was cut off is one candidate: no part of it may pass for the answer.
            None if serde_json::from_str::<Value>(rest).is_err_and(|e| e.is_eof()) => rest.len(),
            None => {
                strays += 1;
                rest = &rest[1..];
                continue;
            }
        };
        spans.push(&rest[..end]);
        rest = &rest[end..];
    }
    let bare = text
        .split("```")
        .nth(1)
        .unwrap_or(text)
        .trim_start_matches("json");
    if spans.is_empty() && serde_json::from_str::<Value>(bare).is_ok() {
        spans.push(bare);
    }
    spans
}

/// Finds the end of the span that the first byte of `text` opens.
fn closing(text: &str) -> Option<usize> {
    let (mut depth, mut quoted, mut escaped) = (0usize, false, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quoted => escaped = true,
            b'"' => quoted = !quoted,
            b'{' | b'[' if !quoted => depth += 1,
            b'}' | b']' if !quoted && depth == 1 => return Some(index + 1),
            b'}' | b']' if !quoted => depth -= 1,
            _ => {}
        }
    }
    None
}
