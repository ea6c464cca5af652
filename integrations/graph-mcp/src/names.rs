//! Names for a server's tools that are distinct, and that every provider accepts.

use std::collections::HashSet;

const MAX_LEN: usize = 64;

/// Gives a name for each of `wanted`, in order. A name that is taken gets `server` before it, and then a
/// number after it.
pub(crate) fn assign(wanted: &[String], server: &str, mut taken: HashSet<String>) -> Vec<String> {
    // These go first, so that `a.b` cannot take its name from `a_b`.
    let mut is_kept = |name: &String| *name == accepted(name, "") && taken.insert(name.clone());
    let kept: Vec<_> = wanted.iter().map(&mut is_kept).collect();
    let mut number = 1;
    let mut free = |name: &str| {
        let long = format!("{server}_{name}");
        let mut candidates = [accepted(name, ""), accepted(&long, "")].into_iter();
        loop {
            let candidate = candidates.next().unwrap_or_else(|| {
                number += 1;
                accepted(&long, &format!("_{number}"))
            });
            if taken.insert(candidate.clone()) {
                return candidate;
            }
        }
    };
    (wanted.iter().zip(kept))
        .map(|(name, is_kept)| if is_kept { name.clone() } else { free(name) })
        .collect()
}

/// The nearest name that providers accept and that ends in `suffix`.
fn accepted(name: &str, suffix: &str) -> String {
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    let plain = |c: char| {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    };
    let letters = (!starts_well)
        .then_some('_')
        .into_iter()
        .chain(name.chars().map(plain));
    letters
        .take(MAX_LEN - suffix.len())
        .chain(suffix.chars())
        .collect()
}
