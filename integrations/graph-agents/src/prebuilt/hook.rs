use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use graph_runtime::{Result, TaskContext};

use crate::tool::ToolSet;
use crate::{Message, Model, Request, ToolContext, ToolOutput};

/// Code around an agent's model calls and tool calls. It may change what goes in or comes out,
/// answer by itself, or ask a person. The hook that was added first is outermost.
///
/// ```
/// use graph_agents::{Hook, NextTool, ToolContext, ToolOutput, async_trait};
/// use graph_runtime::Result;
///
/// struct Approval;
///
/// #[async_trait]
/// impl Hook for Approval {
///     async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
///         if ctx.ask("approve", ctx.tool_call()).await? {
///             next.run(ctx).await
///         } else {
///             Err("the user said no".into())
///         }
///     }
/// }
/// ```
#[async_trait]
pub trait Hook: Send + Sync {
    /// Wraps a model call, retries included. An error fails the node.
    async fn model(
        &self,
        ctx: &TaskContext,
        request: Request,
        next: NextModel<'_>,
    ) -> Result<Message> {
        next.run(ctx, request).await
    }

    /// Wraps a tool call. An error goes back to the model as the call's result.
    async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
        next.run(ctx).await
    }
}

/// The remaining hooks, and then the model.
#[derive(Clone, Copy)]
pub struct NextModel<'a> {
    pub(super) hooks: &'a [Arc<dyn Hook>],
    pub(super) model: &'a Model,
}

impl NextModel<'_> {
    /// Goes on with `request`.
    ///
    /// # Errors
    ///
    /// An inner hook's, or the model's [`ModelError`](crate::ModelError).
    pub async fn run(self, ctx: &TaskContext, request: Request) -> Result<Message> {
        match self.hooks.split_first() {
            Some((hook, hooks)) => hook.model(ctx, request, Self { hooks, ..self }).await,
            None => Ok(self.model.chat(ctx, request).await?),
        }
    }
}

/// The remaining hooks, and then the tool.
#[derive(Clone, Copy)]
pub struct NextTool<'a> {
    pub(super) hooks: &'a [Arc<dyn Hook>],
    pub(super) tools: &'a ToolSet,
}

impl NextTool<'_> {
    /// Goes on with the call in `ctx`. To change it, pass a new [`ToolContext`] whose call has the same id.
    ///
    /// # Errors
    ///
    /// An inner hook's or the tool's, or that there is no such tool.
    pub async fn run(self, ctx: &ToolContext<'_>) -> Result<ToolOutput> {
        match self.hooks.split_first() {
            Some((hook, hooks)) => hook.tool(ctx, Self { hooks, ..self }).await,
            None => self.tools.find(ctx.tool_call().name())?.run(ctx).await,
        }
    }
}

impl fmt::Debug for NextModel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextModel").finish_non_exhaustive()
    }
}

impl fmt::Debug for NextTool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextTool").finish_non_exhaustive()
    }
}
