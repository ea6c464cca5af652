//! From text to the terms that a search compares.

use std::{collections::HashSet, sync::LazyLock};

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// English words that say nothing about a topic.
const COMMON: &str = "a about an and any are as at be been between but by can could did do does \
    explain for from had has have how i if in into is it its me my of on or our please should so \
    some tell than that the their them then there these they this those to versus vs was we were \
    what when where which while who why will with would you your";

static COMMON_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| COMMON.split(' ').collect());

/// The words of `text` that carry meaning, in lower case.
pub fn keywords(text: &str) -> Vec<String> {
    let text = match text.is_ascii() {
        true => text.to_lowercase(),
        false => text
            .nfkc()
            .collect::<String>()
            .to_lowercase()
            .replace('’', "'")
            .replace('\u{ad}', ""),
    };
    let mut keywords = Vec::new();
    for (start, word) in text.unicode_word_indices() {
        let after = &text[start + word.len()..];
        let word = word.strip_suffix("'s").unwrap_or(word);
        if let Some(sign) = ["++", "#"].iter().find(|sign| after.starts_with(**sign))
            && word.len() == 1
        {
            keywords.push(format!("{word}{sign}"));
        } else if word.starts_with(|c: char| c.is_ascii_digit()) {
            keywords.push(word.to_owned());
        } else {
            // Names from code, such as `thread.pause_after`, are several words.
            keywords.extend(word.split(['_', '.', ':']).map(str::to_owned));
        }
    }
    keywords.retain(|word| !word.is_empty() && !COMMON_WORDS.contains(&**word));
    keywords
}

/// What the forms of a keyword share: "retries" and "retrying" have one stem, as have "café" and "cafe".
pub fn stem(keyword: &str) -> String {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let plain: String = keyword.nfd().filter(|c| !is_accent(c)).collect();
    Stemmer::create(Algorithm::English).stem(&plain).into()
}

/// The stems of the keywords of `text`, in order.
pub fn stems(text: &str) -> Vec<String> {
    keywords(text).iter().map(|word| stem(word)).collect()
}

/// Whether `text` has some form of `keyword`.
pub fn mentions(text: &str, keyword: &str) -> bool {
    stems(text).contains(&stem(keyword))
}
