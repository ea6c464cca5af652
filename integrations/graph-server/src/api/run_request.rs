//! The body of a request for a run.

use std::num::NonZeroU32;

use serde::{Deserialize, de::Error};
use serde_json::Value;

use super::{extract::Nothing, state::Checkpoint};
use crate::{
    catalog::{Metadata, ThreadName},
    event_log::{EventFilter, Mode},
    json::Fields,
    plan::{Breakpoints, Plan, Start},
    problem::{Problem, Result},
    runs::NewRun,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RunRequest {
    assistant_id: Option<String>,
    input: Option<Fields>,
    command: Option<Command>,
    checkpoint: Checkpoint,
    checkpoint_id: Checkpoint,
    interrupt_before: Option<Breakpoints>,
    interrupt_after: Option<Breakpoints>,
    config: Option<Config>,
    metadata: Metadata,
    stream_mode: Option<Modes>,
    stream_subgraphs: bool,
    if_not_exists: Option<IfNotExists>,
    on_completion: Option<OnCompletion>,
    on_disconnect: Option<OnDisconnect>,
    // The rest are accepted only where they ask for what the server always does.
    stream_resumable: bool,
    strict_resume: Option<bool>,
    checkpoint_during: Option<bool>,
    after_seconds: f64,
    #[serde(rename = "context")]
    _context: Option<Nothing>,
    #[serde(rename = "multitask_strategy")]
    _multitask_strategy: Option<MultitaskStrategy>,
    #[serde(rename = "durability")]
    _durability: Option<Durability>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Command {
    resume: Option<Value>,
    update: Option<Fields>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    recursion_limit: Option<NonZeroU32>,
    #[serde(rename = "configurable")]
    _configurable: Option<Nothing>,
}

/// One mode, or a list.
struct Modes(Vec<Mode>);

impl<'de> Deserialize<'de> for Modes {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let modes = match Value::deserialize(input)? {
            modes @ Value::Array(_) => modes,
            mode => vec![mode].into(),
        };
        Vec::deserialize(modes).map(Self).map_err(Error::custom)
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
    MultitaskStrategy { Reject }
    Durability { Sync }
}

impl RunRequest {
    pub fn cancels_on_disconnect(&self) -> bool {
        self.on_disconnect == Some(OnDisconnect::Cancel)
    }

    /// With no thread, the run gets one of its own.
    pub fn into_new_run(self, thread: Option<ThreadName>) -> Result<NewRun> {
        let deletes = self.on_completion == Some(OnCompletion::Delete);
        let refusals = [
            (self.strict_resume == Some(false), "`strict_resume` = false"),
            (
                self.checkpoint_during == Some(false),
                "`checkpoint_during` = false",
            ),
            (self.after_seconds != 0.0, "`after_seconds`"),
            (
                deletes && thread.is_some(),
                "`on_completion` = `delete` for a thread of your own",
            ),
            (
                self.input.is_some() && self.command.is_some(),
                "`input` together with `command`",
            ),
        ];
        if let Some((_, what)) = refusals.iter().find(|(applies, _)| *applies) {
            return Err(Problem::unsupported(what));
        }
        let Command { resume, update } = self.command.unwrap_or_default();
        Ok(NewRun {
            graph: self
                .assistant_id
                .ok_or_else(|| Problem::invalid("`assistant_id` is missing"))?,
            plan: Plan {
                start: self
                    .input
                    .map_or(Start::Resume(Default::default()), Start::Input),
                answer_key: None,
                pause_before: self.interrupt_before.unwrap_or_default(),
                pause_after: self.interrupt_after.unwrap_or_default(),
                step_limit: self.config.and_then(|config| config.recursion_limit),
            },
            resume,
            update,
            checkpoint: self.checkpoint.or(self.checkpoint_id)?,
            view: EventFilter {
                modes: self.stream_mode.map_or(vec![Mode::Values], |modes| modes.0),
                subgraphs: self.stream_subgraphs,
            },
            metadata: self.metadata,
            may_create: thread.is_none() || self.if_not_exists == Some(IfNotExists::Create),
            temporary: thread.is_none() && self.on_completion != Some(OnCompletion::Keep),
            thread: thread.unwrap_or_else(ThreadName::random),
        })
    }

    pub fn has_stream_mode(&self) -> bool {
        self.stream_mode.is_some()
    }
}
