//! Chat models, tools and ready-made agents for `graph-runtime`.

mod event;
mod message;
mod model;
#[cfg(feature = "genai")]
mod provider;
mod schema;
pub mod testing;
mod tool;

pub use async_trait::async_trait;
pub use event::{AgentEvent, Listener};
pub use graph_agents_macros::tool;
pub use message::{Budget, Message, Role, ToolCall, Usage, trim};
pub use model::{Backoff, ChatModel, Model, ModelError, ModelErrorKind, Request, Settings, Tokens};
#[cfg(feature = "genai")]
pub use provider::{Provider, ProviderBuilder};
pub use schemars::{self, JsonSchema};
pub use serde_json::json;
pub use tool::{Tool, ToolContext, ToolOutput, ToolSpec};

/// What the code that `#[tool]` generates calls. It is no part of the public API.
#[doc(hidden)]
pub mod __private {
    pub use crate::tool::expansion::*;
    pub use {schemars, serde};
}
