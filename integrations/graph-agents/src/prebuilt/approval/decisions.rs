use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A person's answer to an [`Approval`](crate::Approval): one decision for each call, in the order shown.
///
/// An answer that does not fit the question is refused with
/// [`WrongAnswer`](graph_runtime::ErrorKind::WrongAnswer). Nothing runs, and the question stays open.
///
/// ```
/// use graph_agents::{Decisions, json};
///
/// let answer = Decisions::new().approve().reject("Too much.");
/// assert_eq!(
///     json!(answer),
///     json!({ "decisions": [{ "type": "approve" }, { "type": "reject", "message": "Too much." }] }),
/// );
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "One decision for each action, in order.")]
#[must_use]
pub struct Decisions {
    pub(super) decisions: Vec<Decision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Decision {
    Approve,
    #[cfg_attr(not(feature = "approval-edits"), schemars(skip))]
    Edit {
        edited_action: Action,
    },
    Reject {
        message: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(super) struct Action {
    pub name: String,
    pub args: Value,
}

impl Decisions {
    /// No decisions yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the next call run as it was shown.
    pub fn approve(self) -> Self {
        self.then(Decision::Approve)
    }

    /// Lets the next call, which must be one of `tool`, run with these arguments in place of its own.
    pub fn edit(self, tool: impl Into<String>, arguments: Value) -> Self {
        let edited_action = Action {
            name: tool.into(),
            args: arguments,
        };
        self.then(Decision::Edit { edited_action })
    }

    /// Keeps the next call from running. The model reads `reason`.
    pub fn reject(self, reason: impl Into<String>) -> Self {
        let message = Some(reason.into());
        self.then(Decision::Reject { message })
    }

    fn then(mut self, decision: Decision) -> Self {
        self.decisions.push(decision);
        self
    }
}
