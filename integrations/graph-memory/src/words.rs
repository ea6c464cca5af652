//! Turns text into the terms that are indexed and searched for.
//!
//! Every database is given these terms, never a person's text, so all find the same documents. A
//! term holds no ASCII but small letters and digits. Terms are stored, so a change to them needs a
//! new format number.

use std::{collections::HashSet, sync::LazyLock};

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// A longer word is known by its start.
const MAX_WORD_BYTES: usize = 128;

/// English words that say little about a subject.
const FILLERS: &str = "a about am an and any are as at be been but by can could d did do does for from \
    had has have he her him his how i if in is it its ll m me my of on or our please re s she should so \
    t tell that the their them there they this to us ve was we were what when where which who why will \
    with would you your";

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    /// A character of a script that does not put spaces between words, or joins particles to them.
    Unspaced,
    Picture,
    Gap,
}

fn class(c: char) -> Class {
    match c {
        '\u{2600}'..='\u{27BF}' | '\u{1F300}'..='\u{1FAFF}' => Class::Picture,
        _ if !c.is_alphanumeric() && !is_combining_mark(c) => Class::Gap,
        // These are Thai and Lao, Myanmar, Khmer, kana and Han, Hangul, and the rarer Han.
        '\u{E00}'..='\u{EFF}'
        | '\u{1000}'..='\u{109F}'
        | '\u{1780}'..='\u{17FF}'
        | '\u{3005}'..='\u{9FFF}'
        | '\u{AC00}'..='\u{D7AF}'
        | '\u{20000}'..='\u{3FFFF}' => Class::Unspaced,
        _ => Class::Letter,
    }
}

/// The text's terms in order, with repeats.
pub(crate) fn terms(text: &str) -> Vec<String> {
    let chars = folded(text);
    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Vec::new();
    for run in chars.chunk_by(|&a, &b| class(a) == class(b)) {
        match class(run[0]) {
            Class::Gap => {}
            Class::Picture => terms.extend(run.iter().map(char::to_string)),
            Class::Unspaced => {
                // A Han character or a Hangul syllable can be a word, but a kana or a Thai letter seldom is.
                let words = run.iter().filter(|&&c| c >= '\u{3400}' || run.len() == 1);
                terms.extend(words.map(char::to_string));
                terms.extend(run.windows(2).map(String::from_iter));
            }
            Class::Letter => {
                let word = String::from_iter(run);
                let word = &word[..word.floor_char_boundary(MAX_WORD_BYTES)];
                terms.push(match word.is_ascii() {
                    true => stemmer.stem(word).into_owned(),
                    false => word.to_owned(),
                });
            }
        }
    }
    terms
}

/// The text without case, accents, or the marks that writers often leave out.
fn folded(text: &str) -> Vec<char> {
    if text.is_ascii() {
        return text.to_ascii_lowercase().chars().collect();
    }
    let mut plain = String::with_capacity(text.len());
    for c in text.nfkd().flat_map(char::to_lowercase) {
        match c {
            // These are accents, and the vowel marks of Hebrew and Arabic.
            '\u{300}'..='\u{36F}' | '\u{591}'..='\u{5C7}' | '\u{64B}'..='\u{65F}' | '\u{670}'
                if is_combining_mark(c) => {}
            // These only shape or break a word.
            '\u{AD}' | '\u{640}' | '\u{200C}' | '\u{200D}' | '\u{FE00}'..='\u{FE0F}' => {}
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'ø' => plain.push('o'),
            'ł' => plain.push('l'),
            'đ' => plain.push('d'),
            'ı' => plain.push('i'),
            'ς' => plain.push('σ'),
            'ʼ' => plain.push('\''),
            _ => plain.push(c),
        }
    }
    plain.nfc().collect()
}

pub(crate) fn is_filler(term: &str) -> bool {
    static TERMS: LazyLock<HashSet<String>> = LazyLock::new(|| HashSet::from_iter(terms(FILLERS)));
    TERMS.contains(term)
}
