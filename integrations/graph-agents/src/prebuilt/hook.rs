use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use graph_runtime::{Result, TaskContext};

use super::Approval;
use crate::effect_log::EffectLog;
use crate::event::Unstreamed;
use crate::tool::{AnyState, ToolSet};
use crate::{Message, Model, Request, ToolCall, ToolContext, ToolOutput};

/// Code around an agent's model calls and tool calls. It may change what goes in or comes out,
/// answer by itself, or ask a person. The hook that was added first is outermost.
///
/// ```
/// use graph_agents::{Hook, NextTool, ToolContext, ToolOutput, async_trait};
/// use graph_runtime::Result;
///
/// struct Confirm;
///
/// #[async_trait]
/// impl Hook for Confirm {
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
    /// Whether the reply's tokens go to the run's stream.
    pub(super) streams: bool,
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
            None if self.streams => Ok(self.model.chat(ctx, request).await?),
            None => Ok(self.model.chat(&Unstreamed(ctx), request).await?),
        }
    }
}

/// The rest of a tool call: the remaining hooks, and then the tool.
#[derive(Clone, Copy)]
pub struct NextTool<'a> {
    pub(super) hooks: &'a [Arc<dyn Hook>],
    pub(super) tools: &'a ToolSet,
    pub(super) approval: &'a Approval,
    pub(super) state: Option<&'a AnyState>,
    /// The call as the model made it.
    pub(super) original: &'a ToolCall,
    /// The call as a person approved it, or as it needed no approval.
    pub(super) cleared: &'a ToolCall,
    /// The calls that hooks have run in its place.
    pub(super) changed_calls: &'a EffectLog<ToolCall>,
}

impl NextTool<'_> {
    /// Goes on with the call in `ctx`. To change it, pass a new [`ToolContext`] whose call has the same id.
    /// The call's result then tells the model what really ran. A changed call that needs
    /// [approval](Approval) is asked about anew.
    ///
    /// # Errors
    ///
    /// If an inner hook or the tool fails, or if there is no such tool.
    pub async fn run(self, ctx: &ToolContext<'_>) -> Result<ToolOutput> {
        // A context that a hook has made has no state.
        let mut ctx = *ctx;
        ctx.state = ctx.state.or(self.state);
        if let Some((hook, hooks)) = self.hooks.split_first() {
            return hook.tool(&ctx, Self { hooks, ..self }).await;
        }
        let (task, call) = (ctx.task(), ctx.tool_call());
        if is_same(call, self.cleared) {
            return self.run_tool(&ctx).await;
        }
        let call = Box::pin(self.approval.review_changed(task, self.tools, call)).await?;
        let mut reviewed = ToolContext::new(task, &call);
        reviewed.state = ctx.state;
        self.run_tool(&reviewed).await
    }

    async fn run_tool(self, ctx: &ToolContext<'_>) -> Result<ToolOutput> {
        let call = ctx.tool_call();
        let output = self.tools.find(call.name())?.run(ctx).await;
        if !is_same(call, self.original) {
            self.changed_calls.add(call.clone());
        }
        output
    }
}

fn is_same(a: &ToolCall, b: &ToolCall) -> bool {
    (a.name(), a.arguments()) == (b.name(), b.arguments())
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
