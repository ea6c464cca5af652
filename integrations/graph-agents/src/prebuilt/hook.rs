use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use graph_runtime::{Result, TaskContext};

use crate::effect_log::EffectLog;
use crate::tool::ToolSet;
use crate::{Message, Model, Request, ToolCall, ToolContext, ToolOutput};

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

/// The rest of a model call: the remaining hooks, and then the model.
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
    /// If an inner hook fails, or the model does with a [`ModelError`](crate::ModelError).
    pub async fn run(self, ctx: &TaskContext, request: Request) -> Result<Message> {
        match self.hooks.split_first() {
            Some((hook, hooks)) => hook.model(ctx, request, Self { hooks, ..self }).await,
            None => Ok(self.model.chat(ctx, request).await?),
        }
    }
}

/// The rest of a tool call: the remaining hooks, and then the tool.
#[derive(Clone, Copy)]
pub struct NextTool<'a> {
    pub(super) hooks: &'a [Arc<dyn Hook>],
    pub(super) tools: &'a ToolSet,
    /// The call as the model made it.
    pub(super) original: &'a ToolCall,
    /// The calls that hooks have run in its place.
    pub(super) changed_calls: &'a EffectLog<ToolCall>,
}

impl NextTool<'_> {
    /// Goes on with the call in `ctx`. To change it, pass a new [`ToolContext`] whose call has the same id.
    /// The call's result then tells the model what really ran.
    ///
    /// # Errors
    ///
    /// If an inner hook or the tool fails, or if there is no such tool.
    pub async fn run(self, ctx: &ToolContext<'_>) -> Result<ToolOutput> {
        match self.hooks.split_first() {
            Some((hook, hooks)) => hook.tool(ctx, Self { hooks, ..self }).await,
            None => self.run_tool(ctx).await,
        }
    }

    async fn run_tool(self, ctx: &ToolContext<'_>) -> Result<ToolOutput> {
        let (call, original) = (ctx.tool_call(), self.original);
        let output = self.tools.find(call.name())?.run(ctx).await;
        if (call.name(), call.arguments()) != (original.name(), original.arguments()) {
            self.changed_calls.add(call.clone());
        }
        output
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
