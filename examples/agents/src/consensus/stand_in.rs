use std::cmp::Reverse;

use graph_agents::{json, testing::ScriptedModel};

use super::{MERGE, WRITE};
use crate::library::words::mentions;

/// Stands in for a model. A writer copies the best note and one on its angle, and the reviewer
/// counts the votes for each sentence.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let lines = request.last_text().lines().skip(1);
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        match request.prompt().strip_prefix(WRITE) {
            Some(angle) => write(angle, &lines),
            None if request.prompt() == MERGE => merge(&lines),
            None => json!({ "angles": ["causes", "effects", "limits"] }).to_string(),
        }
    })
}

fn write(angle: &str, notes: &[&str]) -> String {
    let mut notes = notes.iter().filter_map(|note| note.split_once(": "));
    let Some((_, best)) = notes.next() else {
        return "The notes say nothing of this.".into();
    };
    match notes.find(|(heading, _)| mentions(heading, angle)) {
        Some((_, own)) => format!("{best}\n{own}"),
        None => best.into(),
    }
}

fn merge(sentences: &[&str]) -> String {
    let mut votes = Vec::<(&str, usize)>::new();
    for sentence in sentences {
        match votes.iter_mut().find(|(known, _)| known == sentence) {
            Some((_, count)) => *count += 1,
            None => votes.push((sentence, 1)),
        }
    }
    votes.sort_by_key(|(_, count)| Reverse(*count));
    let lines = votes
        .iter()
        .map(|(text, count)| format!("{text} (votes: {count})"));
    lines.collect::<Vec<_>>().join("\n")
}
