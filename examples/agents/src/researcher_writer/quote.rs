//! Writing without a model: the best sentences of the best notes, word for word.

use std::cmp::Reverse;

use unicode_segmentation::UnicodeSegmentation;

use super::{Point, Report};
use crate::library::{
    Passage,
    words::{keywords, mentions},
};

const POINTS: usize = 5;
const QUOTE_BYTES: usize = 360;

/// Quotes the best notes, and then whichever others the review's feedback calls for.
pub fn points(report: &Report) -> Vec<Point> {
    let topic = keywords(&report.topic);
    let best = report.notes.iter().enumerate().take(POINTS);
    let mut points: Vec<_> = best
        .map(|(note, passage)| Point {
            text: quote(passage, &topic),
            note,
        })
        .collect();

    for word in &report.feedback {
        let covers =
            |p: &Point| mentions(&p.text, word) || mentions(&report.notes[p.note].heading, word);
        if !points.iter().any(covers)
            && let Some(note) = report.notes.iter().position(|note| note.mentions(word))
        {
            let text = report.notes[note].text.clone();
            points.retain(|point| point.note != note);
            points.push(Point { text, note });
        }
    }
    points
}

/// The sentence, or line of code, with the most of `words`, and as many of its neighbours as fit.
fn quote(passage: &Passage, words: &[String]) -> String {
    let parts: Vec<_> = match passage.is_code {
        true => passage.text.split_inclusive('\n').collect(),
        false => passage.text.split_sentence_bounds().collect(),
    };
    let hits = |part: &str| words.iter().filter(|word| mentions(part, word)).count();
    let Some(best) = (0..parts.len()).min_by_key(|at| Reverse(hits(parts[*at]))) else {
        return String::new();
    };
    let (mut first, mut last) = (best, best);
    let fits = |first, last| {
        parts
            .get(first..=last)
            .is_some_and(|run: &[&str]| run.concat().len() <= QUOTE_BYTES)
    };
    while fits(first, last + 1) {
        last += 1;
    }
    while first > 0 && fits(first - 1, last) {
        first -= 1;
    }
    parts[first..=last].concat().trim_end().to_owned()
}
