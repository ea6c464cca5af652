//! The records of work that has been done towards the next step.

use serde::{Deserialize, Serialize};

use super::{checkpoint::Checkpoint, log::Note};
use crate::{
    Change, Path, RunError, Value,
    step::saved::{SavedOutput, is_default},
    store::Record,
    task::{
        keys::Site,
        recorder::{Ask, SavedEffect, Snapshot},
    },
    topology::address::Address,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PendingWrite {
    /// The entry of its key. Numbers follow the order in which the writes were first made.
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
    /// This becomes an `Effect` as it is read.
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
    /// The depth of the graph whose state it works on a copy of, or else its own depth.
    pub state_depth: usize,
    pub checkpoint: Checkpoint,
    /// Its writes for its parent: all of them in a snapshot, and otherwise this step's.
    #[serde(rename = "handed")]
    pub for_parent: Vec<Change>,
    /// Whether it outlasts a retry of its task.
    #[serde(default, skip_serializing_if = "is_default")]
    pub resumes: bool,
    /// A called subgraph's input is its first checkpoint. A snapshot that replaces that keeps it here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Snapshot>,
}

/// How a graph stands with the breakpoints before its next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Breakpoint {
    /// A person has been shown this step, so a resume goes past its breakpoints.
    Reached,
    Passed,
    /// An edit chose this step, and its breakpoints are still to come.
    Edited,
}

/// A question. One that asks something else at the same site is a new revision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub path: Path,
    pub node: String,
    pub item: Option<usize>,
    pub key: String,
    pub question: Value,
    pub answer_schema: Option<Value>,
    /// Format 1 did not store this.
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
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    #[default]
    Open,
    /// The state has been edited, so the node may ask something else when it runs again.
    Outdated,
    /// It takes no answer now. It is kept so that its id is never given to another question.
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
        }
    }

    pub fn id(&self, address: &Address) -> String {
        self.id.clone().unwrap_or_else(|| address.to_string())
    }

    pub fn awaits_answer(&self) -> bool {
        matches!(self.standing, Standing::Open | Standing::Outdated)
    }

    pub fn with_standing(&self, standing: Standing) -> Work {
        Work::Question(Box::new(Self {
            standing,
            ..self.clone()
        }))
    }
}
