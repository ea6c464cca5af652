//! A shared conversation, as one agent's model should see it.

use std::collections::HashMap;

use crate::{Message, Role, ToolCall};

/// A message, and the result of each of its calls if there is one.
pub(super) struct Exchange<'a> {
    pub message: &'a Message,
    pub results: Vec<(&'a ToolCall, Option<&'a Message>)>,
}

/// Pairs results with their calls, wherever they stand. A result without a call is left out.
pub(super) fn exchanges(messages: &[Message]) -> Vec<Exchange<'_>> {
    let mut exchanges: Vec<Exchange<'_>> = Vec::new();
    // Agents that share a step may use the same id; their results then come in the same order.
    let mut open: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    for message in messages {
        if let Some(id) = message.call_id() {
            let waiting = open.entry(id).or_default();
            let fits = |&(at, call): &(usize, usize)| {
                message
                    .name()
                    .is_none_or(|name| name == exchanges[at].results[call].0.name())
            };
            if let Some(first) = waiting.iter().position(fits) {
                let (at, call) = waiting.remove(first);
                exchanges[at].results[call].1 = Some(message);
            }
            continue;
        }
        for (index, call) in message.calls().iter().enumerate() {
            let waiting = open.entry(call.id()).or_default();
            // An agent that uses an id again has given up on its earlier call.
            waiting.retain(|&(at, _)| {
                exchanges
                    .get(at)
                    .is_some_and(|e| e.message.name() != message.name())
            });
            waiting.push((exchanges.len(), index));
        }
        let results = message.calls().iter().map(|call| (call, None)).collect();
        exchanges.push(Exchange { message, results });
    }
    exchanges
}

/// Providers want each call followed by its result, and the last word to be someone else's. What
/// other agents did is told to the model, which would otherwise take it for its own doing.
pub(super) fn seen_by(agent: &str, messages: &[Message]) -> Vec<Message> {
    let mut view = Vec::with_capacity(messages.len());
    for Exchange { message, results } in exchanges(messages) {
        let results = results.into_iter().map(|(call, result)| {
            let missing =
                || Message::tool_error(call, "the call was interrupted, and has no result");
            (call, result.map_or_else(missing, Clone::clone))
        });
        match message.name() {
            Some(other) if message.role() == Role::Assistant && other != agent => {
                let said = Some(message.text()).filter(|text| !text.is_empty());
                let said = said.map(|text| format!("[{other} said] {text}"));
                let did = results
                    .map(|(call, result)| format!("[{other} called {call}] {}", result.text()));
                view.extend(
                    said.into_iter()
                        .chain(did)
                        .map(|text| Message::user(text).with_name(other)),
                );
            }
            _ => {
                view.push(message.clone());
                view.extend(results.map(|(_, result)| result));
            }
        }
    }
    if view
        .last()
        .is_some_and(|last| last.role() == Role::Assistant)
    {
        view.push(Message::user("Continue."));
    }
    view
}
