use std::fmt;
use std::sync::Arc;

use graph_runtime::prelude::*;
use graph_runtime::{Path, TaskContext};
use serde_json::{Value, json};

use super::finished::abandoned_messages;
use super::handoff::refusals;
use super::prompt::Prompt;
use super::speaker::Speaker;
use super::summary::Summaries;
use super::{Chat, Exit, Hook, NextModel, Team};
use crate::message::narration::SUPERVISOR;
use crate::model::{sole_answer, with_schema};
use crate::schema::parse;
use crate::{Budget, Message, Model, Request, Settings};

const FINISH: &str = "FINISH";

/// The deps of a [`Supervisor`]: the model that decides, and the team that it directs.
#[derive(Clone)]
#[must_use]
pub struct Supervision {
    model: Model,
    team: Team,
    prompt: Prompt,
    summaries: Option<Summaries>,
    settings: Settings,
    hooks: Vec<Arc<dyn Hook>>,
}

impl Supervision {
    /// Puts `model` in charge of `team`.
    ///
    /// # Errors
    ///
    /// If a member is named `supervisor` or `FINISH`.
    pub fn new(model: impl Into<Model>, team: Team) -> Result<Self> {
        if let Some(name) = [SUPERVISOR, FINISH]
            .into_iter()
            .find(|name| team.find(name).is_ok())
        {
            return Err(format!("a supervised member cannot be named {name:?}").into());
        }
        let prompt = Prompt::Fixed("You direct a team, to serve the user.".to_owned());
        Ok(Self {
            model: model.into(),
            team,
            prompt,
            summaries: None,
            settings: Settings::default(),
            hooks: Vec::new(),
        })
    }

    /// Sets the supervisor's instructions. The list of members follows them.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = Prompt::Fixed(prompt.into());
        self
    }

    /// Sets instructions that are written for each request, as [an agent's](crate::Agent::prompt_with) can be.
    pub fn prompt_with(
        mut self,
        write: impl Fn(&TaskContext) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        self.prompt = Prompt::Written(Arc::new(write));
        self
    }

    /// Summarises what its own model sees, as [an agent](crate::Agent::summarize) does.
    pub fn summarize(mut self, budget: Budget, model: impl Into<Model>) -> Self {
        let model = model.into();
        self.summaries = Some(Summaries { budget, model });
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

    /// The name under which this supervisor speaks. If another supervisor was in the conversation first,
    /// a nested one adds the name that it runs under, so that neither takes the other's words for its own.
    fn name(&self, path: &Path, history: &[Message]) -> String {
        let spoken = history.iter().filter(|it| it.name() == Some(SUPERVISOR));
        let first_task = spoken.filter_map(|it| it.text().strip_prefix('@')).next();
        let (Some(task), Some(innermost)) = (first_task, path.segments().last()) else {
            return SUPERVISOR.to_owned();
        };
        let is_for = |name: &str| {
            task.strip_prefix(name)
                .is_some_and(|it| it.starts_with(' '))
        };
        let mut keys = path.segments().iter().filter_map(|segment| segment.key());
        if self.team.names().into_iter().any(is_for) && !keys.clone().any(is_for) {
            return SUPERVISOR.to_owned();
        }
        format!(
            "{}_{SUPERVISOR}",
            keys.next_back().unwrap_or(innermost.node())
        )
    }

    /// Gives the supervisor's next message, and the member whom it gives a task.
    async fn decide(
        &self,
        ctx: &TaskContext,
        view: Vec<Message>,
    ) -> Result<(Message, Option<String>)> {
        let read = |reply: &Message| {
            sole_answer(reply, |json| {
                let decision: Decision = parse(json)?;
                if decision.next != FINISH {
                    self.team.find(&decision.next)?;
                }
                Ok(decision)
            })
        };
        let model = NextModel {
            hooks: &self.hooks,
            model: &self.model,
            streams: true,
        };
        let (request, send) = (self.request(ctx, view)?, |it| model.run(ctx, it));
        let (Decision { next, message }, usage) =
            self.model.ask_until_valid(ctx, request, send, read).await?;
        let next = (next != FINISH).then_some(next);
        let text = match &next {
            Some(member) => format!("@{member} {message}"),
            None => message,
        };
        Ok((Message::assistant(text).with_usage(usage), next))
    }

    fn request(&self, ctx: &TaskContext, view: Vec<Message>) -> Result<Request> {
        let members = self
            .team
            .members
            .iter()
            .map(|m| format!("\n- {}: {}", m.name, m.description));
        let prompt = format!(
            "{}\n\nThe team:{}\n\nSet `next` to who acts next, with their task as `message`, or to \
             {FINISH}, with the answer for the user as `message`.",
            self.prompt.text(ctx)?,
            members.collect::<String>(),
        );
        let request = Request::new(view)
            .with_prompt(prompt)
            .with_settings(self.settings.clone());
        Ok(with_schema(request, self.schema()))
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
    let mut added = abandoned_messages(ctx, &chat.messages);
    let history = [&chat.messages[..], &added].concat();
    let speaker = Speaker {
        name: &deps.name(ctx.path(), &history),
        hooks: &deps.hooks,
        limits: deps.team.limits,
        summaries: deps.summaries.as_ref(),
        log_key: Some(format!("usage of {SUPERVISOR}")),
    };
    let decide = |view| deps.decide(ctx, view);
    let (message, next) = speaker.speak(ctx, &history, decide).await?;
    added.push(message);
    Ok((Chat::update().messages(added), next))
}

async fn worker(
    chat: &Chat,
    ctx: &Context<Supervision>,
    name: String,
) -> Result<(Update![Chat: messages], Exit)> {
    let team = &ctx.deps().team;
    let (messages, exit) = match team.find(&name) {
        Ok(member) => team.run(member, ctx, &chat.messages).await?,
        // The first release committed a tool's handoff to nobody, and its threads may still wait here.
        Err(reason) => match refusals(&chat.messages, &name, &reason) {
            refusals if refusals.is_empty() => return Err(reason.into()),
            refusals => (refusals, Exit::Answered),
        },
    };
    Ok((Chat::update().messages(messages), exit))
}
