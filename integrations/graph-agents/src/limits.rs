//! Limits on a turn, and the running count that enforces them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::effect_log::EffectLog;
use crate::lock;
use crate::message::mark::{Limit, Tally};

/// The most that one turn may spend, which is everything since the last user message. It includes
/// what tools, hooks and sub-agents spend, and what was spent before a pause.
///
/// A turn that needs more ends with a notice in place of an answer.
///
/// ```
/// use graph_agents::testing::ScriptedModel;
/// use graph_agents::{Agent, Limit, Limits, ReAct, ToolCall, json};
/// use graph_runtime::prelude::*;
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// let tireless = ScriptedModel::from_fn(|_| ToolCall::new("search", json!({})));
/// let agent = Agent::new("ada", tireless).limits(Limits::new().model_calls(3));
/// let (chat, _) = ReAct.with(agent).invoke("Find it.".into()).await?;
/// assert_eq!(chat.limit_reached(), Some(Limit::ModelCalls));
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Limits {
    model_calls: Option<u64>,
    tool_calls: Option<u64>,
    tokens: Option<u64>,
}

impl Limits {
    /// No limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows so many replies from models. An attempt that fails does not count.
    pub fn model_calls(mut self, most: u64) -> Self {
        self.model_calls = Some(most);
        self
    }

    /// Allows so many tool calls. A further call gets an error in place of running, and ends the turn.
    pub fn tool_calls(mut self, most: u64) -> Self {
        self.tool_calls = Some(most);
        self
    }

    /// Starts no model call once so many tokens have been read and written. The calls that are under
    /// way may pass the limit. If a provider gives no count, the tokens are estimated.
    pub fn tokens(mut self, most: u64) -> Self {
        self.tokens = Some(most);
        self
    }
}

/// One thing that was spent. This is a stored format.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Charge {
    /// A reply, of so many tokens.
    Model(u64),
    /// A tool call, by a key that is the same whenever that call runs again.
    Tool(String),
}

/// Holds one piece of a turn's work to the turn's limits.
pub(crate) struct Allowance {
    limits: Limits,
    /// What the turn had spent before this work.
    before: Tally,
    count: Mutex<Count>,
    pub log: EffectLog<Charge>,
}

#[derive(Default)]
struct Count {
    replies: u64,
    tokens: u64,
    /// The model calls that are under way. They count, so that parallel ones cannot pass the limit.
    awaited: u64,
    /// The place of each tool call among them all, from 0. Refused calls are here too.
    tool_calls: HashMap<String, u64>,
}

impl Count {
    fn add(&mut self, charge: Charge) {
        match charge {
            Charge::Model(tokens) => {
                self.replies += 1;
                self.tokens = self.tokens.saturating_add(tokens);
            }
            Charge::Tool(key) => {
                let place = self.tool_calls.len() as u64;
                self.tool_calls.entry(key).or_insert(place);
            }
        }
    }

    fn spent(&self) -> Tally {
        Tally {
            model_calls: self.replies,
            tool_calls: self.tool_calls.len() as u64,
            tokens: self.tokens,
        }
    }
}

impl Allowance {
    pub fn new(limits: Limits, before: Tally) -> Self {
        Self {
            limits,
            before,
            count: Mutex::default(),
            log: EffectLog::new(),
        }
    }

    /// Counts what the work had spent when it paused or failed.
    pub fn recall(&self, charges: &[Charge]) {
        let mut count = lock(&self.count);
        charges.iter().for_each(|charge| count.add(charge.clone()));
    }

    /// What the work has spent.
    pub fn spent(&self) -> Tally {
        lock(&self.count).spent()
    }

    /// Counts a tool call unless it has been counted, and tells whether it may run.
    pub fn admit_tool_call(&self, key: &str) -> bool {
        let mut count = lock(&self.count);
        if !count.tool_calls.contains_key(key) {
            self.charge(&mut count, Charge::Tool(key.to_owned()));
        }
        let place = count.tool_calls[key].saturating_add(self.before.tool_calls);
        self.limits.tool_calls.is_none_or(|most| place < most)
    }

    /// Makes room for a model call, or names the limit that leaves none.
    pub fn reserve(self: Arc<Self>) -> Result<Reservation, Limit> {
        let mut count = lock(&self.count);
        let (spent, limits) = (self.before + count.spent(), self.limits);
        let model_calls = spent.model_calls.saturating_add(count.awaited);
        // The model may still answer after the last tool call that is allowed.
        if (limits.tool_calls).is_some_and(|most| spent.tool_calls > most) {
            return Err(Limit::ToolCalls);
        }
        if limits.model_calls.is_some_and(|most| model_calls >= most) {
            return Err(Limit::ModelCalls);
        }
        if limits.tokens.is_some_and(|most| spent.tokens >= most) {
            return Err(Limit::Tokens);
        }
        count.awaited += 1;
        drop(count);
        Ok(Reservation(self))
    }

    fn charge(&self, count: &mut Count, charge: Charge) {
        count.add(charge.clone());
        self.log.add(charge);
    }
}

/// Room for one model call. If this is dropped, the call costs nothing.
pub(crate) struct Reservation(Arc<Allowance>);

impl Reservation {
    pub fn spend(self, tokens: u64) {
        (self.0).charge(&mut lock(&self.0.count), Charge::Model(tokens));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        lock(&self.0.count).awaited -= 1;
    }
}
