//! The records of work that has been done towards the next step.

use serde::{Deserialize, Serialize};

use super::{checkpoint::Checkpoint, log::Note, replay::damaged};
use crate::{
    Change, Path, RunError, Value,
    state::{change::Effect, fields::Fields},
    step::saved::{SavedOutput, is_default},
    store::{Key, Record},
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
    /// Makes the record for this write after `checkpoint`. A subgraph's state refers to the `outermost`
    /// state at that checkpoint, in place of repeating it.
    pub fn encode(&self, checkpoint: u64, outermost: Option<&Fields>) -> Result<Record, RunError> {
        let key = Key::new(checkpoint, self.number);
        match (&self.work, outermost) {
            (Work::Subgraph(subgraph), Some(outermost))
                if subgraph.checkpoint.snapshot.is_some() =>
            {
                let shortened = Self {
                    number: self.number,
                    address: self.address.clone(),
                    work: Work::Subgraph(Box::new(subgraph.shortened(outermost))),
                };
                super::encode(key, &shortened)
            }
            _ => super::encode(key, self),
        }
    }

    /// Replaces a decoded write's references to the `outermost` state with what they stand for.
    pub fn expand(&mut self, outermost: &Fields) -> Result<(), RunError> {
        let Work::Subgraph(subgraph) = &mut self.work else {
            return Ok(());
        };
        let input = subgraph
            .input
            .iter_mut()
            .flat_map(|input| &mut input.effects);
        (input.chain(&mut subgraph.checkpoint.effects))
            .try_for_each(|effect| outermost.expand(effect).map_err(damaged))
    }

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

impl Subgraph {
    fn shortened(&self, outermost: &Fields) -> Self {
        let shorten = |effects: &[Effect]| effects.iter().map(|it| outermost.shorten(it)).collect();
        let checkpoint = &self.checkpoint;
        Self {
            graph: self.graph.clone(),
            path: self.path.clone(),
            checkpoint: Checkpoint {
                effects: shorten(&checkpoint.effects),
                position: checkpoint.position.clone(),
                log: checkpoint.log.clone(),
                ..*checkpoint
            },
            for_parent: self.for_parent.clone(),
            input: self.input.as_ref().map(|input| Snapshot {
                version: input.version,
                effects: shorten(&input.effects),
            }),
            ..*self
        }
    }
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
