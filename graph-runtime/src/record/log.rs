//! What a checkpoint keeps for the thread's transcript. No run depends on it.
//!
//! Every checkpoint stores a log, so these types save space with short serde names and tuples.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Change, Op, Path, Value,
    state::change::Effect,
    step::saved::{SavedNode, SavedRoute, Setback},
    topology::address::Address,
    value::Repr,
};

/// Who wrote what in one step, edit or input, and which edges were followed after it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Log {
    /// Each task that wrote something, by name, with its writes. The name is empty if the task was
    /// the only one in its step.
    #[serde(rename = "w", skip_serializing_if = "Vec::is_empty")]
    writes: Vec<(String, Vec<LoggedChange>)>,
    #[serde(rename = "r", skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<SavedRoute>,
    /// What happened within the tasks. Only the outermost graph's log has these.
    #[serde(rename = "n", skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<(Address, Note)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub edited: Option<Edited>,
}

/// The node or subgraph that an edit applied to. A plain edit of the state has none.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Edited {
    AsNode(String),
    Subgraph(Path),
}

/// Something that happened within a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Note {
    /// One step of a subgraph. The note's address is that of a task with an empty name in that
    /// step.
    Step(Box<SubgraphStep>),
    Setback(Setback),
    /// A question and its answer. The question is `None` if it comes from format 1, which did not
    /// keep a question once it was answered.
    Question(Option<Value>, Answer),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SubgraphStep {
    pub graph: String,
    #[serde(deserialize_with = "super::step_number")]
    pub step: u64,
    pub last: Vec<SavedNode>,
    pub next: Vec<SavedNode>,
    pub log: Log,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Missing,
    Forgotten,
    Given(Value),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct LoggedChange(Vec<String>, Op, Content);

/// A written value. It is usually in the checkpoint's effects already, and is not stored again.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Content {
    #[serde(rename = "v")]
    Value(Value),
    /// The value of the effect at this position.
    #[serde(rename = "e")]
    Effect(usize),
    /// The position of an effect, and the start and end of a part of its list or text.
    #[serde(rename = "p")]
    Part(usize, usize, usize),
}

impl Log {
    /// A log that is any larger is not kept, so that it can never make a record too long.
    pub const MAX_SIZE: usize = 64 << 20;

    pub fn add_writes(&mut self, task: String, changes: Vec<Change>) {
        let logged = |Change { field, op, value }| LoggedChange(field, op, Content::Value(value));
        if !changes.is_empty() {
            self.writes
                .push((task, changes.into_iter().map(logged).collect()));
        }
    }

    /// Takes out the writes of each task. The log must have been [unpacked](Self::unpack).
    pub fn take_writes(&mut self) -> impl Iterator<Item = (String, Vec<Change>)> {
        let change = |LoggedChange(field, op, content)| match content {
            Content::Value(value) => Some(Change { field, op, value }),
            Content::Effect(_) | Content::Part(..) => None,
        };
        (self.writes.drain(..))
            .map(move |(task, logged)| (task, logged.into_iter().filter_map(change).collect()))
    }

    /// Replaces each written value that `effects` already hold with a reference to that effect.
    /// Any other value loses the content of its files, which a transcript does not show.
    pub fn pack(&mut self, effects: &[Effect]) {
        let mut places = BTreeMap::new();
        self.for_each_change(&mut |LoggedChange(field, _, content)| {
            let Content::Value(value) = content else {
                return;
            };
            let mut same_field = effects
                .iter()
                .enumerate()
                .filter(|(_, effect)| effect.field == *field);
            let found = same_field.find_map(|(index, effect)| match (&effect.value.0, &value.0) {
                (whole, part) if whole == part => Some(Content::Effect(index)),
                (Repr::Text(whole), Repr::Text(part)) => {
                    let start = whole.strip_suffix(&**part)?.len();
                    Some(Content::Part(index, start, whole.len()))
                }
                (Repr::List(whole), Repr::List(part)) => {
                    let places = places.entry(index).or_insert_with(|| first_places(whole));
                    let start = *places.get(part.first()?)?;
                    let is_there = whole[start..].starts_with(part);
                    is_there.then_some(Content::Part(index, start, start + part.len()))
                }
                _ => None,
            });
            if let Some(found) = found {
                *content = found;
            } else {
                value.drop_blobs();
            }
        });
        self.notes
            .iter_mut()
            .for_each(|(_, note)| note.drop_blobs());
    }

    /// Undoes [`pack`](Self::pack).
    pub fn unpack(&mut self, effects: &[Effect]) {
        let value = |content: &Content| match *content {
            Content::Value(_) => None,
            Content::Effect(index) => Some(effects.get(index)?.value.clone()),
            Content::Part(index, start, end) => match &effects.get(index)?.value.0 {
                Repr::Text(text) => text.get(start..end).map(Value::text),
                Repr::List(items) => Some(Value(Repr::List(items.get(start..end)?.to_vec()))),
                _ => None,
            },
        };
        self.for_each_change(&mut |LoggedChange(_, _, content)| {
            if let Some(value) = value(content) {
                *content = Content::Value(value);
            }
        });
    }

    fn for_each_change(&mut self, visit: &mut dyn FnMut(&mut LoggedChange)) {
        self.writes
            .iter_mut()
            .flat_map(|(_, changes)| changes)
            .for_each(&mut *visit);
        for (_, note) in &mut self.notes {
            if let Note::Step(step) = note {
                step.log.for_each_change(visit);
            }
        }
    }

    /// Roughly its size in bytes.
    pub fn size(&self) -> usize {
        let changes = self.writes.iter().flat_map(|(_, changes)| changes);
        let changes = changes.map(|LoggedChange(_, _, content)| match content {
            Content::Value(value) => 24 + value.size(),
            Content::Effect(_) | Content::Part(..) => 24,
        });
        let routes = self
            .routes
            .iter()
            .map(|SavedRoute(_, _, label)| 16 + label.len());
        let notes = self.notes.iter().map(|(_, note)| 32 + note.size());
        changes.chain(routes).chain(notes).sum()
    }
}

impl Note {
    /// Takes the content of files out of all but a step's log.
    fn drop_blobs(&mut self) {
        match self {
            Self::Step(step) => (step.last.iter_mut().chain(&mut step.next))
                .filter_map(|task| task.value.as_mut())
                .for_each(Value::drop_blobs),
            Self::Question(question, answer) => {
                question.iter_mut().for_each(Value::drop_blobs);
                if let Answer::Given(answer) = answer {
                    answer.drop_blobs();
                }
            }
            Self::Setback(_) => {}
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Step(step) => {
                let tasks = step.last.iter().chain(&step.next);
                let tasks = tasks.map(|task| 16 + task.value.as_ref().map_or(0, Value::size));
                32 + step.log.size() + tasks.sum::<usize>()
            }
            Self::Setback(setback) => setback.error.len(),
            Self::Question(question, Answer::Given(answer)) => {
                question.as_ref().map_or(0, Value::size) + answer.size()
            }
            Self::Question(question, _) => question.as_ref().map_or(0, Value::size),
        }
    }
}

fn first_places(items: &[Value]) -> BTreeMap<&Value, usize> {
    items
        .iter()
        .enumerate()
        .rev()
        .map(|(place, item)| (item, place))
        .collect()
}
