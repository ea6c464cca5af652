use async_trait::async_trait;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;

use super::chat::identify;
use super::view::seen_by;
use super::{HasMessages, Hook, NextModel, Tools};
use crate::model::number_calls;
use crate::{Budget, IntoTool, Message, Model, Request, Settings, trim};

/// A named model with a prompt, settings and tools.
///
/// As a node it adds one reply to the conversation, and returns a [`Turn`]. Its
/// [`tool_node`](Self::tool_node) runs the calls. [`ReAct`](super::ReAct) is the loop of the two.
#[derive(Clone, Debug)]
#[must_use]
pub struct Agent {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) tools: Tools,
    model: Model,
    prompt: Option<String>,
    settings: Settings,
    budget: Option<Budget>,
}

/// What an [`Agent`] did with its turn. It will gain no variant, so that graphs can match it in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Turn {
    /// It called tools, which should run next.
    Tools,
    /// It answered.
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
        }
    }

    /// Sets its instructions, which are sent with each request and never stored.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = Some(prompt.into());
        self
    }

    /// Sets what a supervisor is told that it is good for.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Sets how its model samples.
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

    /// The node that runs its calls.
    pub fn tool_node(&self) -> &Tools {
        &self.tools
    }

    /// The node's work, for use in a node of your own: its next message in this conversation.
    ///
    /// # Errors
    ///
    /// If the model or a hook fails, or a tool's name is repeated or one that providers refuse.
    pub async fn reply(&self, ctx: &TaskContext, messages: &[Message]) -> Result<Message> {
        self.tools.tools.check_names()?;
        let prompt = self.prompt.iter().map(Message::system);
        let mut request = Request::new(prompt.chain(seen_by(&self.name, messages)));
        if let Some(budget) = &self.budget {
            request.messages = trim(&request.messages, budget);
        }
        request.tools = self.tools.tools.specs();
        request.settings = self.settings.clone();

        let next = NextModel {
            hooks: &self.tools.hooks,
            model: &self.model,
        };
        let mut reply = next.run(ctx, request).await?.with_name(&self.name);
        // A hook may have added calls of its own.
        number_calls(&mut reply, messages);
        Ok(identify(reply, ctx, messages))
    }
}

#[async_trait]
impl<S: HasMessages, D: Send + Sync> Node<S, D, (S::Added, Turn)> for Agent {
    async fn run(&self, state: &S, ctx: &Context<D>, (): ()) -> Result<(S::Added, Turn)> {
        let reply = self.reply(ctx, state.messages()).await?;
        let turn = if reply.calls().is_empty() {
            Turn::Answer
        } else {
            Turn::Tools
        };
        Ok((S::add_messages(vec![reply]), turn))
    }
}
