//! What a run tells a server whose clients draw a conversation as it is written.
//!
//! Such clients join what they were streamed to what was stored by the messages' ids. So in a run that has
//! [`Live`] as its context, a message gets a new id before its first word, and keeps it. Other runs have
//! ids that are the same each time, and none of these events, so that their transcripts can be compared.

#![allow(missing_docs, reason = "public only for graph-server")]

use graph_runtime::TaskContext;
use serde::Serialize;

use crate::{Message, ToolCall};

/// The context that makes a run live.
#[derive(Clone, Copy, Debug)]
pub struct Live {
    pub new_id: fn() -> String,
}

impl Live {
    pub(crate) fn of(task: &TaskContext) -> Option<Self> {
        task.context().ok().copied()
    }
}

/// The payload of a custom event. In a live run, these take the place of a model's tokens.
#[derive(Clone, Debug, Serialize)]
pub enum LiveEvent {
    Text {
        id: String,
        text: String,
    },
    Call {
        id: String,
        piece: CallPiece,
    },
    /// The reply with this id failed, and will not be stored.
    Withdrawn {
        id: String,
    },
    Replied(Message),
    ToolStarted(ToolCall),
    ToolEnded(Message),
}

/// The next piece of a call's arguments.
#[derive(Clone, Debug, Serialize)]
pub struct CallPiece {
    /// The call's place in its reply.
    pub index: usize,
    pub id: String,
    pub name: String,
    pub arguments: String,
}
