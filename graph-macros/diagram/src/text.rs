//! Keeps users' names and labels from being read as Mermaid, Markdown or HTML.

use std::fmt::Write;

const MAX_LABEL_CHARS: usize = 80;

/// Mermaid looks for these anywhere in a line, even between quotes.
const MAGIC_WORDS: [&str; 4] = ["direction", "style", "classDef", "fa-"];

/// A node's id. It holds the name where it can, so that the source is readable and diffs well.
pub fn id(name: &str, index: usize) -> String {
    if name.is_ascii() && !MAGIC_WORDS.iter().any(|word| name.contains(word)) {
        format!("n_{name}")
    } else {
        format!("n{index}")
    }
}

pub fn label(text: &str) -> String {
    let mut loose = text
        .match_indices('_')
        .filter(|&(at, _)| !is_within_word(text, at));
    let can_emphasize = loose.nth(1).is_some();
    let mut out = String::new();
    for (count, (at, c)) in text.char_indices().enumerate() {
        if count == MAX_LABEL_CHARS {
            return out + "…";
        }
        let is_plain = match c {
            '_' => !can_emphasize || is_within_word(text, at),
            _ => c.is_alphanumeric() || " .,:()[]{}=!?+-/'".contains(c),
        };
        let is_magic = MAGIC_WORDS.iter().any(|word| text[at..].starts_with(word));
        match c {
            '"' => out.push_str("#quot;"),
            '<' => out.push_str("#lt;"),
            '>' => out.push_str("#gt;"),
            '&' => out.push_str("#amp;"),
            _ if is_plain && !is_magic && !makes_markdown(&text[..at], c, &text[at..]) => {
                out.push(c)
            }
            _ => _ = write!(out, "#{};", u32::from(c)),
        }
    }
    out
}

/// Markdown leaves an underscore between two letters alone, so most names need no escape.
fn is_within_word(text: &str, underscore: usize) -> bool {
    let (before, after) = (&text[..underscore], &text[underscore + 1..]);
    before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
}

/// Whether `c`, which begins `rest`, would make a link, a list or a rule. Mermaid 11 reads every
/// label as Markdown, and shows "Unsupported markdown" in place of those.
fn makes_markdown(before: &str, c: char, rest: &str) -> bool {
    let ends_bullet = || rest[1..].chars().next().is_none_or(|next| next == ' ');
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let ends_in_www = || before.to_ascii_lowercase().ends_with("www");
    match c {
        '(' => before.ends_with(']'),
        ':' => before.ends_with(']') || rest.starts_with("://"),
        '.' if ends_in_www() => true,
        '.' | ')' => is_number(before) && ends_bullet(),
        '-' | '+' => before.is_empty() && (ends_bullet() || rest.starts_with("--")),
        _ => false,
    }
}
