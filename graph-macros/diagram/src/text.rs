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
    let mut out = String::new();
    for (count, (at, c)) in text.char_indices().enumerate() {
        if count == MAX_LABEL_CHARS {
            return out + "…";
        }
        let is_magic = MAGIC_WORDS.iter().any(|word| text[at..].starts_with(word));
        match c {
            '"' => out.push_str("#quot;"),
            '<' => out.push_str("#lt;"),
            '>' => out.push_str("#gt;"),
            '&' => out.push_str("#amp;"),
            _ if !is_magic && (c.is_alphanumeric() || " .,:()[]{}=!?+-/'_".contains(c)) => {
                out.push(c)
            }
            _ => _ = write!(out, "#{};", u32::from(c)),
        }
    }
    out
}
