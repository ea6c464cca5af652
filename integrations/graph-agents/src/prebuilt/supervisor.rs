use std::fmt;
use std::sync::Arc;

use graph_runtime::Path;
use graph_runtime::prelude::*;
use serde_json::{Value, json};

use super::finished::abandoned_messages;
use super::handoff::refusals;
use super::ids::with_stable_id;
use super::view::seen_by;
use super::{Chat, Exit, Hook, NextModel, Team};
use crate::message::narration::SUPERVISOR;
use crate::meter::{measure, uncounted};
use crate::model::with_schema;
use crate::schema::parse;
use crate::{Message, Model, Request, Settings};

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

    fn request(&self, name: &str, history: &[Message]) -> Request {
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
        let request = Request::new(seen_by(name, history));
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
    let mut added = abandoned_messages(ctx, &chat.messages);
    let history = [&chat.messages[..], &added].concat();
    let name = deps.name(ctx.path(), &history);
    let (hooks, model) = (&deps.hooks, &deps.model);
    let send = |request| NextModel { hooks, model }.run(ctx, request);
    let decide = model.ask_until_valid(ctx, deps.request(&name, &history), send, read);
    let log_key = format!("usage of {SUPERVISOR}");
    let ((Decision { next, message }, usage), measured) =
        measure(ctx, "", Some(log_key), decide).await?;

    let next = (next != FINISH).then_some(next);
    let text = match &next {
        Some(member) => format!("@{member} {message}"),
        None => message,
    };
    let message = Message::assistant(text)
        .with_name(name)
        .with_usage(usage + uncounted(measured, usage));
    added.push(with_stable_id(message, ctx, &history));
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
