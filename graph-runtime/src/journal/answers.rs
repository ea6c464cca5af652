//! Questions as a person sees them, and how an answer names one.

use std::{
    collections::{HashMap, HashSet},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{
    ErrorKind, Path, RunError, Value, record::pending::Asked, step::saved::is_default,
    topology::address::Address,
};

/// What a node asked with [`ask`](crate::TaskContext::ask).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// The id to pass to [`answer`](crate::Run::answer). It differs for each task and each pass of
    /// a loop, and a thread never gives the same id to another `value`.
    pub id: String,
    /// The subgraph of the node that asks.
    pub path: Path,
    /// The node that asks.
    pub node: String,
    /// Which of the node's tasks. See [`TaskId::item`](crate::TaskId::item).
    pub item: Option<usize>,
    /// The key that the node gave the question.
    pub key: String,
    /// What it asks.
    pub value: Value,
    /// A JSON Schema of the answer, as far as serde shows it: enough to offer an enum's variants.
    pub answer_schema: Option<Value>,
    /// The id of the question that the node asked in this place before, if that had another value.
    /// An answer to the earlier question does not count for this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaces: Option<String>,
    /// When it takes its default answer, if it was asked with [`ask_until`](crate::TaskContext::ask_until).
    #[serde(default, skip_serializing_if = "is_default")]
    pub due: Option<SystemTime>,
    /// Whether it stands for a [`sleep_until`](crate::TaskContext::sleep_until), and asks nobody. Any answer
    /// ends the sleep early.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_sleep: bool,
    /// The start of `key`, which an answer may leave out.
    #[serde(default, skip_serializing_if = "is_default")]
    prefix: Option<String>,
}

impl Question {
    pub(crate) fn new(address: &Address, asked: &Asked) -> Self {
        Self {
            id: asked.id(address),
            path: asked.path.clone(),
            node: asked.node.clone(),
            item: asked.item,
            key: asked.key.clone(),
            value: asked.question.clone(),
            answer_schema: asked.answer_schema.clone(),
            replaces: asked.replaces.clone(),
            due: asked.timer.map(|timer| timer.due()),
            is_sleep: asked.timer.is_some_and(|timer| timer.is_sleep),
            prefix: asked.prefix.clone(),
        }
    }

    fn short_key(&self) -> Option<&str> {
        self.key.strip_prefix(self.prefix.as_ref()?)
    }
}

/// An answer whose question has been found.
pub(crate) struct Addressed {
    /// The question's place in the list.
    pub question: usize,
    pub is_by_id: bool,
    pub answer: Value,
}

/// Finds the `open` question that each answer names: by its id, by its key, or by its key without
/// the prefix, in that order.
pub(crate) fn address(
    open: &[Question],
    answers: impl IntoIterator<Item = (String, Value)>,
) -> Result<Vec<Addressed>, RunError> {
    let index = |name: fn(&Question) -> Option<&str>| {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (place, question) in open.iter().enumerate() {
            places.entry(name(question)).or_default().push(place);
        }
        places
    };
    let ids = index(|question| Some(&question.id));
    let (keys, short_keys) = (
        index(|question| Some(&question.key)),
        index(Question::short_key),
    );
    let refuse = |message| Err(RunError::new(ErrorKind::WrongAnswer, message));

    let (mut addressed, mut answered) = (Vec::new(), HashSet::new());
    for (name, answer) in answers {
        let find = |names: &HashMap<_, Vec<usize>>| names.get(&Some(&*name)).cloned();
        let by_id = find(&ids);
        let is_by_id = by_id.is_some();
        let question = match by_id
            .or_else(|| find(&keys))
            .or_else(|| find(&short_keys))
            .as_deref()
        {
            Some(&[question]) => question,
            found => return refuse(not_one_question(&name, found.is_some(), open)),
        };
        if !answered.insert(question) {
            return refuse(format!("`{}` was given two answers", open[question].id));
        }
        addressed.push(Addressed {
            question,
            is_by_id,
            answer,
        });
    }
    Ok(addressed)
}

fn not_one_question(name: &str, names_several: bool, open: &[Question]) -> String {
    let problem = if names_several {
        "is the key of several questions, so answer by id"
    } else {
        "is not an open question"
    };
    match Vec::from_iter(open.iter().map(|question| &question.id)) {
        ids if ids.is_empty() => format!("`{name}` {problem}; the thread has none"),
        ids => format!("`{name}` {problem}; the open ones are {ids:?}"),
    }
}
