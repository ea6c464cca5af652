//! What Claude wants to be told about its length and its thinking, at Anthropic and at Bedrock alike.

use serde_json::{Value, json};

use super::Ask;
use crate::model::Effort;
use crate::provider::history::Turn;
use crate::provider::names;

/// The least budget for thinking that Anthropic accepts.
const LEAST_BUDGET: u32 = 1024;

/// Anthropic requires a limit, so the default is the most that the model can write.
pub(super) fn max_tokens(ask: &Ask<'_>) -> u32 {
    let is = |kind| ask.model.contains(kind);
    ask.request
        .settings
        .max_tokens
        .unwrap_or(match names::version(ask.model, "claude") {
            _ if is("fable") || is("mythos") => 128_000,
            Some((3, 0)) => 4096,
            Some((3, 5)) => 8192,
            Some((4, 0..5)) if is("opus") => 32_000,
            Some(version)
                if is("opus") && version >= (4, 8) || is("haiku") && version >= (5, 0) =>
            {
                128_000
            }
            _ => 64_000,
        })
}

/// The request's `thinking`, and the `effort` of its `output_config`. Either may be `null`.
pub(super) fn thinking(ask: &Ask<'_>) -> (Value, Value) {
    let version = names::version(ask.model, "claude");
    let is_adaptive = version.map_or(names::is_claude(ask.model), |version| version >= (4, 6));
    let effort = match ask.request.settings.effort {
        None => return (Value::Null, Value::Null),
        Some(Effort::None) => return (json!({ "type": "disabled" }), Value::Null),
        Some(Effort::Minimal) => Effort::Low,
        Some(Effort::XHigh) if version == Some((4, 6)) => Effort::High,
        Some(effort) => effort,
    };
    if is_adaptive {
        return (json!({ "type": "adaptive" }), json!(effort));
    }
    let budget = match effort {
        Effort::Low => LEAST_BUDGET,
        Effort::Medium => 8000,
        _ => 24_000,
    };
    // The budget must leave room for an answer.
    let budget = budget.min(max_tokens(ask) / 4 * 3).max(LEAST_BUDGET);
    let thinking = can_think(ask).then(|| json!({ "type": "enabled", "budget_tokens": budget }));
    (thinking.into(), Value::Null)
}

/// With a budget, a turn that goes on after tool calls must have opened with thinking. One that another
/// provider began, or whose thinking is no longer valid, is finished without.
fn can_think(ask: &Ask<'_>) -> bool {
    let turns = &ask.history.turns;
    let this_turn = turns
        .rsplit(|turn| matches!(turn, Turn::User(_)))
        .next()
        .unwrap_or_default();
    let opening = this_turn.iter().find_map(|turn| match turn {
        Turn::Reply(reply) => Some(reply),
        _ => None,
    });
    opening.is_none_or(|reply| !reply.thoughts().is_empty())
}
