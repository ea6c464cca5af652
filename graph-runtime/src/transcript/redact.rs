//! Takes secrets, times and ids out of a transcript.

use std::{cmp::Reverse, collections::BTreeSet, mem};

use super::{Transcript, parts::Part};
use crate::{Value, value::Repr};

const REDACTED: &str = "[redacted]";

/// A shorter value is not looked for in errors, where it would match too much else.
const SHORTEST_SECRET: usize = 3;

/// A shorter value is hidden in an error only where it is a whole word.
const SHORTEST_WITHIN_WORD: usize = 8;

impl<T> Transcript<T> {
    /// Hides the value of every field with this serde name, however deep it is in a write, an
    /// argument, a returned value, a question or an answer. It also hides the whole answer to a
    /// question with this key.
    ///
    /// In error messages it hides each text or number of three or more characters that such a value
    /// holds, and whatever follows `field=` or is quoted after `field:`. The error that
    /// [`result`](Self::result) gives is left as it is.
    #[must_use]
    pub fn redact(mut self, field: &str) -> Self {
        let mut secrets = BTreeSet::new();
        self.visit(&mut |part| match part {
            Part::Value(names, value) if names.iter().any(|name| goes_by(name, field)) => {
                hide(value, &mut secrets)
            }
            Part::Value(_, value) => hide_within(value, field, &mut secrets),
            Part::Error(_) | Part::Key(_) => {}
        });
        // One secret may hold another, so the longest goes first.
        let mut secrets = Vec::from_iter(secrets);
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        self.visit(&mut |part| {
            if let Part::Error(error) = part {
                *error = hide_assignments(error, field);
                secrets
                    .iter()
                    .for_each(|secret| *error = hide_mentions(error, secret));
            }
        });
        self
    }

    /// Passes every text, number, key and error message through `rewrite`. Use it for what has no field
    /// of its own, such as a time or an id within a sentence. A number that it changes becomes text.
    #[must_use]
    pub fn redact_with(mut self, mut rewrite: impl FnMut(&str) -> String) -> Self {
        self.visit(&mut |part| match part {
            Part::Error(text) | Part::Key(text) => *text = rewrite(text),
            Part::Value(_, value) => for_each_leaf(value, true, &mut |leaf, text| {
                let rewritten = rewrite(&text);
                if rewritten != text {
                    *leaf = Value::text(rewritten);
                }
            }),
        });
        self
    }
}

/// Whether `name` is `field`, perhaps as the key of a repeated question (`pin#2`) or of a tool's
/// (`call_1.pin`).
fn goes_by(name: &str, field: &str) -> bool {
    let unnumbered = name.rsplit_once('#').map_or(name, |(key, _)| key);
    let prefix = |name: &str| {
        name.strip_suffix(field)
            .is_some_and(|it| it.is_empty() || it.ends_with('.'))
    };
    prefix(name) || prefix(unnumbered)
}

/// Visits each text and number in `value`, and gives it as text.
fn for_each_leaf(value: &mut Value, with_keys: bool, visit: &mut dyn FnMut(&mut Value, String)) {
    match &mut value.0 {
        Repr::List(items) => items
            .iter_mut()
            .for_each(|item| for_each_leaf(item, with_keys, visit)),
        Repr::Map(entries) => {
            for (key, value) in entries {
                if with_keys {
                    for_each_leaf(key, with_keys, visit);
                }
                for_each_leaf(value, with_keys, visit);
            }
        }
        Repr::Text(text) => {
            let text = text.to_string();
            visit(value, text);
        }
        Repr::Natural(_) | Repr::Negative(_) | Repr::Float(_) => {
            let text = value.to_string();
            visit(value, text);
        }
        Repr::Null | Repr::Some(_) | Repr::Bool(_) | Repr::Bytes(_) => {}
    }
}

fn hide(value: &mut Value, secrets: &mut BTreeSet<String>) {
    let mut hidden = mem::replace(value, Value::text(REDACTED));
    for_each_leaf(&mut hidden, false, &mut |_, text| {
        if text.chars().count() >= SHORTEST_SECRET && text != REDACTED {
            // An error may show the text through `Debug`, so hide its escaped form too.
            let quoted = format!("{text:?}");
            secrets.extend([quoted[1..quoted.len() - 1].to_owned(), text]);
        }
    });
}

fn hide_within(value: &mut Value, field: &str, secrets: &mut BTreeSet<String>) {
    match &mut value.0 {
        Repr::List(items) => items
            .iter_mut()
            .for_each(|item| hide_within(item, field, secrets)),
        Repr::Map(entries) => {
            for (key, value) in entries {
                match key.as_text() {
                    Some(name) if name == field => hide(value, secrets),
                    _ => hide_within(value, field, secrets),
                }
            }
        }
        _ => {}
    }
}

fn hide_mentions(error: &str, secret: &str) -> String {
    hide_around(error, secret, |before, after| {
        let is_word =
            !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        let end = before.len() + secret.len();
        (is_word || secret.len() >= SHORTEST_WITHIN_WORD).then_some((before.len(), end))
    })
}

/// Hides the value in `field=value`, `field: "value"` and `"field": "value"`.
fn hide_assignments(error: &str, field: &str) -> String {
    hide_around(error, field, |before, after| {
        if before.ends_with(|c: char| c.is_alphanumeric() || c == '_') {
            return None;
        }
        let rest = after.trim_start_matches(['"', ' ']);
        let value = rest.strip_prefix([':', '='])?.trim_start_matches(' ');
        let (value, len) = match value.strip_prefix('"') {
            Some(quoted) => {
                let mut quotes = quoted.match_indices('"').map(|(at, _)| at);
                (quoted, quotes.find(|&at| !quoted[..at].ends_with('\\')))
            }
            None if rest.starts_with('=') => (
                value,
                value.find(|c: char| c.is_whitespace() || "&,;)}".contains(c)),
            ),
            None => return None,
        };
        let start = error.len() - value.len();
        Some((start, start + len.unwrap_or(value.len())))
    })
}

/// `span` gets the text before and after each match of `pattern`, and says which bytes to hide.
fn hide_around(
    text: &str,
    pattern: &str,
    span: impl Fn(&str, &str) -> Option<(usize, usize)>,
) -> String {
    let (mut hidden, mut copied) = (String::new(), 0);
    for (at, _) in text.match_indices(pattern) {
        if at >= copied
            && let Some((start, end)) = span(&text[..at], &text[at + pattern.len()..])
        {
            hidden.extend([&text[copied..start], REDACTED]);
            copied = end;
        }
    }
    hidden + &text[copied..]
}
