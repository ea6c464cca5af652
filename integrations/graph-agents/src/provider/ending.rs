//! What a finish reason means. Any server may use any provider's words, so one list serves all.

use super::failure::Failure;
use crate::model::ModelErrorKind as Kind;

/// A reason is a success only if it is made of these words alone, as `eos_token` and `tool_calls` are.
const COMPLETE: &[&str] = &[
    "stop",
    "stopped",
    "end",
    "ended",
    "eos",
    "eot",
    "eog",
    "complete",
    "completed",
    "done",
    "finish",
    "finished",
    "success",
    "normal",
    "natural",
    "ok",
    "of",
    "turn",
    "text",
    "token",
    "sequence",
    "word",
    "string",
    "tool",
    "tools",
    "function",
    "call",
    "calls",
    "use",
    "requires",
    "action",
];
const MALFORMED: &[&str] = &["malformed", "unexpected", "schema"];
const WITHHELD: &[&str] = &[
    "filter",
    "refusal",
    "safety",
    "sensitive",
    "recitation",
    "block",
    "prohibited",
    "spii",
    "language",
    "toxic",
    "guardrail",
    "moderation",
];
const CUT: &[&str] = &[
    "length",
    "max",
    "limit",
    "exceeded",
    "incomplete",
    "continuation",
    "pause",
    "repetition",
    "truncat",
];
const FAILED: &[&str] = &[
    "error",
    "fail",
    "abort",
    "cancel",
    "interrupt",
    "insufficient",
    "timeout",
    "overload",
];

/// How a usable reply ended. A cut outranks a later word of success.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    Complete,
    Cut,
}

impl Ending {
    /// A reason that is not known may stand for a failure, so it is refused.
    pub fn of(reason: &str) -> Result<Self, Failure> {
        Self::if_known(reason).unwrap_or_else(|| {
            let message =
                format!("the reply ended with {reason}, which is not a known word for success");
            Err(Failure::new(Kind::InvalidReply, message))
        })
    }

    pub fn if_known(reason: &str) -> Option<Result<Self, Failure>> {
        let lower = reason.to_lowercase();
        let has = |stems: &[&str]| stems.iter().any(|stem| lower.contains(stem));
        let failed = |kind| Err(Failure::new(kind, format!("the reply ended with {reason}")));
        Some(
            if lower
                .split(['_', '-', ' '])
                .all(|word| COMPLETE.contains(&word))
            {
                Ok(Self::Complete)
            } else if has(MALFORMED) {
                failed(Kind::InvalidReply)
            } else if has(WITHHELD) {
                Err(Failure::withheld(reason))
            } else if has(CUT) {
                Ok(Self::Cut)
            } else if has(FAILED) {
                failed(Kind::Server)
            } else {
                return None;
            },
        )
    }
}
