use std::fmt;
use std::sync::Arc;

use graph_runtime::prelude::*;
use serde_json::{Value, json};

use super::chat::identify;
use super::view::seen_by;
use super::{Chat, Exit, Hook, NextModel, Team};
use crate::model::with_schema;
use crate::schema::parse;
use crate::{Message, Model, Request, Settings};

const NAME: &str = "supervisor";
const FINISH: &str = "FINISH";

/// The deps of a [`Supervisor`]: the model that decides, and the team that it directs.
#[derive(Clone)]
#[must_use]
pub struct Supervision {
    model: Model,
    team: Team,
    prompt: String,
    settings: Settings,
    hooks: Vec<Arc<dyn Hook>>,
}

impl Supervision {
    /// Puts `model` over `team`.
    ///
    /// # Errors
    ///
    /// If a member is named `supervisor` or `FINISH`.
    pub fn new(model: impl Into<Model>, team: Team) -> Result<Self> {
        if let Some(name) = [NAME, FINISH]
            .into_iter()
            .find(|name| team.find(name).is_ok())
        {
            return Err(format!("a supervised member cannot be named {name:?}").into());
        }
        let prompt = "You direct a team, to serve the user.".to_owned();
        Ok(Self {
            model: model.into(),
            team,
            prompt,
            settings: Settings::default(),
            hooks: Vec::new(),
        })
    }

    /// Sets the supervisor's instructions. The list of members follows them.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = prompt.into();
        self
    }

    /// Sets how its model samples.
    pub fn settings(mut self, settings: Settings) -> Self {
        self.settings = settings;
        self
    }

    /// Adds a hook around its own model calls. Each member has its own hooks.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    fn request(&self, chat: &Chat) -> Request {
        let members = self
            .team
            .members
            .iter()
            .map(|m| format!("\n- {}: {}", m.name, m.description));
        let prompt = format!(
            "{}\n\nThe team:{}\n\nSet `next` to who acts next, with their task as `message`, or to \
             {FINISH}, with the answer for the user as `message`.",
            self.prompt,
            members.collect::<String>(),
        );
        let request = Request::new(seen_by(NAME, &chat.messages));
        let request = request
            .with_prompt(prompt)
            .with_settings(self.settings.clone());
        with_schema(request, self.schema())
    }

    fn schema(&self) -> Value {
        let choices = [self.team.names(), vec![FINISH]].concat();
        json!({
            "type": "object",
            "properties": { "next": { "type": "string", "enum": choices }, "message": { "type": "string" } },
            "required": ["next", "message"],
        })
    }
}

impl fmt::Debug for Supervision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervision")
            .field("team", &self.team)
            .finish_non_exhaustive()
    }
}

graph! {
    /// A model chooses which member of a team works next, until it gives the answer itself.
    pub Supervisor<Chat, Supervision> {
        nodes { supervisor, worker }
        START -> supervisor;
        supervisor(next) -> match next {
            Some(member) => worker(member),
            None => END,
        };
        worker(exit) -> match exit {
            Exit::Handoff(member) => worker(member),
            Exit::Answered => supervisor,
        };
    }
}

#[derive(Deserialize)]
struct Decision {
    next: String,
    message: String,
}

async fn supervisor(
    chat: &Chat,
    ctx: &Context<Supervision>,
) -> Result<(Update![Chat: messages], Option<String>)> {
    let deps = ctx.deps();
    let read = |json: &Value| {
        let decision: Decision = parse(json)?;
        if decision.next != FINISH {
            deps.team.find(&decision.next)?;
        }
        Ok(decision)
    };
    let (hooks, model) = (&deps.hooks, &deps.model);
    let send = |request| NextModel { hooks, model }.run(ctx, request);
    let (Decision { next, message }, usage) =
        model.insist(ctx, deps.request(chat), send, read).await?;
    let next = (next != FINISH).then_some(next);
    let text = match &next {
        Some(member) => format!("@{member} {message}"),
        None => message,
    };
    let message = Message::assistant(text).with_name(NAME).with_usage(usage);
    Ok((
        Chat::update().messages(vec![identify(message, ctx, &chat.messages)]),
        next,
    ))
}

async fn worker(
    chat: &Chat,
    ctx: &Context<Supervision>,
    member: String,
) -> Result<(Update![Chat: messages], Exit)> {
    let (messages, exit) = ctx
        .deps()
        .team
        .find(&member)?
        .converse(ctx, &chat.messages)
        .await?;
    Ok((Chat::update().messages(messages), exit))
}
