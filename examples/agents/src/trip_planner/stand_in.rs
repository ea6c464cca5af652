use graph_agents::{json, testing::ScriptedModel};

use super::{Comfort, Taste, Wishes};
use crate::library::words::mentions;

const COMFORTS: [(Comfort, &str); 2] = [
    (Comfort::Luxury, "luxury luxurious"),
    (Comfort::Budget, "budget cheap"),
];

const TASTES: [(Taste, &str); 3] = [
    (Taste::Cultural, "cultural museum art history"),
    (Taste::Culinary, "culinary food restaurant wine"),
    (Taste::Outdoor, "outdoor hiking nature"),
];

/// Words that end the name of a place, or that follow "to" and are none.
const NOT_PLACES: &str = "a an and at be book by do eat explore fly for from get go have i in me \
    my next of on or plan please see spend stay take the this to travel trip try via visit with";

/// Stands in for a model: it reads a request by its keywords.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let text = request.last_text();
        let words: Vec<_> = text.split_whitespace().collect();
        let after = |marker: &str| places(&words, marker, |at| place(&words[at + 1..]));
        // "Oslo to Rome" names its origin without a "from".
        let before_to = places(&words, "to", |at| {
            let start = words[..at]
                .iter()
                .rposition(|word| !is_capital(word) || !is_name(word));
            place(&words[at + 1..]).and(place(&words[start.map_or(0, |s| s + 1)..at]))
        });
        json!(Wishes {
            origin: after("from").or(before_to),
            destination: after("to").or(after("visit")).or(after("in")),
            comfort: first_mentioned(text, &COMFORTS),
            taste: first_mentioned(text, &TASTES),
        })
    })
}

fn first_mentioned<T: Copy + Default>(text: &str, kinds: &[(T, &str)]) -> T {
    let mut kinds = kinds.iter();
    let kind = kinds.find(|(_, signs)| signs.split(' ').any(|sign| mentions(text, sign)));
    kind.map(|(kind, _)| *kind).unwrap_or_default()
}

/// The first place that `read` finds at an occurrence of `marker`.
fn places(words: &[&str], marker: &str, read: impl Fn(usize) -> Option<String>) -> Option<String> {
    let mut markers = (0..words.len()).filter(|at| words[*at].eq_ignore_ascii_case(marker));
    markers.find_map(read)
}

/// The name that `words` start with. It goes on while they are capitalised alike.
fn place(words: &[&str]) -> Option<String> {
    let mut name = Vec::new();
    for word in words {
        if !is_name(word) || is_capital(word) != is_capital(words[0]) {
            break;
        }
        name.push(bare(word));
        if !word.ends_with(char::is_alphabetic) {
            break;
        }
    }
    (!name.is_empty()).then(|| name.join(" "))
}

fn is_name(word: &str) -> bool {
    let signs = COMFORTS
        .map(|kind| kind.1)
        .into_iter()
        .chain(TASTES.map(|kind| kind.1));
    let mut others = signs.chain([NOT_PLACES]).flat_map(str::split_whitespace);
    !bare(word).is_empty() && !others.any(|other| other.eq_ignore_ascii_case(bare(word)))
}

fn is_capital(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphabetic())
}
