//! The report as Markdown.

use std::fmt::{self, Display, Formatter};

use super::Report;
use crate::library::Passage;

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "# {}", inert(&self.topic))?;
        let (left_out, absent): (Vec<_>, Vec<_>) =
            (self.missing().into_iter()).partition(|word| self.has_note_on(word));
        for (label, words) in [
            ("Not found in the sources", absent),
            ("Not covered", left_out),
        ] {
            if !words.is_empty() {
                writeln!(f, "\n{label}: {}.", words.join(", "))?;
            }
        }

        // Sections come best first, and the points of each in the order of their file.
        let same_section =
            |a: &Passage, b: &Passage| (&a.file, &a.heading) == (&b.file, &b.heading);
        let mut points: Vec<_> = self.cited().collect();
        points.sort_by_cached_key(|(_, note)| {
            let section = self
                .cited()
                .position(|(_, other)| same_section(note, other));
            (section, note.line)
        });

        let mut sources = Vec::new();
        for section in points.chunk_by(|(_, a), (_, b)| same_section(a, b)) {
            let Passage { heading, file, .. } = section[0].1;
            writeln!(f, "\n## {} ({})", inert(heading), inert(file))?;
            for (text, note) in section {
                sources.push(note);
                let number = sources.len();
                if note.is_code && note.text.contains(text) {
                    let code = text
                        .lines()
                        .map(printable)
                        .collect::<Vec<_>>()
                        .join("\n    ");
                    writeln!(f, "\nFrom [{number}]:\n\n    {code}")?;
                } else {
                    writeln!(f, "\n{} [{number}]", inert(text))?;
                }
            }
        }
        writeln!(f, "\n## Sources\n")?;
        for (note, number) in sources.iter().zip(1..) {
            writeln!(f, "- [{number}] {}:{}", inert(&note.file), note.line)?;
        }
        Ok(())
    }
}

/// Control characters would act on the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// `text` on one line, unable to open a heading, a fence, a link or an HTML tag.
fn inert(text: &str) -> String {
    let text = printable(text);
    let escape = |prose: &str| {
        prose
            .replace('\\', r"\\")
            .replace('<', r"\<")
            .replace("](", r"]\(")
    };
    let is_paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let parts = text.split('`').enumerate().map(|(at, part)| match at % 2 {
        1 if is_paired => part.to_owned(),
        _ => escape(part),
    });
    let text = parts
        .collect::<Vec<_>>()
        .join(if is_paired { "`" } else { r"\`" });
    match text.starts_with(['#', '>', '~']) {
        true => format!(r"\{text}"),
        false => text,
    }
}
