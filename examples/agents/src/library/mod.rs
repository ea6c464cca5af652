//! A small search engine over text and Markdown files, for the examples that do research.

mod files;
mod passages;
pub mod words;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::Path,
};

use graph_runtime::Result;

pub use passages::Passage;

/// BM25's usual constants: how soon repeats stop counting, and how much length counts against.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.5;

/// How many of the best passages are read again for the query's phrases.
const SHORTLIST: usize = 200;

#[derive(Debug, Default)]
pub struct Library {
    passages: Vec<Passage>,
    lengths: Vec<f64>,
    /// The number of each stem.
    stems: HashMap<String, usize>,
    /// For each stem, the passages that have it, and how often.
    postings: Vec<Vec<(usize, f64)>>,
    pub file_count: usize,
}

impl Library {
    /// Reads `folder` and the folders in it. `skip` is told of each file that cannot be read.
    pub fn open(folder: &Path, skip: impl FnMut(String)) -> Result<Self> {
        Ok(Self::new(files::read(folder, skip)?))
    }

    /// A few notes on tides, bees and bread.
    pub fn sample() -> Self {
        Self::new([("notes.md", include_str!("../../data/notes.md"))])
    }

    /// Indexes files, each given as its name and its text.
    pub fn new(files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        let mut library = Self::default();
        // Stemming is slow, and most words come up many times.
        let mut known = HashMap::new();
        for (name, text) in files {
            library.file_count += 1;
            for passage in passages::passages(name.as_ref(), text.as_ref()) {
                library.index(passage, &mut known);
            }
        }
        library
    }

    fn index(&mut self, passage: Passage, known: &mut HashMap<String, Vec<usize>>) {
        let id = self.passages.len();
        let (above, nearest) =
            (passage.heading.rsplit_once(" > ")).unwrap_or(("", &passage.heading));
        for (text, weight) in [(&*passage.text, 1.0), (nearest, 1.5), (above, 0.3)] {
            for word in text.split(' ') {
                let word = word
                    .trim_matches(|c| matches!(c, '.' | ',' | ':' | ';' | '`' | '(' | ')' | '"'));
                let stems = match known.get(word) {
                    Some(stems) => stems,
                    None => known.entry(word.to_owned()).or_insert(self.number(word)),
                };
                for stem in stems {
                    match self.postings[*stem].last_mut() {
                        Some((last, count)) if *last == id => *count += weight,
                        _ => self.postings[*stem].push((id, weight)),
                    }
                }
            }
        }
        self.lengths.push(passage.text.len() as f64);
        self.passages.push(passage);
    }

    fn number(&mut self, word: &str) -> Vec<usize> {
        let number = |stem| {
            *self.stems.entry(stem).or_insert_with(|| {
                self.postings.push(Vec::new());
                self.postings.len() - 1
            })
        };
        words::stems(word).into_iter().map(number).collect()
    }

    /// The best `limit` passages for `query`, best first, without repeats or those far behind the best.
    ///
    /// The score is BM25, raised for having more of the query's words and for having them side by
    /// side, and lowered for code and for fragments.
    pub fn search(&self, query: &str, limit: usize) -> Vec<&Passage> {
        let query = words::stems(query);
        let mut ranked = self.bm25(&query);
        let best_first =
            |a: &(usize, f64), b: &(usize, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        ranked.sort_by(best_first);
        let mut seen = HashSet::new();
        ranked.retain(|(id, _)| seen.len() < SHORTLIST && seen.insert(&self.passages[*id].text));

        let phrases: HashSet<_> = query.windows(2).collect();
        for (id, score) in &mut ranked {
            let Passage { heading, text, .. } = &self.passages[*id];
            let stems = words::stems(&format!("{heading} {text}"));
            let found: HashSet<_> = stems.windows(2).filter(|p| phrases.contains(p)).collect();
            *score *= 1.0 + 0.5 * found.len() as f64 / phrases.len().max(1) as f64;
        }
        ranked.sort_by(best_first);

        let floor = ranked.first().map_or(0.0, |(_, best)| best / 4.0);
        let good = ranked.iter().take_while(|(_, score)| *score >= floor);
        good.take(limit)
            .map(|(id, _)| &self.passages[*id])
            .collect()
    }

    fn bm25(&self, query: &[String]) -> Vec<(usize, f64)> {
        let total = self.passages.len() as f64;
        let usual_length = self.lengths.iter().sum::<f64>() / total;
        let query: BTreeSet<_> = query.iter().filter_map(|s| self.stems.get(s)).collect();
        let mut scores = HashMap::<usize, (f64, f64)>::new();
        for postings in query.iter().map(|stem| &self.postings[**stem]) {
            let holders = postings.len() as f64;
            let rarity = (1.0 + (total - holders + 0.5) / (holders + 0.5)).ln();
            for &(id, count) in postings {
                let length = 1.0 + LENGTH_PENALTY * (self.lengths[id] / usual_length - 1.0);
                let (score, matched) = scores.entry(id).or_default();
                *score += rarity * count / (count + SATURATION * length);
                *matched += 1.0;
            }
        }
        let weigh = |(id, (score, matched)): (usize, (f64, f64))| {
            let prose = if self.passages[id].is_code { 0.5 } else { 1.0 };
            let substance = (self.lengths[id] / 80.0).clamp(0.4, 1.0);
            (id, score * matched.sqrt() * prose * substance)
        };
        scores.into_iter().map(weigh).collect()
    }
}
