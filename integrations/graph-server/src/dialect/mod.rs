//! All the ways in which the two wire formats differ. The rest of the server asks these methods, and never
//! which dialect it speaks.

mod access;
mod chunk;
mod inbound;
pub(crate) mod outbound;
mod shape;
mod wire;
mod writes;

use std::fmt::Display;

use serde_json::Value;
use uuid::{Uuid, uuid};

use crate::{
    plan::{START, Strategy},
    problem::{Problem, Result},
};
pub(crate) use access::Access;
pub(crate) use chunk::Chunk;
pub(crate) use wire::Wire;

/// LangGraph derives the id of a graph's own assistant from this and the graph's name.
const GRAPHS: Uuid = uuid!("6ba7b821-9dad-11d1-80b4-00c04fd430c8");
/// A checkpoint's number follows this, so that its id is a UUID and sorts as text.
const CHECKPOINT_PREFIX: &str = "00000000-0000-8000-8000-";

/// The parts of LangGraph's requests that would change what happens, and that the server lacks.
const LACKING: &[&str] = &["extract", "supersteps", "ttl", "webhook"];

/// The wire format of a server. See [`ServerBuilder::dialect`](crate::ServerBuilder::dialect).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// States as serde writes them, checkpoints by their numbers, and a refusal for all that is unknown.
    #[default]
    Native,
    /// LangGraph's messages, ids and defaults, which its chat clients need. It ignores what LangGraph ignores.
    LangGraph,
}

impl Dialect {
    fn either<T>(self, native: T, langgraph: T) -> T {
        match self {
            Self::Native => native,
            Self::LangGraph => langgraph,
        }
    }

    /// Lets a part of a request pass that LangGraph ignores, or that cannot change a result.
    pub(crate) fn ignore(self, what: impl Display) -> Result<()> {
        match self {
            Self::Native => Err(Problem::unsupported(what)),
            Self::LangGraph => Ok(()),
        }
    }

    /// Judges a field or a parameter that its route does not read.
    pub(crate) fn ignore_unknown(self, path: &str) -> Result<()> {
        let strictest = if LACKING.contains(&path) {
            Self::Native
        } else {
            self
        };
        strictest.ignore(format_args!("`{path}`"))
    }

    pub(crate) fn default_strategy(self) -> Strategy {
        self.either(Strategy::Reject, Strategy::Enqueue)
    }

    /// Whether an answer with no open question is refused, unless the request says otherwise.
    pub(crate) fn resumes_strictly(self) -> bool {
        self.either(true, false)
    }

    /// Whether deleting a busy thread cancels its runs. Otherwise it is refused.
    pub(crate) fn cancels_to_delete(self) -> bool {
        self.either(false, true)
    }

    /// Whether every message has an id from its first word on, and streams carry whole conversations:
    /// calls, results and withdrawals, and not only tokens.
    pub(crate) fn is_live(self) -> bool {
        self.either(false, true)
    }

    /// Whether a list of assistants begins with the newest, unless the request says otherwise.
    pub(crate) fn lists_newest_first(self) -> bool {
        self.either(false, true)
    }

    /// Whether a run's stream has an `end` event.
    pub(crate) fn announces_end(self) -> bool {
        self.either(true, false)
    }

    /// The event that ends a streamed reply in the mode `messages`. LangGraph calls a message complete only
    /// if it was not streamed, so its clients would show this one twice.
    pub(crate) fn end_of_reply(self) -> &'static str {
        self.either("messages/complete", "messages/partial")
    }

    /// The checkpoint before a thread's first input, if clients are shown one. It is not stored.
    pub(crate) fn start(self) -> Option<u64> {
        self.either(None, Some(START))
    }

    /// The `source` of a checkpoint at which an input has been applied.
    pub(crate) fn source_of_input(self) -> &'static str {
        self.either("input", "loop")
    }

    pub(crate) fn checkpoint_id(self, number: u64) -> String {
        self.either(
            number.to_string(),
            format!("{CHECKPOINT_PREFIX}{number:012x}"),
        )
    }

    /// The id of an assistant that a client has created, or else of the one that each graph has.
    pub(crate) fn assistant_id(self, graph: &str, created: Option<Uuid>) -> String {
        let id = created.or_else(|| self.either(None, Some(graph_uuid(graph))));
        id.map_or_else(|| graph.into(), |id| id.to_string())
    }

    /// Cuts a streamed reply down to the fields that this dialect has.
    pub(crate) fn streamed(self, mut message: Value) -> Value {
        if let (Self::Native, Some(fields)) = (self, message.as_object_mut()) {
            fields.retain(|key, _| matches!(key.as_str(), "type" | "id" | "content"));
        }
        message
    }

    /// The id of a task of the graph at `namespace`. `name` is that of its node, with its item if it has one.
    pub(crate) fn task_id(
        self,
        native: String,
        namespace: &[String],
        name: &str,
        step: u64,
    ) -> String {
        match self {
            Self::Native => native,
            Self::LangGraph => {
                let place = format!("{namespace:?} {name} {step}");
                Uuid::new_v5(&Uuid::NAMESPACE_OID, place.as_bytes()).to_string()
            }
        }
    }

    /// What a task adds to the namespace of the graphs that it runs.
    pub(crate) fn segment(self, name: &str, node: &str, task_id: &str) -> String {
        self.either(name.into(), format!("{node}:{task_id}"))
    }

    /// Adds to an object the fields that only LangGraph's has.
    pub(crate) fn extend(self, mut object: Value, more: impl FnOnce() -> Value) -> Value {
        if self == Self::LangGraph
            && let (Some(fields), Value::Object(more)) = (object.as_object_mut(), more())
        {
            fields.extend(more);
        }
        object
    }
}

/// Reads a checkpoint's id, as either dialect writes it.
pub(crate) fn checkpoint_number(id: &str) -> Option<u64> {
    match id.strip_prefix(CHECKPOINT_PREFIX) {
        Some(number) => u64::from_str_radix(number, 16).ok(),
        None => id.parse().ok(),
    }
}

pub(crate) fn graph_uuid(graph: &str) -> Uuid {
    Uuid::new_v5(&GRAPHS, graph.as_bytes())
}

pub(crate) fn new_message_id() -> String {
    Uuid::now_v7().to_string()
}
