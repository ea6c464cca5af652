//! The results that a model gets when a handoff cannot be made.

use super::view::exchanges;
use crate::{Message, ToolCall, ToolOutput};

/// The result of a call that hands over after another call of its reply has, to `first`.
pub(super) fn too_late(call: &ToolCall, first: &str) -> Message {
    Message::tool_error(call, format!("already transferred to {first}"))
}

/// Errors to put in place of the results with which `messages` end, which tell of a handoff to `agent`.
/// There are none if no tool made the handoff.
pub(super) fn refusals(messages: &[Message], agent: &str, reason: &str) -> Vec<Message> {
    let transferred = ToolOutput::handoff(agent);
    let exchanges = exchanges(messages);
    let last = exchanges.iter().rfind(|last| !last.results.is_empty());
    let results = last.into_iter().flat_map(|last| &last.results);
    let refusals = results.filter_map(|&(call, result)| {
        let result = result?;
        let error = if let Some(note) = result.text().strip_prefix(transferred.text()) {
            format!("{reason}{note}")
        } else if result.text() == too_late(call, agent).text() {
            format!("not transferred, because an earlier call named {agent:?}; call this again")
        } else {
            return None;
        };
        let refusal = Message::tool_error(call, error).with_usage(result.usage());
        Some(refusal.with_id(result.id()?))
    });
    refusals.collect()
}
