//! The records of work that has been done towards the next step.

use serde::{Deserialize, Serialize};

use super::{checkpoint::Checkpoint, log::Note};
use crate::{
    Change, Path, RunError, Value,
    step::saved::{SavedOutput, is_default},
    store::Record,
    task::{
        keys::Site,
        recorder::{Ask, SavedEffect, Snapshot, Timer},
    },
    topology::address::Address,
    trace::RunSpan,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PendingWrite {
    /// The `entry` part of the record's key. Numbers follow the order in which the pending writes
    /// were first made.
    #[serde(skip)]
    pub number: u64,
    pub address: Address,
    pub work: Work,
}

impl PendingWrite {
    pub fn decode(record: &Record) -> Result<Self, RunError> {
        let mut write: Self = super::decode(record.key, &record.bytes)?;
        write.number = record.key.entry;
        write.work = match write.work {
            Work::Format1Effect(result) => Work::Effect(SavedEffect {
                result,
                keys: Vec::new(),
            }),
            work => work,
        };
        Ok(write)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Work {
    Subgraph(Box<Subgraph>),
    #[serde(rename = "hold")]
    Breakpoint(Breakpoint),
    /// Why the last run failed.
    Failure(String),
    #[serde(rename = "result")]
    Output(SavedOutput),
    Effect(SavedEffect),
    Question(Box<Asked>),
    /// This is only for the thread's transcript. The number orders the notes at one address.
    Note(usize, Note),
    /// The span of the last run, if that has written no checkpoint.
    Span(RunSpan),
    /// A `once` result in format 1. Decoding turns it into an `Effect`.
    #[serde(rename = "once")]
    Format1Effect(Value),
    /// An answer that was stored without its question.
    #[serde(rename = "answer")]
    Format1Answer(Value),
}

/// One checkpoint of a subgraph.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Subgraph {
    pub graph: String,
    pub path: Path,
    /// The nesting depth of the graph that owns the state: an ancestor's depth if the subgraph
    /// shares that ancestor's state, and otherwise its own.
    pub state_depth: usize,
    pub checkpoint: Checkpoint,
    /// The writes that the subgraph will hand to its parent. A snapshot holds all of them so far,
    /// and any other checkpoint only those of its own step.
    #[serde(rename = "handed")]
    pub for_parent: Vec<Change>,
    /// Whether the subgraph keeps its checkpoints when its task is retried.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resumes: bool,
    /// The input of a called subgraph. The first checkpoint normally holds the input, so this is
    /// set only in a snapshot that replaces that checkpoint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Snapshot>,
}

/// Whether a graph has reached or passed the breakpoints before its next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Breakpoint {
    /// A person has been shown this step, so a resume goes past its breakpoints.
    Reached,
    Passed,
    /// An edit chose this step, and its breakpoints are still to come.
    Edited,
}

/// A stored question. If the node asks a different value at the same site, that is a new revision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub path: Path,
    pub node: String,
    pub item: Option<usize>,
    pub key: String,
    pub question: Value,
    pub answer_schema: Option<Value>,
    /// Where in its task the question was asked. Format 1 did not store this.
    pub site: Option<Site>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub standing: Standing,
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: u32,
    /// Its id, if that is not simply its address.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// The id of the revision before it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaces: Option<String>,
    /// The start of `key`, which an answer may leave out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prefix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timer: Option<Timer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    #[default]
    Open,
    /// The state has been edited, so the node may ask something else when it runs again.
    Outdated,
    /// The question can no longer be answered. It is kept so that its id is never reused.
    Closed,
    Answered(Value),
}

impl Asked {
    /// The first revision of a question, which is open.
    pub fn new(address: &Address, ask: &Ask<'_>) -> Self {
        Self {
            path: ask.path.clone(),
            node: ask.id.node.name().to_owned(),
            item: ask.id.item,
            key: address.last().to_owned(),
            question: ask.question.clone(),
            answer_schema: None,
            site: Some(ask.site.clone()),
            standing: Standing::Open,
            revision: 0,
            id: None,
            replaces: None,
            prefix: ask.prefix.clone(),
            timer: ask.deadline.as_ref().map(|deadline| deadline.timer),
        }
    }

    pub fn id(&self, address: &Address) -> String {
        self.id.clone().unwrap_or_else(|| address.to_string())
    }

    pub fn awaits_answer(&self) -> bool {
        matches!(self.standing, Standing::Open | Standing::Outdated)
    }

    /// The timer that holds if `ask` asks this again: a deadline counts from when it was first set.
    pub fn timer_for(&self, ask: &Ask<'_>) -> Option<Timer> {
        let goes_on = ask.deadline.is_some()
            && self.awaits_answer()
            && self.question.is_same_as(ask.question);
        self.timer.filter(|_| goes_on)
    }

    pub fn with_standing(&self, standing: Standing) -> Work {
        Work::Question(Box::new(Self {
            standing,
            ..self.clone()
        }))
    }
}
