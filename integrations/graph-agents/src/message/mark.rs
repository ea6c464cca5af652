//! What the prebuilt nodes note on a message, for their own later use. These are stored formats.

use std::fmt;
use std::ops::Add;

use serde::{Deserialize, Serialize};

use super::{Message, is_default};

/// The notes on one message. Only an agent with summaries or limits makes any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Mark {
    /// The summary that was made for this reply, and that its agent uses from then on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// What was spent on the way to this message, beyond what the messages themselves show.
    #[serde(skip_serializing_if = "is_default")]
    pub unshown: Tally,
    /// The limit that ended the turn, if this message stands in place of an answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
}

/// Text that stands for the start of a conversation. Messages may lack ids, so it counts them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub text: String,
    /// How many messages it stands for.
    pub covers: usize,
    /// The fingerprint of those messages, which shows whether they have been edited since.
    pub fingerprint: String,
}

/// An amount of each thing that can be limited.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tally {
    pub model_calls: u64,
    pub tool_calls: u64,
    pub tokens: u64,
}

impl Tally {
    /// The part of this that `counted` leaves out.
    pub fn beyond(self, counted: Self) -> Self {
        self.combine(counted, u64::saturating_sub)
    }

    fn combine(self, other: Self, by: fn(u64, u64) -> u64) -> Self {
        Self {
            model_calls: by(self.model_calls, other.model_calls),
            tool_calls: by(self.tool_calls, other.tool_calls),
            tokens: by(self.tokens, other.tokens),
        }
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }
}

/// Which of its [`Limits`](crate::Limits) a turn reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// The number of model calls.
    ModelCalls,
    /// The number of tool calls.
    ToolCalls,
    /// The number of tokens.
    Tokens,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ModelCalls => "limit of model calls",
            Self::ToolCalls => "limit of tool calls",
            Self::Tokens => "limit of tokens",
        })
    }
}

impl Message {
    /// The limit that ended the turn, if this is the notice that stands in place of an answer.
    pub fn limit_reached(&self) -> Option<Limit> {
        self.mark.as_ref()?.limit
    }

    pub(crate) fn mark_mut(&mut self) -> &mut Mark {
        self.mark.get_or_insert_default()
    }

    /// Removes what is only for the program, before a model is sent the message.
    pub(crate) fn remove_private_parts(&mut self) {
        (self.artifact, self.mark) = (None, None);
        (self.preceded_by.iter_mut()).for_each(Self::remove_private_parts);
    }
}
