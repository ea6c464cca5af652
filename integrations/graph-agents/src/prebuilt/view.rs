//! A shared conversation, as one agent's model should see it.

use std::collections::{HashMap, HashSet};

use crate::message::narration;
use crate::{Message, Role, ToolCall};

/// A message, and the result of each of its calls if there is one.
pub(super) struct Exchange<'a> {
    pub message: &'a Message,
    pub results: Vec<(&'a ToolCall, Option<&'a Message>)>,
}

impl<'a> Exchange<'a> {
    pub fn unanswered(&self) -> Vec<&'a ToolCall> {
        self.unanswered_with_index().map(|(_, call)| call).collect()
    }

    pub fn unanswered_with_index(&self) -> impl Iterator<Item = (usize, &'a ToolCall)> {
        let results = self.results.iter().enumerate();
        results.filter_map(|(index, &(call, result))| result.is_none().then_some((index, call)))
    }
}

/// Pairs results with their calls, wherever they stand. A result without a call is left out.
pub(super) fn exchanges(messages: &[Message]) -> Vec<Exchange<'_>> {
    let mut exchanges: Vec<Exchange<'_>> = Vec::new();
    // Agents that share a step may use the same call id. Their results then come in the same order.
    let mut open: HashMap<&str, Vec<(usize, usize)>> = HashMap::new();
    // In an `append` field, agents that share a step may each have restored the same reply.
    let mut restored = HashSet::new();
    for message in (messages.iter()).flat_map(|message| message.preceded_by.iter().chain([message]))
    {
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
        if message.restored && !restored.insert(message.id()) {
            continue;
        }
        for (index, call) in message.calls().iter().enumerate() {
            let waiting = open.entry(call.id()).or_default();
            // An agent that uses an id again has given up on its earlier call. So has one whose turn
            // was stopped.
            waiting.retain(|&(at, _)| {
                let earlier = exchanges.get(at).map(|earlier| earlier.message);
                earlier.is_none_or(|it| it.name() != message.name() && !it.restored)
            });
            waiting.push((exchanges.len(), index));
        }
        let results = message.calls().iter().map(|call| (call, None)).collect();
        exchanges.push(Exchange { message, results });
    }
    exchanges
}

/// The exchanges in the order in which they happened. A restored reply was written before the question
/// that it is stored after.
fn in_order(messages: &[Message]) -> Vec<Exchange<'_>> {
    let (mut ordered, mut question) = (Vec::new(), 0);
    for exchange in exchanges(messages) {
        if exchange.message.restored {
            ordered.insert(question, exchange);
            question += 1;
            continue;
        }
        if exchange.message.role() == Role::User {
            question = ordered.len();
        }
        ordered.push(exchange);
    }
    ordered
}

/// The conversation as `agent`'s model is sent it.
///
/// Providers want each call to be followed by its result, and the last message to be someone else's. What
/// other agents did is narrated, since the model would otherwise take it for its own doing.
pub(super) fn seen_by(agent: &str, messages: &[Message]) -> Vec<Message> {
    let mut view = Vec::with_capacity(messages.len());
    for Exchange { message, results } in in_order(messages) {
        let results = results.into_iter().map(|(call, result)| {
            let missing =
                || Message::tool_error(call, "the call was interrupted, and has no result");
            (call, result.map_or_else(missing, Clone::clone))
        });
        match message.name() {
            Some(other) if message.role() == Role::Assistant && other != agent => {
                if !message.text().is_empty() || !message.files().is_empty() {
                    view.push(narration::said(other, message));
                }
                view.extend(results.map(|(call, result)| narration::called(other, call, &result)));
            }
            _ => {
                let mut message = message.clone();
                (message.restored, message.preceded_by) = (false, Vec::new());
                view.push(message);
                view.extend(results.map(|(_, result)| result));
            }
        }
    }
    if view
        .last()
        .is_some_and(|last| last.role() == Role::Assistant)
    {
        view.push(narration::go_on());
    }
    view
}
