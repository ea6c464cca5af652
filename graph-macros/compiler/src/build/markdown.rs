//! Finds the markers in a Markdown file, and works out how each one's fence must change.

use std::{
    io::{self, ErrorKind},
    ops::Range,
};

use pulldown_cmark::{Event, Parser, Tag};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// HTML elements whose content is shown or run as it is written.
const VERBATIM: [&str; 5] = ["<pre", "<code", "<script", "<style", "<textarea"];

/// A Markdown file.
pub struct Page<'a> {
    bytes: &'a [u8],
    /// The file as the parser reads it. Each byte is at the same offset as in `bytes`.
    text: String,
    /// Where the text begins, after any byte order mark.
    start: usize,
    /// The range of each line, without its line ending.
    lines: Vec<Range<usize>>,
}

/// A `<!-- graph: Name -->` line.
pub struct Marker<'a> {
    pub name: &'a str,
    /// Its index, from 0.
    pub line: usize,
    /// The quote marks, indentation or bullet before it.
    margin: &'a str,
    /// It follows other HTML, which swallows a fence unless a blank line comes between them.
    follows_html: bool,
}

/// Text to put in place of a range of bytes.
pub struct Edit(Range<usize>, String);

/// A fence has no end, so the diagram in it cannot be told from the user's text after it.
pub struct Unclosed;

impl<'a> Page<'a> {
    pub fn new(bytes: &'a [u8]) -> io::Result<Self> {
        if bytes.contains(&0) {
            let message = "the file is UTF-16, or is not text; save it as UTF-8";
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        }
        // Markers and fences are ASCII, so the other bytes need only keep their places.
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| '?'));
        }
        let pieces = text.split("\r\n").map(|piece| piece.replace('\r', "\n"));
        let text = pieces.collect::<Vec<_>>().join("\r\n");

        let start = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        let lines = text[start..]
            .split_inclusive('\n')
            .scan(start, |next, line| {
                let start = std::mem::replace(next, *next + line.len());
                Some(start..start + line.trim_end_matches(['\r', '\n']).len())
            });
        let lines = lines.collect();
        Ok(Self {
            bytes,
            text,
            start,
            lines,
        })
    }

    /// The markers outside code blocks, in order.
    pub fn markers(&self) -> Vec<Marker<'_>> {
        let line_at = |offset| {
            self.lines
                .partition_point(|line| line.start <= self.start + offset)
                - 1
        };
        let (mut markers, mut block_line, mut is_verbatim) = (Vec::new(), 0, false);
        for (event, range) in Parser::new(&self.text[self.start..]).into_offset_iter() {
            let (html, line) = match event {
                Event::Start(Tag::HtmlBlock | Tag::Paragraph) => {
                    (block_line, is_verbatim) = (line_at(range.start), false);
                    continue;
                }
                Event::Html(html) | Event::InlineHtml(html) => (html, line_at(range.start)),
                _ => continue,
            };
            let html = html.to_ascii_lowercase();
            for tag in VERBATIM {
                match (html.rfind(tag), html.rfind(&tag.replace('<', "</"))) {
                    (None, None) => {}
                    (opened, closed) => is_verbatim = opened > closed,
                }
            }
            if !is_verbatim
                && html.contains("<!--")
                && let Some((margin, name)) = as_marker(self.line(line))
            {
                let follows_html = line > block_line;
                markers.push(Marker {
                    name,
                    line,
                    margin,
                    follows_html,
                });
            }
        }
        markers
    }

    /// The edit that puts `diagram` after `marker`, unless it is there already.
    pub fn edit(&self, marker: &Marker<'_>, diagram: &str) -> Result<Option<Edit>, Unclosed> {
        let Some((opening, fence)) = self.fence_after(marker) else {
            // The lines of a list item after its first have spaces in place of the bullet.
            let margin = marker.margin.replace(|c| !matches!(c, '>' | '\t'), " ");
            let blank = marker.follows_html.then_some("");
            let lines = blank
                .into_iter()
                .chain(["```mermaid"])
                .chain(diagram.lines())
                .chain(["```"]);
            return Ok(Some(self.splice(marker.line, marker.line, &margin, lines)));
        };
        let margin = split_margin(self.line(opening)).0;
        let closing = self.closing(opening, fence).ok_or(Unclosed)?;
        let old = (opening + 1..closing).map(|line| self.line(line).strip_prefix(margin));
        let is_current = old.eq(diagram.lines().map(Some));
        Ok((!is_current).then(|| self.splice(opening, closing - 1, margin, diagram.lines())))
    }

    fn line(&self, index: usize) -> &str {
        &self.text[self.lines[index].clone()]
    }

    /// The line that opens the marker's `mermaid` fence, and the backticks or tildes that it uses.
    fn fence_after(&self, marker: &Marker<'_>) -> Option<(usize, &str)> {
        let mut rest =
            (marker.line + 1..self.lines.len()).map(|at| (at, split_margin(self.line(at))));
        let (opening, (margin, text)) = rest.find(|(_, (_, text))| !text.is_empty())?;
        let info = text.trim_start_matches(text.chars().next().filter(|c| "`~".contains(*c))?);
        let fence = &text[..text.len() - info.len()];
        let language = info.split_whitespace().next()?;
        let width = |margin: &str| margin.replace('\t', "    ").len();
        let is_indented_code = width(margin) >= width(marker.margin) + 4;
        (fence.len() >= 3 && language.eq_ignore_ascii_case("mermaid") && !is_indented_code)
            .then_some((opening, fence))
    }

    /// The line that closes a fence. If a marker or the start of another block comes first, then the
    /// user has left the closing line out.
    fn closing(&self, opening: usize, fence: &str) -> Option<usize> {
        let quotes = |line| split_margin(self.line(line)).0.matches('>').count();
        let closing = (opening + 1..self.lines.len()).find(|&line| {
            split_margin(self.line(line)).1.starts_with(fence)
                || as_marker(self.line(line)).is_some()
                || quotes(line) < quotes(opening)
        })?;
        let text = split_margin(self.line(closing)).1;
        let is_bare = text.starts_with(fence) && text.chars().all(|c| fence.contains(c));
        (is_bare && quotes(closing) == quotes(opening)).then_some(closing)
    }

    /// Replaces the lines after `kept`, through `last`. The new lines end as the line `kept` does.
    fn splice<'l>(
        &self,
        kept: usize,
        last: usize,
        margin: &str,
        lines: impl Iterator<Item = &'l str>,
    ) -> Edit {
        let ending_of = |line: usize| match self.bytes[self.lines[line].end..] {
            [b'\r', b'\n', ..] => Some("\r\n"),
            [b'\r', ..] => Some("\r"),
            [b'\n', ..] => Some("\n"),
            _ => None,
        };
        let ending = ending_of(kept).or(ending_of(0)).unwrap_or("\n");
        let text = lines.flat_map(|line| [ending, margin, line]).collect();
        Edit(self.lines[kept].end..self.lines[last].end, text)
    }
}

/// Makes edits, which must be in order.
pub fn apply(bytes: &[u8], edits: Vec<Edit>) -> Vec<u8> {
    let (mut edited, mut copied) = (Vec::new(), 0);
    for Edit(range, text) in edits {
        edited.extend(&bytes[copied..range.start]);
        edited.extend(text.as_bytes());
        copied = range.end;
    }
    edited.extend(&bytes[copied..]);
    edited
}

/// Splits a line into its quote marks and indentation, and its text.
fn split_margin(line: &str) -> (&str, &str) {
    let text = line.trim_start_matches([' ', '\t', '>']);
    (&line[..line.len() - text.len()], text.trim_end())
}

/// The margin and the graph's name, if the line holds a marker and nothing else.
fn as_marker(line: &str) -> Option<(&str, &str)> {
    let (margin, comment) = line.trim_end().strip_suffix("-->")?.split_once("<!--")?;
    let (word, name) = comment.split_once(':')?;
    let is_margin = |c: char| c.is_whitespace() || c.is_ascii_digit() || ">-+*.)".contains(c);
    (word.trim().eq_ignore_ascii_case("graph")
        && margin.chars().all(is_margin)
        && !name.contains("-->"))
    .then_some((margin, name.trim()))
}
