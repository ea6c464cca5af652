use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use futures_util::future::join_all;
use graph_runtime::prelude::*;
use graph_runtime::{BoxError, TaskContext};

use super::finished::{FinishedCall, Origin, abandoned_messages};
use super::handoff::too_late;
use super::ids::with_stable_id;
use super::view::exchanges;
use super::{HasMessages, Hook, NextTool};
use crate::effect_log::EffectLog;
use crate::meter::measure;
use crate::tool::ToolSet;
use crate::{IntoTool, Message, Role, ToolCall, ToolContext};

const MAX_CALLS: usize = 128;

const CUT_OFF: &str = "the reply was cut off at the limit of tokens, so none of its calls was run; \
                       make them again in a shorter reply";

/// A node that runs, in parallel, the unanswered calls of the model's last message.
///
/// Each call gets exactly one result, which is stored as soon as it is known. Bad arguments, unknown
/// tools and errors become results too, and so do the calls of a reply that was
/// [cut off](Message::is_truncated), which never run. The node returns the agent that a tool handed over to.
#[derive(Clone, Default)]
#[must_use]
pub struct Tools {
    pub(super) tools: ToolSet,
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    /// The agent whose tools these are. They answer no other agent's calls.
    pub(super) owner: Option<String>,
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

    /// Does the node's work, for use in a node of your own. It gives the results, and the agent that
    /// takes over.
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
        let exchanges = exchanges(messages);
        let Some(last) = exchanges.iter().rfind(|last| self.answers(last.message)) else {
            return Ok((Vec::new(), None));
        };
        let (reply, mut calls) = (last.message, Vec::from_iter(last.unanswered_with_index()));

        // The calls may be those of a stopped turn, and some of them may have finished there.
        let mut results = Vec::new();
        if (exchanges.last()).is_some_and(|newest| newest.message.role() == Role::User) {
            let mut abandoned = abandoned_messages(ctx, messages);
            calls.retain(|(_, call)| {
                let at = abandoned
                    .iter()
                    .position(|it| it.call_id() == Some(call.id()));
                results.extend(at.map(|at| abandoned.remove(at)));
                at.is_none()
            });
        }

        let finished = self.run_all(ctx, reply, &calls, messages).await?;
        let mut next: Option<String> = None;
        for ((_, call), finished) in calls.into_iter().zip(finished) {
            let mut result = finished.result;
            match (&next, finished.handoff) {
                (Some(first), Some(second)) if *first != second => {
                    result = too_late(call, first).with_usage(result.usage());
                }
                (None, handoff) => next = handoff,
                _ => {}
            }
            results.push(with_stable_id(result, ctx, messages));
        }
        Ok((results, next))
    }

    /// Whether `message` is a reply whose calls are for this node.
    fn answers(&self, message: &Message) -> bool {
        let is_ours = match (&self.owner, message.name()) {
            (Some(owner), Some(name)) => owner == name,
            _ => true,
        };
        message.role() == Role::Assistant && is_ours && !message.restored
    }

    /// Runs each of the calls that has no record yet, and records it. Each comes with its index in `reply`.
    async fn run_all(
        &self,
        task: &TaskContext,
        reply: &Message,
        calls: &[(usize, &ToolCall)],
        history: &[Message],
    ) -> Result<Vec<FinishedCall>> {
        let reply_id = &match reply.id() {
            Some(id) => id.to_owned(),
            None => with_stable_id(reply.clone(), task, history)
                .id
                .unwrap_or_default(),
        };
        let has_origin = &AtomicBool::new(false);
        let mut running = Vec::new();
        for (place, &(index, call)) in calls.iter().enumerate() {
            running.push(async move {
                // The first release numbered a call by its place among those that had no result.
                if place != index && reply.calls()[place].id() != call.id() {
                    let missing = async { Err("there is no such record".into()) };
                    match task.once(&FinishedCall::key(place, call), missing).await {
                        Err(error) if !error.is::<RunError>() => {}
                        recorded => return recorded,
                    }
                }
                let key = FinishedCall::key(index, call);
                let run = async {
                    let (result, handoff) = match refusal(reply, index) {
                        Some(reason) => (Message::tool_error(call, reason), None),
                        None => {
                            let distinct = with_distinct_id(call, &reply.calls()[..index]);
                            self.run_one(task, &key, call, &distinct).await?
                        }
                    };
                    let is_first = !has_origin.swap(true, Ordering::Relaxed);
                    Ok(FinishedCall {
                        result,
                        handoff,
                        reply_id: Some(reply_id.clone()),
                        origin: is_first.then(|| Box::new(Origin::new(reply, reply_id, history))),
                    })
                };
                task.once(&key, run).await
            });
        }
        join_all(running).await.into_iter().collect()
    }

    /// Runs a call through the hooks, which see it as `distinct`. Gives its result, and the agent that it
    /// hands over to.
    async fn run_one(
        &self,
        task: &TaskContext,
        key: &str,
        call: &ToolCall,
        distinct: &ToolCall,
    ) -> Result<(Message, Option<String>)> {
        let changed_calls = EffectLog::new();
        let next = NextTool {
            hooks: &self.hooks,
            tools: &self.tools,
            original: call,
            changed_calls: &changed_calls,
        };
        let run = async {
            match next.run(&ToolContext::new(task, distinct)).await {
                Ok(output) => Ok((
                    output.to_message(call),
                    output.next_agent().map(str::to_owned),
                )),
                Err(error) if is_run_failure(&error) => Err(error),
                Err(error) => Ok((Message::tool_error(call, error), None)),
            }
        };
        let changes_key = (!self.hooks.is_empty()).then(|| format!("changes of {key}"));
        let run = changed_calls.keep_during(task, changes_key, run);
        let (call_keys, usage_key) = (format!("{}.", distinct.id()), format!("usage of {key}"));
        let (((result, handoff), changed), usage) =
            measure(task, &call_keys, Some(usage_key), run).await?;
        Ok((noting_changes(result, &changed).with_usage(usage), handoff))
    }
}

/// A reply that a program wrote may repeat an id. The calls must not share keys, so later ones are numbered.
fn with_distinct_id(call: &ToolCall, earlier: &[ToolCall]) -> ToolCall {
    match earlier.iter().filter(|it| it.id() == call.id()).count() {
        0 => call.clone(),
        repeats => call.clone().with_id(format!("{}~{repeats}", call.id())),
    }
}

/// The reason why the call at `index` of `reply` must not run, if there is one.
fn refusal(reply: &Message, index: usize) -> Option<String> {
    if reply.is_truncated() {
        return Some(CUT_OFF.to_owned());
    }
    (index >= MAX_CALLS).then(|| format!("one reply may make at most {MAX_CALLS} calls"))
}

/// Tells in a result what ran in place of the model's call. The call itself is left as it was, since a
/// provider may have signed it.
fn noting_changes(result: Message, changed_calls: &[ToolCall]) -> Message {
    let mut ran: Vec<_> = changed_calls.iter().map(ToolCall::to_string).collect();
    ran.dedup();
    if ran.is_empty() {
        return result;
    }
    let (text, ran) = (result.text(), ran.join(" and "));
    let text = format!("{text}\n\n[This call was changed before it ran. What ran was {ran}.]");
    result.with_text(text)
}

/// Whether the run itself is in trouble, which no model can mend.
fn is_run_failure(error: &BoxError) -> bool {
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
