//! Chat models, tools and ready-made agents for `graph-runtime`.
//!
//! | To | See |
//! | --- | --- |
//! | call a model from a node, for text or for a typed value | [`Model`] |
//! | reach a real one | `Provider`, with the feature `genai` |
//! | let it call your functions | [`#[tool]`](macro@tool), [`ToolContext`] |
//! | put an agent in your own graph | [`Agent`], [`Tools`], [`Member`], [`has_messages!`], [`Hook`] |
//! | have a person approve calls, or limit a turn | [`Approval`], [`Limits`] |
//! | run a ready-made graph | [`ReAct`], [`Supervisor`], [`Swarm`] |
//! | test without a provider | [`testing`] |

mod effect_log;
mod event;
mod limits;
mod live;
mod message;
mod meter;
mod model;
mod prebuilt;
#[cfg(feature = "genai")]
mod provider;
mod schema;
pub mod testing;
mod tool;
mod trace;

pub use async_trait::async_trait;
pub use event::{AgentEvent, Listener};
pub use graph_agents_macros::tool;
pub use limits::Limits;
pub use message::mark::Limit;
pub use message::{Budget, File, Message, Role, ToolCall, Usage, trim};
pub use model::{
    ChatModel, Effort, Model, ModelError, ModelErrorKind, Request, Settings, Tokens, ToolSpec,
};
pub use prebuilt::{
    Agent, Approval, Chat, Decisions, Exit, HasMessages, Hook, Member, NextModel, NextTool, ReAct,
    Supervision, Supervisor, Swarm, Team, Tools, Turn, WritingTools,
};
#[cfg(feature = "genai")]
pub use provider::{Provider, ProviderBuilder};
pub use schemars::{self, JsonSchema};
pub use serde_json::json;
pub use tool::{IntoTool, Tool, ToolContext, ToolOutput};
pub use trace::TraceName;

/// What the code that `#[tool]` generates calls, and what graph-server uses. It is no part of the public API.
#[doc(hidden)]
pub mod __private {
    // rustc names an item in errors by any path that leads to it. So no crate is here as a whole, and
    // nor is any trait that an error may name.
    pub use crate::live::{CallPiece, Live, LiveEvent};
    pub use crate::tool::expansion::{Infallible, Returned, WithoutUpdate, spec};
    pub use graph_runtime::{__private::Checked, Update, Writes};

    #[doc(hidden)]
    pub mod serde {
        pub use serde::*;
    }
}

/// Ignores poisoning, so that a panic elsewhere does not cause a second, misleading failure.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[cfg(all(doctest, feature = "genai"))]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Page;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/assistants.md")]
struct Assistants;
