//! The body of a request for a run.

use std::time::Duration;

use serde::{Deserialize, de::Error};
use serde_json::Value;
use uuid::Uuid;

use super::{caller::Caller, checkpoint::Checkpoint};
use crate::{
    catalog::{Job, Metadata, RunEntry, RunStatus, ThreadName, Timestamp},
    event_log::{EventFilter, Mode},
    json::Fields,
    plan::{Breakpoints, Config, Order, Plan, Start, Strategy},
    problem::{Problem, Result},
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RunRequest {
    assistant_id: Option<String>,
    input: Option<Fields>,
    command: Option<Command>,
    checkpoint: Checkpoint,
    checkpoint_id: Checkpoint,
    /// The run is refused unless this is the thread's newest checkpoint. LangGraph does not have this.
    if_checkpoint: Checkpoint,
    /// The same for the thread's version, which also changes within a step.
    if_version: Option<String>,
    interrupt_before: Breakpoints,
    interrupt_after: Breakpoints,
    config: Config,
    context: Fields,
    metadata: Metadata,
    stream_mode: Option<OneOrMany<Mode>>,
    stream_subgraphs: bool,
    multitask_strategy: Option<Strategy>,
    strict_resume: Option<bool>,
    after_seconds: f64,
    if_not_exists: Option<IfNotExists>,
    on_completion: Option<OnCompletion>,
    on_disconnect: Option<OnDisconnect>,
    // Every stream can be resumed, and every step is stored before the next begins.
    stream_resumable: bool,
    checkpoint_during: Option<bool>,
    durability: Option<Durability>,
}

#[derive(Default, Deserialize)]
struct Command {
    resume: Option<Value>,
    update: Option<Fields>,
    goto: Option<OneOrMany<Value>>,
}

struct OneOrMany<T>(Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let items = match Value::deserialize(input)? {
            items @ Value::Array(_) => items,
            item => vec![item].into(),
        };
        Vec::deserialize(items).map(Self).map_err(Error::custom)
    }
}

macro_rules! choices {
    ($($name:ident { $($variant:ident),* })*) => {$(
        #[derive(PartialEq, Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum $name { $($variant),* }
    )*};
}

choices! {
    IfNotExists { Create, Reject }
    OnCompletion { Delete, Keep }
    OnDisconnect { Cancel, Continue }
    Durability { Sync, Async, Exit }
}

fn node_name(target: Value) -> Result<String> {
    match target {
        Value::String(node) => Ok(node),
        _ => Err(Problem::unsupported(
            "a `Send` in `command.goto`; a compiled graph makes its own fan-outs",
        )),
    }
}

impl RunRequest {
    pub fn cancels_on_disconnect(&self) -> bool {
        self.on_disconnect == Some(OnDisconnect::Cancel)
    }

    pub fn has_stream_mode(&self) -> bool {
        self.stream_mode.is_some()
    }

    /// Returns the job, and whether it may create its thread. With no thread, it gets one of its own.
    pub async fn into_job(
        self,
        caller: &Caller,
        thread: Option<ThreadName>,
    ) -> Result<(Job, bool)> {
        let dialect = caller.dialect;
        let without_effect = [
            (
                self.checkpoint_during == Some(false),
                "`checkpoint_during` = false",
            ),
            (
                self.durability.is_some_and(|it| it != Durability::Sync),
                "any `durability` but `sync`",
            ),
            (
                self.on_completion == Some(OnCompletion::Delete) && thread.is_some(),
                "`on_completion` = `delete` for a thread of your own",
            ),
            (
                self.input.is_some() && self.command.is_some(),
                "`input` together with `command`",
            ),
        ];
        (without_effect.iter().filter(|(applies, _)| *applies))
            .try_for_each(|(_, what)| dialect.ignore(what))?;
        let delay = Duration::try_from_secs_f64(self.after_seconds).map_err(|_| {
            Problem::invalid("`after_seconds` must be a number of seconds from now")
        })?;
        let id = self
            .assistant_id
            .ok_or_else(|| Problem::invalid("`assistant_id` is missing"))?;
        let assistant = caller.assistant(&caller.owner(), &id).await?;

        let configured = Value::from(self.config.configurable.clone().unwrap_or_default());
        let mut configured = Checkpoint::try_from(configured).map_err(Problem::invalid)?;
        // A graph that calls this one as its node sends a namespace of its own.
        configured.namespace.clear();
        let input = self.input.filter(|_| self.command.is_none());
        let Command {
            resume,
            update,
            goto,
        } = self.command.unwrap_or_default();
        let order = Order {
            resume,
            is_strict: self.strict_resume.unwrap_or(dialect.resumes_strictly()),
            update,
            goto: goto
                .into_iter()
                .flat_map(|goto| goto.0)
                .map(node_name)
                .collect::<Result<_>>()?,
            checkpoint: Checkpoint::among([self.checkpoint, self.checkpoint_id])?.or(configured.id),
            if_checkpoint: self.if_checkpoint.id,
            if_version: self.if_version,
            if_due: false,
        };

        let mut plan = Plan::new(input.map_or(Start::Resume(Default::default()), Start::Input));
        (plan.pause_before, plan.pause_after) = (self.interrupt_before, self.interrupt_after);
        plan.configure(
            assistant.current.config.clone(),
            assistant.current.context.clone(),
        );
        plan.configure(self.config, self.context);
        plan.settings
            .metadata
            .extend(self.metadata.clone().into_map());

        let (now, has_thread) = (Timestamp::now(), thread.is_some());
        let run = RunEntry {
            id: Uuid::now_v7(),
            thread: caller.key(thread.unwrap_or_else(ThreadName::random)),
            assistant: assistant.created_id(),
            graph: assistant.current.graph,
            strategy: self
                .multitask_strategy
                .unwrap_or(dialect.default_strategy()),
            status: RunStatus::Pending,
            failure: None,
            metadata: self.metadata,
            created_at: now,
            updated_at: now,
        };
        let job = Job {
            order: Some(order),
            view: EventFilter {
                modes: self.stream_mode.map_or(vec![Mode::Values], |modes| modes.0),
                subgraphs: self.stream_subgraphs,
            },
            temporary: !has_thread && self.on_completion != Some(OnCompletion::Keep),
            due: (!delay.is_zero()).then(|| now.plus(delay)),
            ..Job::new(run, caller.identity.clone(), plan)
        };
        Ok((
            job,
            !has_thread || self.if_not_exists == Some(IfNotExists::Create),
        ))
    }
}
