//! Searches a folder, writes a short report that cites it, and reviews the report until it covers
//! the topic.

mod quote;
mod report;

use graph_agents::{JsonSchema, Model, Request};
use graph_runtime::prelude::*;

use crate::library::{
    Library, Passage,
    words::{keywords, mentions},
};

pub const MAX_REVISIONS: u32 = 3;

/// Displays as the finished report.
#[derive(State, Clone, Debug, Default)]
pub struct Report {
    pub topic: String,
    #[reduce(append)]
    pub notes: Vec<Passage>,
    pub draft: Vec<Point>,
    /// The words of the topic that a review found missing.
    #[reduce(append)]
    pub feedback: Vec<String>,
    #[reduce(add)]
    pub drafts: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// One or two sentences.
    pub text: String,
    /// The number of the note that they rest on.
    pub note: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    /// No note has these words.
    Research(Vec<String>),
    /// The notes have what the draft lacks.
    Rewrite,
    Accept,
}

#[derive(Debug)]
pub struct Desk {
    pub library: Library,
    /// Without a model, the writer quotes its notes.
    pub model: Option<Model>,
}

graph! {
    /// Researches, writes, and revises until the report covers the topic.
    pub ResearcherWriter<Report, Desk> {
        nodes { researcher, writer, review }

        START -> researcher(vec![state.topic.clone()]);
        researcher -> writer -> review;
        review(verdict) -> match verdict {
            _ if state.drafts > MAX_REVISIONS => END,
            Verdict::Research(words) => researcher(words),
            Verdict::Rewrite => writer,
            Verdict::Accept => END,
        };
    }
}

async fn researcher(
    report: &Report,
    ctx: &Context<Desk>,
    queries: Vec<String>,
) -> Result<Update<Report>> {
    let library = &ctx.deps().library;
    let each = if report.notes.is_empty() { 8 } else { 1 };
    let mut notes = Vec::new();
    for passage in queries.iter().flat_map(|query| library.search(query, each)) {
        if !report.notes.contains(passage) && !notes.contains(passage) {
            notes.push(passage.clone());
        }
    }
    if notes.is_empty() && report.notes.is_empty() {
        return Err(NoMatch.into());
    }
    let found = format!("new passages for {queries:?}: {}", notes.len());
    ctx.emit(found).await;
    Ok(Report::update().notes(notes))
}

async fn writer(report: &Report, ctx: &Context<Desk>) -> Result<Update<Report>> {
    let draft = match &ctx.deps().model {
        Some(model) => model.extract::<Draft>(ctx, brief(report)).await?.points,
        None => quote::points(report),
    };
    let written = format!("points in draft {}: {}", report.drafts + 1, draft.len());
    ctx.emit(written).await;
    Ok(Report::update().draft(draft).drafts(1))
}

async fn review(report: &Report, ctx: &Context<Desk>) -> Result<(Update<Report>, Verdict)> {
    let missing = report.missing();
    let (noted, mut unsought): (Vec<_>, Vec<_>) =
        (missing.iter().cloned()).partition(|word| report.has_note_on(word));
    // A word that is in the feedback has been looked for once, in vain.
    unsought.retain(|word| !report.feedback.contains(word));

    let (verdict, remark) = if !unsought.is_empty() {
        let remark = format!("needs research on {}", unsought.join(", "));
        (Verdict::Research(unsought), remark)
    } else if !noted.is_empty() {
        (Verdict::Rewrite, format!("leaves out {}", noted.join(", ")))
    } else {
        (Verdict::Accept, "covers all that the sources have".into())
    };
    ctx.emit(remark).await;
    let news = missing.into_iter().filter(|w| !report.feedback.contains(w));
    Ok((Report::update().feedback(news.collect()), verdict))
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[schemars(length(min = 1, max = 8))]
    points: Vec<Point>,
}

fn brief(report: &Report) -> Request {
    let mut brief = format!("Topic: {}\n", report.topic);
    for (number, note) in report.notes.iter().enumerate() {
        brief += &format!("\nNote {number} ({}): {}", note.heading, note.text);
    }
    let stress = report.feedback.iter().filter(|w| report.has_note_on(w));
    brief.extend(stress.map(|word| format!("\nBe sure to use the word \"{word}\".")));
    Request::from(brief).with_prompt("Write a short report on the topic, from the notes alone.")
}

impl Report {
    pub fn on(topic: &str) -> Self {
        let topic = topic.split_whitespace().collect::<Vec<_>>().join(" ");
        Self {
            topic,
            ..Self::default()
        }
    }

    /// The draft's points with their sources. One that cites no real note does not count.
    fn cited(&self) -> impl Iterator<Item = (&str, &Passage)> {
        (self.draft.iter()).filter_map(|point| Some((&*point.text, self.notes.get(point.note)?)))
    }

    pub fn has_sources(&self) -> bool {
        self.cited().next().is_some()
    }

    /// The words of the topic that the draft does not cover.
    pub fn missing(&self) -> Vec<String> {
        let shown = self.cited().flat_map(|(text, note)| [text, &note.heading]);
        let shown = shown.collect::<Vec<_>>().join(" ");
        let mut missing = Vec::new();
        for word in keywords(&self.topic) {
            if !mentions(&shown, &word) && !missing.contains(&word) {
                missing.push(word);
            }
        }
        missing
    }

    fn has_note_on(&self, word: &str) -> bool {
        self.notes.iter().any(|note| note.mentions(word))
    }
}

/// No passage has any word of the topic.
#[derive(Debug)]
pub struct NoMatch;

impl std::fmt::Display for NoMatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("no passage matches the topic")
    }
}

impl std::error::Error for NoMatch {}
