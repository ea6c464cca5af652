//! Parts a reply's answer from the reasoning that some models write into the same text.

use serde_json::{Deserializer, Value};

/// The marks that open and close reasoning. Their case does not matter.
const MARKS: [(&str, &str); 13] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<reflection>", "</reflection>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final"),
];

/// A bracket that opens no JSON may cost a long scan. After this many, every mark counts as one.
const MAX_FALSE_STARTS: usize = 256;

/// A reply without its reasoning.
pub(super) struct Answer {
    pub text: String,
    /// Whether a mark showed where the reasoning ended.
    pub follows_reasoning: bool,
}

/// Reasoning that is never closed runs to the end of the reply. A closing mark alone ends reasoning that
/// began with the reply, since some chat templates put the opening mark in the prompt. A mark inside a
/// JSON value is only text.
pub(super) fn answer_in(reply: &str) -> Answer {
    let (mut text, mut follows_reasoning) = (String::new(), false);
    let (mut rest, mut awaited, mut false_starts) = (reply, None, 0);
    while let Some(first) = rest.chars().next() {
        let starts = |mark: &str| {
            (rest.get(..mark.len())).is_some_and(|start| start.eq_ignore_ascii_case(mark))
        };
        let marks: &[_] = if "<[◁".contains(first) { &MARKS } else { &[] };
        let length = if let Some(&(open, close)) = marks.iter().find(|(open, _)| starts(open)) {
            awaited = awaited.or(Some(close));
            open.len()
        } else if let Some(&(_, close)) = marks.iter().find(|(_, close)| starts(close)) {
            if awaited.is_none() {
                text.clear();
            }
            awaited = awaited.filter(|&awaited| awaited != close);
            follows_reasoning = true;
            close.len()
        } else {
            let may_be_json = "{[".contains(first) && false_starts < MAX_FALSE_STARTS;
            let json = may_be_json.then(|| json_length(rest));
            false_starts += usize::from(json == Some(None));
            let length = json.flatten().unwrap_or(first.len_utf8());
            if awaited.is_none() {
                text.push_str(&rest[..length]);
            }
            length
        };
        rest = &rest[length..];
    }
    Answer {
        text,
        follows_reasoning,
    }
}

/// The length of the JSON object or array with which `text` begins.
fn json_length(text: &str) -> Option<usize> {
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    values.next()?.ok().map(|_| values.byte_offset())
}
