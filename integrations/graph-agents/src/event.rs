use async_trait::async_trait;
use graph_runtime::{Context, TaskContext};
use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::live::CallPiece;

/// What a model or a tool reports while it works. In a run, these are the payloads of custom events.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum AgentEvent {
    /// The next piece of a reply's text.
    #[non_exhaustive]
    Token {
        /// The piece.
        text: String,
    },
    /// The reply so far is void, and the model is asked again. Discard its tokens.
    #[non_exhaustive]
    Restart {
        /// What was wrong.
        reason: String,
    },
    /// A reply is complete.
    #[non_exhaustive]
    Replied {
        /// What it cost.
        usage: Usage,
    },
    /// A tool tells of its [progress](crate::ToolContext::progress).
    #[non_exhaustive]
    Progress {
        /// The name of the tool.
        tool: String,
        /// The id of the call.
        call_id: String,
        /// What it tells.
        data: serde_json::Value,
    },
}

/// Where the events of a model call go: a node's context, or `&()` to drop them.
#[diagnostic::on_unimplemented(
    message = "a model call takes the node's context first, not `{Self}`",
    label = "not a context",
    note = "write `model.chat(ctx, request)`, or outside a run `model.chat(&(), request)`"
)]
#[async_trait]
pub trait Listener: Sync {
    /// Takes one event. The model waits until this returns.
    async fn hear(&self, event: AgentEvent);

    /// The task that makes the call, by which the call's cost is traced to a tool or a member.
    #[doc(hidden)]
    fn __task(&self) -> Option<&TaskContext> {
        None
    }

    /// The task on whose stream the reply is shown, if it is shown.
    #[doc(hidden)]
    fn __streams_to(&self) -> Option<&TaskContext> {
        None
    }

    /// Takes a piece of a tool call, which only a live run shows.
    #[doc(hidden)]
    async fn __hear_call(&self, _piece: CallPiece) {}
}

#[async_trait]
impl Listener for () {
    async fn hear(&self, _: AgentEvent) {}
}

#[async_trait]
impl Listener for TaskContext {
    async fn hear(&self, event: AgentEvent) {
        self.emit(event).await;
    }

    fn __task(&self) -> Option<&TaskContext> {
        Some(self)
    }

    fn __streams_to(&self) -> Option<&TaskContext> {
        Some(self)
    }
}

#[async_trait]
impl<Deps: Send + Sync> Listener for Context<Deps> {
    async fn hear(&self, event: AgentEvent) {
        self.emit(event).await;
    }

    fn __task(&self) -> Option<&TaskContext> {
        Some(self)
    }

    fn __streams_to(&self) -> Option<&TaskContext> {
        Some(self)
    }
}

/// Tells a task only what a reply cost, for a model call whose text is not for the user.
pub(crate) struct Unstreamed<'a>(pub &'a TaskContext);

#[async_trait]
impl Listener for Unstreamed<'_> {
    async fn hear(&self, event: AgentEvent) {
        if let AgentEvent::Replied { .. } = event {
            self.0.emit(event).await;
        }
    }

    fn __task(&self) -> Option<&TaskContext> {
        Some(self.0)
    }
}
