use graph_agents::{Message, Role, ToolCall, json, testing::ScriptedModel};

/// Understands sums such as "6 times 7 plus 1" from left to right, and "that" as the last result.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        next(&request.messages)
            .unwrap_or_else(|| Message::assistant("Give me a sum, such as 6 times 7."))
    })
}

fn next(messages: &[Message]) -> Option<Message> {
    let asked = messages.iter().rposition(|m| m.role() == Role::User)?;
    let is_result = |m: &&Message| m.role() == Role::Tool;
    let steps_done = messages[asked..].iter().filter(is_result).count();
    let latest = messages.iter().rfind(is_result);
    if let Some(failed) = messages.last().filter(|last| last.is_error()) {
        return Some(Message::assistant(format!(
            "That cannot be done. {}",
            failed.text()
        )));
    }

    let question = messages[asked]
        .text()
        .to_lowercase()
        .replace("divided by", "over");
    let words: Vec<_> = question
        .split_whitespace()
        .map(|w| w.trim_end_matches(['?', '.', ',']))
        .collect();
    let is_step = |words: &&[&str]| ["plus", "minus", "times", "over"].contains(&words[1]);
    let Some(&[a, operation, b]) = words.windows(3).filter(is_step).nth(steps_done) else {
        return (steps_done > 0)
            .then_some(Message::assistant(format!("It is {}.", latest?.text())));
    };
    let a = if steps_done > 0 || a == "that" {
        latest?.text()
    } else {
        a
    };
    let (a, b): (f64, f64) = (a.parse().ok()?, b.parse().ok()?);
    let call = ToolCall::new(
        "calculate",
        json!({ "a": a, "b": b, "operation": operation }),
    );
    Some(Message::assistant(format!("I need {a} {operation} {b}.")).with_call(call))
}
