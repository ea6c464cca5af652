use graph_agents::{json, testing::ScriptedModel};

use super::SORT;
use crate::library::words::mentions;

const MONEY: [&str; 7] = [
    "invoice", "card", "refund", "charge", "pay", "price", "bill",
];

/// Stands in for a model: it sorts by keywords, and looks tickets up in the handbook of its prompt.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let ticket = request.last_text();
        if request.prompt().starts_with(SORT) {
            let is_financial = MONEY.iter().any(|word| mentions(ticket, word));
            return json!({ "value": if is_financial { "Financial" } else { "Technical" } });
        }
        let mut entries = request
            .prompt()
            .lines()
            .filter_map(|line| line.split_once(": "));
        let entry = entries.find(|(keyword, _)| mentions(ticket, keyword));
        json!({ "answer": entry.map(|(_, answer)| answer) })
    })
}
