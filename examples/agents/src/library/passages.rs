//! Cuts Markdown and plain text into passages.

use std::{mem, path::Path};

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::{files, words::mentions};

/// Longer paragraphs are cut, between sentences where they have any.
const MAX_BYTES: usize = 700;

/// A paragraph, list item, table row or block of code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    pub file: String,
    /// Where it starts, from 1.
    pub line: usize,
    /// The headings above it, or else the file's name.
    pub heading: String,
    /// Its words. Only code keeps its line breaks.
    pub text: String,
    pub is_code: bool,
}

impl Passage {
    /// Whether its text or its headings have some form of `keyword`.
    pub fn mentions(&self, keyword: &str) -> bool {
        mentions(&self.text, keyword) || mentions(&self.heading, keyword)
    }
}

pub fn passages(file: &str, text: &str) -> Vec<Passage> {
    let text = tidy(text);
    let mut cutter = Cutter {
        file,
        ..Cutter::default()
    };
    if files::has_extension(file.as_ref(), &files::MARKDOWN) {
        cutter.markdown(&text);
    } else {
        cutter.plain(&text);
    }
    cutter.passages
}

#[derive(Default)]
struct Cutter<'a> {
    file: &'a str,
    headings: Vec<(HeadingLevel, String)>,
    /// The line of the last heading, until some text stands under it.
    bare_heading: Option<usize>,
    /// The block being read, and its first line.
    block: String,
    line: usize,
    passages: Vec<Passage>,
}

impl Cutter<'_> {
    fn plain(&mut self, text: &str) {
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            let item = line.strip_prefix(['-', '*', '•']);
            let item = item.filter(|rest| rest.starts_with(char::is_whitespace));
            let has_words = line.contains(char::is_alphanumeric);
            if item.is_some() || !has_words {
                self.end_block(false);
            }
            if has_words {
                self.add(number, item.unwrap_or(line));
                self.block.push('\n');
            }
        }
        self.end_block(false);
    }

    fn markdown(&mut self, text: &str) {
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        let (mut columns, mut cells) = (Vec::new(), Vec::new());
        for (event, span) in Parser::new_ext(text, options).into_offset_iter() {
            let line = 1 + breaks.partition_point(|at| *at < span.start);
            match event {
                Event::Text(text) | Event::Html(text) => self.add(line, &text),
                Event::Code(code) => self.add(line, &format!("`{code}`")),
                Event::SoftBreak | Event::HardBreak => self.block.push('\n'),
                Event::InlineHtml(tag) if tag.starts_with("<br") => self.block.push(' '),
                Event::End(TagEnd::TableCell) => cells.push(one_line(&mem::take(&mut self.block))),
                Event::End(TagEnd::TableHead) => columns = mem::take(&mut cells),
                Event::End(TagEnd::TableRow) => {
                    self.add(line, &row(&columns, &mem::take(&mut cells)));
                    self.end_block(false);
                }
                Event::Start(
                    Tag::List(_)
                    | Tag::Paragraph
                    | Tag::CodeBlock(_)
                    | Tag::HtmlBlock
                    | Tag::Table(_)
                    | Tag::Heading { .. },
                )
                | Event::End(TagEnd::Paragraph | TagEnd::Item) => self.end_block(false),
                Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) => self.end_block(true),
                Event::End(TagEnd::HtmlBlock) => {
                    self.block = without_tags(&self.block);
                    self.end_block(false);
                }
                Event::End(TagEnd::Heading(level)) => self.end_heading(level, line),
                _ => {}
            }
        }
        self.keep_bare_heading();
    }

    fn add(&mut self, line: usize, text: &str) {
        if self.block.is_empty() {
            self.line = line;
        }
        self.block += text;
    }

    fn end_heading(&mut self, level: HeadingLevel, line: usize) {
        let title = one_line(&mem::take(&mut self.block));
        if self.headings.last().is_some_and(|(last, _)| *last >= level) {
            self.keep_bare_heading();
        }
        self.headings.retain(|(above, _)| *above < level);
        // A paragraph with a rule right under it is a heading to Markdown, but not to its author.
        if title.len() > MAX_BYTES / 4 {
            self.add(line, &title);
            return self.end_block(false);
        }
        self.headings.push((level, title));
        self.bare_heading = Some(line);
    }

    /// A heading with nothing under it can still be found.
    fn keep_bare_heading(&mut self) {
        if let Some(line) = self.bare_heading.take()
            && let Some((_, title)) = self.headings.pop()
        {
            self.add(line, &title);
            self.end_block(false);
        }
    }

    fn end_block(&mut self, is_code: bool) {
        let block = mem::take(&mut self.block);
        for piece in pieces(&block, is_code) {
            let words = piece.trim_start();
            if words.contains(char::is_alphanumeric) {
                self.bare_heading = None;
                self.passages.push(Passage {
                    file: self.file.to_owned(),
                    line: self.line + piece[..piece.len() - words.len()].matches('\n').count(),
                    heading: self.heading(),
                    text: match is_code {
                        true => words.trim_end().to_owned(),
                        false => one_line(words),
                    },
                    is_code,
                });
            }
            self.line += piece.matches('\n').count();
        }
    }

    fn heading(&self) -> String {
        if self.headings.is_empty() {
            let name = Path::new(self.file).file_stem().unwrap_or_default();
            return name.to_string_lossy().into_owned();
        }
        let titles: Vec<_> = self.headings.iter().map(|(_, title)| &**title).collect();
        titles.join(" > ")
    }
}

/// Cuts a block into pieces of at most [`MAX_BYTES`].
fn pieces(mut block: &str, is_code: bool) -> Vec<&str> {
    let mut pieces = Vec::new();
    while block.len() > MAX_BYTES {
        let most = &block[..block.floor_char_boundary(MAX_BYTES)];
        let unwrapped = most.replace('\n', " ");
        let sentence = unwrapped.split_sentence_bound_indices().last();
        let sentence = sentence.map(|(at, _)| at).filter(|_| !is_code);
        let ends = [sentence, most.rfind('\n'), most.rfind(' ')];
        let end = ends.into_iter().flatten().find(|end| *end > 0);
        let (piece, rest) = block.split_at(end.unwrap_or(most.len()));
        pieces.push(piece);
        block = rest;
    }
    pieces.push(block);
    pieces
}

/// Evens out line ends and spaces, and drops terminal colours.
fn tidy(text: &str) -> String {
    let text = text
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ");
    let mut parts = text.split("\u{1b}[");
    let first = parts.next();
    let rest = parts.map(|part| {
        part.split_once(char::is_alphabetic)
            .map_or(part, |(_, rest)| rest)
    });
    first.into_iter().chain(rest).collect()
}

/// A table's row, readable without its table.
fn row(columns: &[String], cells: &[String]) -> String {
    let filled = columns
        .iter()
        .zip(cells)
        .filter(|(_, cell)| !cell.is_empty());
    let labelled = filled.map(|(column, cell)| match &**column {
        "" => cell.clone(),
        _ => format!("{column}: {cell}"),
    });
    labelled.collect::<Vec<_>>().join("; ")
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The text between the tags and comments of `html`, on the same lines.
fn without_tags(mut html: &str) -> String {
    let mut text = String::new();
    while let Some((before, tag)) = html.split_once('<') {
        let end = if tag.starts_with("!--") { "-->" } else { ">" };
        let (inside, rest) = tag.split_once(end).unwrap_or((tag, ""));
        text.extend([before, " "].into_iter().chain(inside.matches('\n')));
        html = rest;
    }
    text + html
}
