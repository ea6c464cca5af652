//! Puts tool calls behind a person. The question and the answer have the shapes of LangChain's
//! `HITLRequest` and `HITLResponse`.

mod decisions;
mod review;

use std::fmt;
use std::sync::Arc;

use graph_runtime::{Result, TaskContext};

pub use decisions::Decisions;
use review::{Item, Verdict, ask};

use crate::ToolCall;
use crate::tool::ToolSet;

type Predicate = dyn Fn(&ToolCall) -> bool + Send + Sync;

/// The calls that wait for a person, who approves, edits or rejects each with [`Decisions`].
///
/// The thread pauses with one question for all such calls of a reply, before any of its calls runs.
/// Edits need the feature `approval-edits`.
///
/// ```
/// use graph_agents::testing::{Scripted, ScriptedModel};
/// use graph_agents::{Agent, Approval, Chat, Decisions, ReAct, ToolCall, json, tool};
/// use graph_runtime::{prelude::*, store::MemoryStore};
///
/// /// Pays money back.
/// #[tool]
/// async fn refund(pounds: u32) -> String {
///     format!("Refunded {pounds}.")
/// }
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// let call = ToolCall::new("refund", json!({ "pounds": 90 }));
/// let model = ScriptedModel::new([Scripted::from(call), "Done.".into()]);
/// let agent = Agent::new("desk", model).tool(refund::tool()).approval(Approval::tools(["refund"]));
/// let thread = ReAct.with(agent).thread(&MemoryStore::new(), "t")?;
///
/// assert!(thread.invoke(Chat::say("It broke.")).await?.paused().is_some());
/// let outcome = thread.resume().answer(Approval::KEY, Decisions::new().approve()).await?;
/// assert_eq!(outcome.done().unwrap().0.messages[2].text(), "Refunded 90.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Approval {
    names: Vec<String>,
    predicates: Vec<Arc<Predicate>>,
}

impl Approval {
    /// The key of the question.
    pub const KEY: &str = "approval";

    pub(super) const NONE: Self = Self {
        names: Vec::new(),
        predicates: Vec::new(),
    };

    /// Every call of these tools. A name that is no tool's fails the run, since it may be misspelt.
    pub fn tools(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let mut approval = Self::NONE;
        approval.names.extend(names.into_iter().map(Into::into));
        approval
    }

    /// The calls for which `predicate` is true. It sees the arguments before they are checked.
    pub fn when(predicate: impl Fn(&ToolCall) -> bool + Send + Sync + 'static) -> Self {
        let mut approval = Self::NONE;
        approval.predicates.push(Arc::new(predicate));
        approval
    }

    pub(super) fn add(&mut self, other: Self) {
        self.names.extend(other.names);
        self.predicates.extend(other.predicates);
    }

    pub(super) fn check_names(&self, tools: &ToolSet) -> Result<()> {
        for name in &self.names {
            (tools.find(name)).map_err(|fault| format!("approval is misconfigured: {fault}"))?;
        }
        Ok(())
    }

    fn covers(&self, call: &ToolCall) -> bool {
        self.names.iter().any(|name| name == call.name())
            || self.predicates.iter().any(|matches| matches(call))
    }

    /// Asks about those of one reply's calls that are due to run and need approval. Each becomes the
    /// call that may run, or the reason why none may.
    pub(super) async fn review(
        &self,
        task: &TaskContext,
        tools: &ToolSet,
        reply_id: &str,
        calls: &mut [Verdict],
    ) -> Result<()> {
        if self.names.is_empty() && self.predicates.is_empty() {
            return Ok(());
        }
        let covered = calls.iter().flatten().filter(|call| self.covers(call));
        let mut ids: Vec<_> = covered.map(|call| call.id().to_owned()).collect();
        // A predicate may say otherwise after the pause, and must not then let a rejected call run.
        let first = async { Some(ids.clone()).filter(|ids| !ids.is_empty()).ok_or(()) };
        let key = format!("calls to approve of {reply_id}");
        let earlier = task.try_once(&key, first).await?;
        ids.extend(earlier.unwrap_or_default());

        let (mut places, mut items) = (Vec::new(), Vec::new());
        for (place, verdict) in calls.iter_mut().enumerate() {
            let call = verdict.as_ref().ok();
            let Some(call) = call.filter(|call| ids.iter().any(|id| id == call.id())) else {
                continue;
            };
            match Item::new(call, tools) {
                Ok(item) => {
                    places.push(place);
                    items.push(item);
                }
                Err(fault) => *verdict = Err(fault.to_string()),
            }
        }
        if !items.is_empty() {
            for (place, verdict) in places.into_iter().zip(ask(task, Self::KEY, items).await?) {
                calls[place] = verdict;
            }
        }
        Ok(())
    }

    /// Asks about a call that a hook made in place of one that was cleared, if it needs approval.
    pub(super) async fn review_changed(
        &self,
        task: &TaskContext,
        tools: &ToolSet,
        call: &ToolCall,
    ) -> Result<ToolCall> {
        if !self.covers(call) {
            return Ok(call.clone());
        }
        let key = format!("{}.{}", call.id(), Self::KEY);
        let verdict = ask(task, &key, vec![Item::new(call, tools)?]).await?.pop();
        Ok(verdict.ok_or("the call got no decision")??)
    }
}

impl fmt::Debug for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approval")
            .field("tools", &self.names)
            .finish_non_exhaustive()
    }
}
