use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;

use super::batch::{Access, Batch};
use super::finished::{FinishedCall, abandoned_messages};
use super::handoff::too_late;
use super::ids::{with_own_id, with_stable_id};
use super::spending::{account, limited};
use super::view::exchanges;
use super::{Approval, HasMessages, Hook};
use crate::tool::ToolSet;
use crate::tool::update::StoredUpdate;
use crate::{IntoTool, Limits, Message, Role, ToolCall};

/// A node that runs, in parallel, the unanswered calls of the model's last message.
///
/// Each call gets exactly one result, which is stored as soon as it is known. Bad arguments, unknown
/// tools and errors become results too, and so do the calls of a reply that was
/// [cut off](Message::is_truncated), which never run. The node returns the agent that a tool handed over to.
#[derive(Clone)]
#[must_use]
pub struct Tools {
    pub(super) tools: ToolSet,
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    /// The agent whose tools these are. They answer no other agent's calls.
    pub(super) owner: Option<String>,
    pub(super) approval: Approval,
    pub(super) limits: Limits,
}

impl Default for Tools {
    fn default() -> Self {
        Self {
            tools: ToolSet::default(),
            hooks: Vec::new(),
            owner: None,
            approval: Approval::NONE,
            limits: Limits::new(),
        }
    }
}

/// What came of one reply's calls.
#[derive(Default)]
pub(super) struct Answers {
    pub results: Vec<Message>,
    /// The agent that takes over.
    pub next: Option<String>,
    pub updates: Vec<StoredUpdate>,
}

impl Answers {
    /// Takes a call's handoff and update, unless an earlier call's rule them out, and gives its result.
    fn accept(&mut self, call: &ToolCall, finished: FinishedCall) -> Message {
        match (&self.next, &finished.handoff) {
            (Some(first), Some(second)) if first != second => {
                return too_late(call, first).with_usage(finished.result.usage());
            }
            (None, handoff) => self.next.clone_from(handoff),
            _ => {}
        }
        let clash = |update: &StoredUpdate| self.updates.iter().find_map(|it| update.clash(it));
        if let Some(field) = finished.update.as_ref().and_then(clash) {
            let reason = format!("an earlier call of the same reply changed `{field}`");
            return finished.without_update(&reason);
        }
        self.updates.extend(finished.update);
        finished.result
    }
}

impl Tools {
    /// A node with these tools.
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

    /// Makes these calls wait for a person, as well as any that already do.
    pub fn approval(mut self, approval: Approval) -> Self {
        self.approval.add(approval);
        self
    }

    /// Does the node's work, for use in a node of your own. It gives the results, and the agent that
    /// takes over. Its tools can neither read nor update the state. For that, call [`Node::run`].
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
        let answers = self.answer_with(ctx, messages, Access::default()).await?;
        Ok((answers.results, answers.next))
    }

    pub(super) fn check_names(&self) -> Result<()> {
        self.tools.check_names()?;
        self.approval.check_names(&self.tools)
    }

    pub(super) async fn answer_with(
        &self,
        ctx: &TaskContext,
        messages: &[Message],
        access: Access<'_>,
    ) -> Result<Answers> {
        self.check_names()?;
        let mut answers = Answers::default();
        let exchanges = exchanges(messages);
        let Some(last) = exchanges.iter().rfind(|last| self.answers(last.message)) else {
            return Ok(answers);
        };
        let (reply, mut calls) = (last.message, Vec::from_iter(last.unanswered_with_index()));

        // The calls may be those of a stopped turn, and some of them may have finished there.
        if (exchanges.last()).is_some_and(|newest| newest.message.role() == Role::User) {
            let mut abandoned = abandoned_messages(ctx, messages);
            calls.retain(|(_, call)| {
                let at = abandoned
                    .iter()
                    .position(|it| it.call_id() == Some(call.id()));
                answers.results.extend(at.map(|at| abandoned.remove(at)));
                at.is_none()
            });
        }

        let reply_id = match reply.id() {
            Some(id) => id.to_owned(),
            None => (with_stable_id(reply.clone(), ctx, messages).id).unwrap_or_default(),
        };
        let batch = Batch {
            task: ctx,
            tools: &self.tools,
            hooks: &self.hooks,
            approval: &self.approval,
            access,
            history: messages,
            reply,
            reply_id: &reply_id,
        };
        let (run, log_key) = (Box::pin(batch.run(&calls)), format!("calls of {reply_id}"));
        let (finished, spent) = limited(ctx, self.limits, messages, Some(log_key), run).await?;
        let restored = answers.results.len();
        for (&(_, call), finished) in calls.iter().zip(finished) {
            let result = answers.accept(call, finished);
            answers.results.push(with_own_id(result, ctx, messages));
        }
        account(&mut answers.results[restored..], spent);
        Ok(answers)
    }

    /// Whether `message` is a reply whose calls are for this node.
    fn answers(&self, message: &Message) -> bool {
        let is_ours = match (&self.owner, message.name()) {
            (Some(owner), Some(name)) => owner == name,
            _ => true,
        };
        message.role() == Role::Assistant && is_ours && !message.restored
    }
}

#[async_trait]
impl<S: HasMessages, D: Send + Sync> Node<S, D, (S::Added, Option<String>)> for Tools {
    async fn run(&self, state: &S, ctx: &Context<D>, (): ()) -> Result<(S::Added, Option<String>)> {
        let access = Access {
            state: Some(state),
            writes: None,
        };
        let answers = self.answer_with(ctx, state.messages(), access).await?;
        Ok((S::add_messages(answers.results), answers.next))
    }
}

impl fmt::Debug for Tools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tools.fmt(f)
    }
}
