use graph_agents::{json, testing::ScriptedModel};

use super::{BILLING, Decision, Next, TECH};
use crate::library::words::mentions;

const MONEY: &[&str] = &["charge", "refund", "invoice", "bill", "payment"];
const FAULTS: &[&str] = &["crash", "error", "bug", "password", "login"];

/// Routes and answers by keywords.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let text = request.last_text();
        match request.prompt() {
            BILLING if has(text, &["invoice"]) => "Invoices are under Account > Billing.".into(),
            BILLING => "Any double charge is refunded within five days.".into(),
            TECH if has(text, &["password", "login"]) => {
                "Reset your password under Account > Security.".into()
            }
            TECH => "Please update to version 4.2.".into(),
            _ => json!(decide(text)).to_string(),
        }
    })
}

fn decide(brief: &str) -> Decision {
    let mut lines = brief.split("\nAnswered: ");
    let request = lines.next().unwrap_or_default();
    let answered = lines.count();
    let clauses = request
        .split(['.', ',', ';', '?', '!'])
        .flat_map(|s| s.split(" and "));
    let mut parts = clauses.map(str::trim).flat_map(|part| {
        let billing = has(part, MONEY).then(|| ("it is about money", Next::Billing(part.into())));
        let tech = has(part, FAULTS).then(|| ("it is a fault", Next::TechSupport(part.into())));
        billing.into_iter().chain(tech)
    });
    let words: Vec<_> = request
        .split(|c: char| !c.is_alphabetic())
        .filter(|w| !w.is_empty())
        .collect();
    let is_greeting = words.len() <= 2
        && words
            .iter()
            .any(|w| ["hi", "hello", "hey", "thanks"].contains(&&*w.to_lowercase()));
    let (reason, next) = match parts.nth(answered) {
        Some(part) => part,
        None if answered > 0 => (
            "every part is answered",
            Next::Finish("Glad to help.".into()),
        ),
        None if is_greeting => (
            "it is a greeting",
            Next::Finish("Hello! How can we help?".into()),
        ),
        None => (
            "it is unclear",
            Next::AskBack("Is this about a bill, or a fault?".into()),
        ),
    };
    Decision {
        reason: reason.into(),
        next,
    }
}

fn has(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| mentions(text, word))
}
