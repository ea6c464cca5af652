use graph_agents::{json, testing::ScriptedModel};

use super::{Attempt, Inquiry};
use crate::library::words::{keywords, mentions};

/// Answers with its evidence, and searches for one word of the question at a time that this lacks.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let inquiry: Inquiry = serde_json::from_str(request.last_text()).unwrap_or_default();
        let answer = inquiry.evidence.join(" ");
        let mut missing = keywords(&inquiry.question);
        missing.retain(|word| !mentions(&answer, word));
        let is_new = |word: &&String| !inquiry.attempts.iter().any(|a| a.queries.contains(word));
        json!(Attempt {
            queries: missing.iter().filter(is_new).take(1).cloned().collect(),
            critique: match missing.is_empty() {
                true => "It covers the question.".into(),
                false => format!("It says nothing of: {}.", missing.join(", ")),
            },
            answer: if answer.is_empty() {
                "I do not know.".into()
            } else {
                answer
            },
        })
    })
}
