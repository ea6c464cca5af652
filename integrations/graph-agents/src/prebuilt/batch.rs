//! Runs the calls of one reply, and records each as it finishes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use graph_runtime::prelude::*;
use graph_runtime::{BoxError, TaskContext};

use super::finished::{FinishedCall, Origin};
use super::spending::causes;
use super::{Approval, Hook, NextTool};
use crate::effect_log::EffectLog;
use crate::live::{Live, LiveEvent};
use crate::meter::{admit_tool_call, measure};
use crate::tool::update::{Declared, Misfit};
use crate::tool::{AnyState, ToolSet};
use crate::{Limit, Message, ToolCall, ToolContext, ToolOutput};

const MAX_CALLS: usize = 128;

const CUT_OFF: &str = "the reply was cut off at the limit of tokens, so none of its calls was run; \
                       make them again in a shorter reply";

/// What a node lets its tools do with the graph's state.
#[derive(Clone, Copy, Default)]
pub(super) struct Access<'a> {
    pub state: Option<&'a AnyState>,
    pub writes: Option<Declared>,
}

pub(super) struct Batch<'a> {
    pub task: &'a TaskContext,
    pub tools: &'a ToolSet,
    pub hooks: &'a [Arc<dyn Hook>],
    pub approval: &'a Approval,
    pub access: Access<'a>,
    pub history: &'a [Message],
    pub reply: &'a Message,
    pub reply_id: &'a str,
}

impl Batch<'_> {
    /// Runs each of the calls that has no record yet, and records it. Each comes with its index in the reply.
    pub async fn run(&self, calls: &[(usize, &ToolCall)]) -> Result<Vec<FinishedCall>> {
        let (task, reply, reply_id) = (self.task, self.reply, self.reply_id);
        let mut cleared = Vec::from_iter(calls.iter().map(|&(at, call)| self.admit(at, call)));
        (self
            .approval
            .review(task, self.tools, reply_id, &mut cleared))
        .await?;

        let has_origin = &AtomicBool::new(false);
        let mut running = Vec::new();
        for (place, (&(index, call), cleared)) in calls.iter().zip(cleared).enumerate() {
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
                    let mut finished = match cleared {
                        Ok(cleared) => self.run_one(&key, call, &cleared).await?,
                        Err(reason) => FinishedCall::new(Message::tool_error(call, reason)),
                    };
                    if let Some(live) = Live::of(task) {
                        finished.result.id = Some((live.new_id)());
                        task.emit(LiveEvent::ToolEnded(finished.result.clone()))
                            .await;
                    }
                    finished.reply_id = Some(reply_id.to_owned());
                    if !has_origin.swap(true, Ordering::Relaxed) {
                        finished.origin = Some(Origin::new(reply, reply_id, self.history).into());
                    }
                    Ok(finished)
                };
                task.once(&key, run).await
            });
        }
        join_all(running).await.into_iter().collect()
    }

    /// Gives the call at `index` as hooks are to see it, or the reason why it must not run.
    fn admit(&self, index: usize, call: &ToolCall) -> Result<ToolCall, String> {
        if self.reply.is_truncated() {
            return Err(CUT_OFF.to_owned());
        }
        if index >= MAX_CALLS {
            return Err(format!("one reply may make at most {MAX_CALLS} calls"));
        }
        if !admit_tool_call(self.task, self.reply_id, index) {
            let limit = Limit::ToolCalls;
            return Err(format!(
                "this call did not run, as the turn reached its {limit}"
            ));
        }
        Ok(with_distinct_id(call, &self.reply.calls()[..index]))
    }

    /// Runs `cleared` through the hooks, for the result of the model's `call`.
    async fn run_one(
        &self,
        key: &str,
        call: &ToolCall,
        cleared: &ToolCall,
    ) -> Result<FinishedCall> {
        let (task, changed_calls) = (self.task, EffectLog::new());
        if Live::of(task).is_some() {
            task.emit(LiveEvent::ToolStarted(cleared.clone())).await;
        }
        let next = NextTool {
            hooks: self.hooks,
            tools: self.tools,
            approval: self.approval,
            state: self.access.state,
            original: call,
            cleared,
            changed_calls: &changed_calls,
        };
        let run = async {
            match next.run(&ToolContext::new(task, cleared)).await {
                Ok(output) => self.finish(call, output),
                Err(error) if is_run_failure(&error) => Err(error),
                Err(error) => Ok(FinishedCall::new(Message::tool_error(call, error))),
            }
        };
        let changes_key = (!self.hooks.is_empty()).then(|| format!("changes of {key}"));
        let run = changed_calls.keep_during(task, changes_key, run);
        let (call_keys, usage_key) = (format!("{}.", cleared.id()), format!("usage of {key}"));
        let ((mut finished, changed), usage) =
            measure(task, &call_keys, Some(usage_key), run).await?;
        finished.result = noting_changes(finished.result, &changed).with_usage(usage);
        Ok(finished)
    }

    fn finish(&self, call: &ToolCall, output: ToolOutput) -> Result<FinishedCall> {
        let mut finished = FinishedCall::new(output.to_message(call));
        finished.handoff = output.next_agent().map(str::to_owned);
        if let Some((declared, update)) = output.update {
            declared.check_within(self.access.writes, call.name())?;
            finished.update = Some(update).filter(|update| !update.is_empty());
        }
        Ok(finished)
    }
}

/// A reply that a program wrote may repeat an id. The calls must not share keys, so later ones are numbered.
fn with_distinct_id(call: &ToolCall, earlier: &[ToolCall]) -> ToolCall {
    match earlier.iter().filter(|it| it.id() == call.id()).count() {
        0 => call.clone(),
        repeats => call.clone().with_id(format!("{}~{repeats}", call.id())),
    }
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
    use ErrorKind::{MissingContext, Node, NodeTimeout, StepLimit};
    let kind = error.downcast_ref::<RunError>().map(RunError::kind);
    // A graph that the tool runs reports a mistake in the program as the cause of its node's failure.
    let is_mistake = causes(error).any(|cause| {
        let kind = cause.downcast_ref::<RunError>().map(RunError::kind);
        kind == Some(MissingContext) || cause.is::<Misfit>()
    });
    is_mistake || kind.is_some_and(|kind| !matches!(kind, Node | NodeTimeout | StepLimit))
}
