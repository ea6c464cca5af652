use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::join_all;
use graph_runtime::prelude::*;
use graph_runtime::{BoxError, TaskContext};

use super::chat::identify;
use super::view::exchanges;
use super::{HasMessages, Hook, NextTool};
use crate::tool::ToolSet;
use crate::{IntoTool, Message, Role, ToolCall, ToolContext, ToolOutput};

const MAX_CALLS: usize = 128;

/// A node that runs, in parallel, the unanswered calls of the model's last message.
///
/// Each call gets exactly one result, which is stored as soon as it is known. Bad arguments, unknown
/// tools and errors become results too. The node returns the agent that a tool handed over to.
#[derive(Clone, Default)]
#[must_use]
pub struct Tools {
    pub(super) tools: ToolSet,
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    /// An agent's own tools answer only that agent.
    pub(super) owner: Option<String>,
}

/// What is recorded of a finished call.
#[derive(Serialize, Deserialize)]
struct Finished {
    result: Message,
    handoff: Option<String>,
}

impl Tools {
    /// These tools.
    pub fn new(tools: impl IntoIterator<Item = impl IntoTool>) -> Self {
        let mut node = Self::default();
        tools.into_iter().for_each(|tool| node.tools.add(tool));
        node
    }

    /// Adds a hook around each call.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// The node's work, for use in a node of your own: the results, and the agent that takes over.
    ///
    /// # Errors
    ///
    /// If a tool's name is repeated or one that providers refuse, or the run itself is in trouble, as
    /// when a tool asks a person outside a thread.
    pub async fn answer(
        &self,
        ctx: &TaskContext,
        messages: &[Message],
    ) -> Result<(Vec<Message>, Option<String>)> {
        self.tools.check_names()?;
        let is_ours = |name| {
            matches!((self.owner.as_deref(), name), (None, _) | (_, None))
                || self.owner.as_deref() == name
        };
        let last = (exchanges(messages).into_iter())
            .rfind(|last| last.message.role() == Role::Assistant && is_ours(last.message.name()));
        let calls = last.into_iter().flat_map(|last| last.results);
        let calls = calls.filter_map(|(call, result)| result.is_none().then_some(call));
        let calls: Vec<_> = calls.enumerate().collect();
        let mut running = Vec::new();
        for &(index, call) in &calls {
            running.push(self.finish(ctx, index, call));
        }

        let (mut results, mut next) = (Vec::new(), None);
        for ((_, call), finished) in calls.into_iter().zip(join_all(running).await) {
            let Finished {
                mut result,
                handoff,
            } = finished?;
            match (&next, handoff) {
                (Some(first), Some(second)) if *first != second => {
                    result = Message::tool_error(call, format!("already transferred to {first}"));
                }
                (None, handoff) => next = handoff,
                _ => {}
            }
            results.push(identify(result, ctx, messages));
        }
        Ok((results, next))
    }

    async fn finish(&self, task: &TaskContext, index: usize, call: &ToolCall) -> Result<Finished> {
        let run = async {
            let next = NextTool {
                hooks: &self.hooks,
                tools: &self.tools,
            };
            let output: Result<ToolOutput> = match index {
                ..MAX_CALLS => next.run(&ToolContext::new(task, call)).await,
                _ => Err(format!("one reply may make at most {MAX_CALLS} calls").into()),
            };
            let (result, handoff) = match output {
                Ok(output) => (
                    Message::tool_result(call, output.text()),
                    output.next_agent().map(str::to_owned),
                ),
                Err(error) if is_the_runs(&error) => return Err(error),
                Err(error) => (Message::tool_error(call, error), None),
            };
            Ok(Finished { result, handoff })
        };
        task.once(&format!("tool {index} {}", call.id()), run).await
    }
}

/// Whether the run itself is in trouble, which no model can mend.
fn is_the_runs(error: &BoxError) -> bool {
    use ErrorKind::{Node, NodeTimeout, StepLimit};
    let kind = error.downcast_ref::<RunError>().map(RunError::kind);
    kind.is_some_and(|kind| !matches!(kind, Node | NodeTimeout | StepLimit))
}

#[async_trait]
impl<S: HasMessages, D: Send + Sync> Node<S, D, (S::Added, Option<String>)> for Tools {
    async fn run(&self, state: &S, ctx: &Context<D>, (): ()) -> Result<(S::Added, Option<String>)> {
        let (results, next) = self.answer(ctx, state.messages()).await?;
        Ok((S::add_messages(results), next))
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tools.fmt(f)
    }
}
