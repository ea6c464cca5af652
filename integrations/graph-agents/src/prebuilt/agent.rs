use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::finished::abandoned_messages;
use super::prompt::Prompt;
use super::speaker::Speaker;
use super::summary::Summaries;
use super::{Approval, HasMessages, Hook, NextModel, Tools};
use crate::message::narration::is_question;
use crate::model::{Format, sole_answer};
use crate::{Budget, IntoTool, Limits, Message, Model, Request, Role, Settings, trim};

/// A named model with a prompt, settings and tools.
///
/// As a node it adds one reply to the conversation, and returns a [`Turn`]. Its
/// [`tool_node`](Self::tool_node) runs the calls. [`ReAct`](super::ReAct) runs the two in a loop.
#[derive(Clone, Debug)]
#[must_use]
pub struct Agent {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) tools: Tools,
    model: Model,
    prompt: Option<Prompt>,
    settings: Settings,
    budget: Option<Budget>,
    summaries: Option<Summaries>,
    format: Option<Format>,
}

/// What an [`Agent`] did with its turn. It will gain no variant, so that graphs can match it in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Turn {
    /// It called tools, which should run next.
    Tools,
    /// It answered, or the turn [reached a limit](Message::limit_reached).
    Answer,
}

impl Agent {
    /// An agent whose replies bear `name`.
    pub fn new(name: impl Into<String>, model: impl Into<Model>) -> Self {
        let name = name.into();
        Self {
            tools: Tools {
                owner: Some(name.clone()),
                ..Tools::default()
            },
            name,
            description: String::new(),
            model: model.into(),
            prompt: None,
            settings: Settings::default(),
            budget: None,
            summaries: None,
            format: None,
        }
    }

    /// Sets its instructions, which are sent with each request and never stored.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = Some(Prompt::Fixed(prompt.into()));
        self
    }

    /// Sets instructions that are written for each request, as from the run's
    /// [context](TaskContext::context). An error fails the node.
    pub fn prompt_with(
        mut self,
        write: impl Fn(&TaskContext) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        self.prompt = Some(Prompt::Written(Arc::new(write)));
        self
    }

    /// Sets the description from which a supervisor learns what the agent is good for.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Sets how its model samples.
    ///
    /// [`require_tool`](Settings::require_tool) holds until the agent has called a tool, so that it can
    /// then answer. If the agent has a [handoff tool](crate::Tool::handoff), it can end its turn by a
    /// call, so the setting holds until it calls some tool a second time.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = settings;
        self
    }

    /// Gives it a tool.
    pub fn tool(mut self, tool: impl IntoTool) -> Self {
        self.tools.tools.add(tool);
        self
    }

    /// Adds a hook around its model calls and tool calls.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.tools = self.tools.hook(hook);
        self
    }

    /// [Trims](trim) what its model sees. The state keeps every message.
    pub fn budget(mut self, budget: Budget) -> Self {
        self.budget = Some(budget);
        self
    }

    /// Has `model` summarise the older messages whenever those that the agent sees pass `budget`. The
    /// newest half of the budget stays as it is. The summary is stored with the agent's reply, and the
    /// state keeps every message.
    pub fn summarize(mut self, budget: Budget, model: impl Into<Model>) -> Self {
        let model = model.into();
        self.summaries = Some(Summaries { budget, model });
        self
    }

    /// Makes these calls wait for a person, as well as any that already do.
    pub fn approval(mut self, approval: Approval) -> Self {
        self.tools.approval.add(approval);
        self
    }

    /// Stops it once the turn has spent this much. For a whole team, use [`Team::limits`](crate::Team::limits).
    pub fn limits(mut self, limits: Limits) -> Self {
        self.tools.limits = limits;
        self
    }

    /// Makes its answer the JSON of a `T`, which [`Chat::answer_as`](crate::Chat::answer_as) reads. It
    /// calls tools as before. An invalid answer is corrected as in [`Model::extract`], and is never stored.
    pub fn returning<T: DeserializeOwned + JsonSchema>(mut self) -> Self {
        self.format = Some(Format::of::<T>());
        self
    }

    /// The node that runs its calls.
    pub fn tool_node(&self) -> &Tools {
        &self.tools
    }

    /// Does the node's work, for use in a node of your own. It gives the agent's next message in this
    /// conversation.
    ///
    /// After a stopped turn, the reply also holds the results of the tools that had finished. Store it
    /// whole, so that agents see those results in later turns too.
    ///
    /// # Errors
    ///
    /// If the model or a hook fails, or a tool's name is repeated or one that providers refuse.
    pub async fn reply(&self, ctx: &TaskContext, messages: &[Message]) -> Result<Message> {
        let mut restored = abandoned_messages(ctx, messages);
        // A node may call this many times, so there is no key under which to log its usage.
        let mut reply = self.reply_after(ctx, messages, &restored, None).await?;
        for message in &mut restored {
            reply.usage += std::mem::take(&mut message.usage);
        }
        reply.preceded_by = restored;
        Ok(reply)
    }

    async fn reply_after(
        &self,
        ctx: &TaskContext,
        messages: &[Message],
        restored: &[Message],
        log_key: Option<String>,
    ) -> Result<Message> {
        self.tools.check_names()?;
        let history = match restored {
            [] => Cow::Borrowed(messages),
            _ => Cow::Owned([messages, restored].concat()),
        };
        let speaker = Speaker {
            name: &self.name,
            hooks: &self.tools.hooks,
            limits: self.tools.limits,
            summaries: self.summaries.as_ref(),
            log_key,
        };
        let ask = |view| async { Ok((self.ask(ctx, view).await?, ())) };
        Ok(speaker.speak(ctx, &history, ask).await?.0)
    }

    async fn ask(&self, ctx: &TaskContext, view: Vec<Message>) -> Result<Message> {
        let request = self.request(ctx, view)?;
        let next = NextModel {
            hooks: &self.tools.hooks,
            model: &self.model,
            streams: true,
        };
        let Some(format) = &self.format else {
            return next.run(ctx, request).await;
        };
        let request = format.ask_at_end(request);
        let uncorrected = request.messages.len();
        let send = |mut request: Request| {
            if request.messages.len() > uncorrected {
                format.enforce(&mut request);
            }
            next.run(ctx, request)
        };
        let read = |reply: &Message| match reply.calls() {
            [] => Ok((reply.clone()).with_text(sole_answer(reply, |json| format.text_of(json))?)),
            _ => Ok(reply.clone()),
        };
        let (reply, usage) = self.model.ask_until_valid(ctx, request, send, read).await?;
        Ok(reply.with_usage(usage))
    }

    fn request(&self, ctx: &TaskContext, view: Vec<Message>) -> Result<Request> {
        let mut request = Request::new(view);
        if let Some(prompt) = &self.prompt {
            request = request.with_prompt(prompt.text(ctx)?);
        }
        request.tools = self.tools.tools.specs();
        request.settings = self.settings.clone();
        request.settings.require_tool &= !self.has_used_tools(&request.messages);
        if let Some(budget) = &self.budget {
            request.messages = trim(&request.messages, budget);
        }
        Ok(request)
    }

    /// Whether the agent has called enough tools, since the last question or its own last answer, that
    /// requiring another would keep it from ending its turn.
    fn has_used_tools(&self, view: &[Message]) -> bool {
        let is_answer = |it: &Message| it.role() == Role::Assistant && it.calls().is_empty();
        let turn = (view.iter().rev()).take_while(|&it| !is_question(it) && !is_answer(it));
        let mut replies = turn.filter(|message| !message.calls().is_empty());
        if self.tools.tools.handoff_targets().next().is_none() {
            return replies.next().is_some();
        }
        let mut called = HashSet::new();
        replies.any(|reply| {
            let names: HashSet<_> = reply.calls().iter().map(|call| call.name()).collect();
            names.into_iter().any(|name| !called.insert(name))
        })
    }
}

#[async_trait]
impl<S: HasMessages, D: Send + Sync> Node<S, D, (S::Added, Turn)> for Agent {
    async fn run(&self, state: &S, ctx: &Context<D>, (): ()) -> Result<(S::Added, Turn)> {
        let mut added = abandoned_messages(ctx, state.messages());
        // With a single model call, nothing can pause or fail between its reply and the node's end.
        let is_single =
            self.tools.hooks.is_empty() && self.summaries.is_none() && self.format.is_none();
        let log_key = (!is_single).then(|| format!("usage of agent {}", self.name));
        let reply = self
            .reply_after(ctx, state.messages(), &added, log_key)
            .await?;
        let turn = if reply.calls().is_empty() {
            Turn::Answer
        } else {
            Turn::Tools
        };
        added.push(reply);
        Ok((S::add_messages(added), turn))
    }
}
