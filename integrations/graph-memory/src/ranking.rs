//! A search by words: which documents to look at, and their order.
//!
//! Scores are BM25, with statistics from the matches alone. So other namespaces have no effect on
//! them, and no count of a common word's documents is needed.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
};

use crate::{
    backend::{Backend, Match, Micros, Result, Scope, Wanted},
    namespace::{Address, TERM_MARK},
    words,
};

const MAX_TERMS: usize = 64;
/// The most documents that one look-up reads, unless the search asks for more.
const SAMPLE: usize = 500;
/// The most look-ups for combinations of common terms.
const MAX_COMBINATIONS: usize = 32;

/// How soon repeats of a term stop counting.
const SATURATION: f32 = 0.6;
/// How much a long document is marked down. Both are low, so that matching more words counts most.
const LENGTH_PENALTY: f32 = 0.3;
const FILLER_WEIGHT: f32 = 0.05;

/// The matches, with the best first. At least `wanted` are given if there are so many.
pub(crate) async fn by_words(
    backend: &dyn Backend,
    scope: &Scope,
    query: &str,
    wanted: usize,
) -> Result<Vec<(Address, f32)>> {
    let (terms, mut seen) = (words::terms(query), HashSet::new());
    let terms = terms.iter().map(String::as_str);
    let mut terms: Vec<_> = terms.filter(|&term| seen.insert(term)).collect();
    terms.sort_by_key(|term| words::is_filler(term));
    terms.truncate(MAX_TERMS);
    let mut candidates = Candidates {
        backend,
        scope,
        sample: SAMPLE.max(wanted),
        terms: &terms,
        found: BTreeMap::new(),
    };
    candidates.gather().await?;
    Ok(candidates.ranked())
}

struct Candidates<'a> {
    backend: &'a dyn Backend,
    scope: &'a Scope,
    sample: usize,
    terms: &'a [&'a str],
    found: BTreeMap<Address, Counts>,
}

struct Counts {
    /// How often the document has each of the query's terms.
    repeats: Vec<u32>,
    length: usize,
    updated: Micros,
}

impl Candidates<'_> {
    /// Reads every match if there are few. Otherwise it reads all that have a rare term or a rare
    /// combination of common ones, and samples of the rest.
    async fn gather(&mut self) -> Result<()> {
        let terms = self.terms;
        if terms.is_empty() || !self.overflows(Wanted::Any(terms)).await? || terms.len() == 1 {
            return Ok(());
        }
        let mut common = Vec::new();
        for &term in terms {
            if self.overflows(Wanted::All(&[term])).await? {
                common.push(term);
            }
        }
        if common.len() < 2 || self.overflows(Wanted::All(&common)).await? {
            return Ok(());
        }
        common.retain(|term| !words::is_filler(term));

        // Each combination that has too many documents is narrowed by each term that comes later.
        let mut wide = VecDeque::from_iter((0..common.len()).map(|at| (vec![common[at]], at + 1)));
        let mut budget = 0..MAX_COMBINATIONS;
        while let Some((combination, next)) = wide.pop_front() {
            for (at, _) in (next..common.len()).zip(&mut budget) {
                let narrower = [&combination[..], &[common[at]]].concat();
                if self.overflows(Wanted::All(&narrower)).await? {
                    wide.push_back((narrower, at + 1));
                }
            }
        }
        Ok(())
    }

    /// Takes in a sample of the documents that have the terms, and says whether there may be more.
    async fn overflows(&mut self, wanted: Wanted<'_>) -> Result<bool> {
        let matches = (self.backend.matches(self.scope, wanted, self.sample)).await?;
        let overflows = matches.len() >= self.sample;
        let positions: HashMap<_, _> = self.terms.iter().copied().zip(0..).collect();
        for Match {
            address,
            updated,
            terms,
        } in matches
        {
            self.found.entry(address).or_insert_with(|| {
                let (mut repeats, mut length) = (vec![0; positions.len()], 0);
                for term in terms.split(' ').filter(|term| !term.starts_with(TERM_MARK)) {
                    length += 1;
                    if let Some(&at) = positions.get(term) {
                        repeats[at] += 1;
                    }
                }
                Counts {
                    repeats,
                    length,
                    updated,
                }
            });
        }
        Ok(overflows)
    }

    fn ranked(self) -> Vec<(Address, f32)> {
        let (all, total) = (self.found.values(), self.found.len() as f32);
        let mean_length = all.clone().map(|counts| counts.length).sum::<usize>() as f32 / total;
        let weight = |(at, term): (usize, &&str)| {
            let having = all.clone().filter(|counts| counts.repeats[at] > 0).count() as f32;
            let rarity = (1.0 + total / having.max(1.0)).ln();
            rarity
                * if words::is_filler(term) {
                    FILLER_WEIGHT
                } else {
                    1.0
                }
        };
        let weights: Vec<_> = self.terms.iter().enumerate().map(weight).collect();
        let score = |counts: &Counts| {
            let length = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * counts.length as f32 / mean_length;
            let saturated = |repeats: f32| repeats / (repeats + SATURATION * length);
            let terms = counts.repeats.iter().zip(&weights);
            (terms.map(|(&repeats, weight)| weight * saturated(repeats as f32))).sum::<f32>()
        };

        let mut found = Vec::from_iter(self.found);
        found.sort_by_key(|(_, counts)| Reverse(counts.updated));
        let scored = found.into_iter().map(|(at, counts)| (at, score(&counts)));
        best_first(scored.collect())
    }
}

/// Equal scores keep their order.
pub(crate) fn best_first(mut scored: Vec<(Address, f32)>) -> Vec<(Address, f32)> {
    scored.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    scored
}
