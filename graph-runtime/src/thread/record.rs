//! The stored format. Users' threads hold these, so a change here needs a new [`FORMAT`] and a
//! reader for the old one.

use serde::{
    Serialize,
    de::{self, DeserializeOwned},
};

use super::{Origin, address::Address};
use crate::{
    Change, ErrorKind, Path, RunError, Value, ValueError,
    serde_impls::{serde_enum, serde_struct},
    state::change::Effect,
    store::{Key, Record},
};

/// The first byte of each record. Then come a CRC-32 of the key and the rest, and then CBOR.
const FORMAT: u8 = 1;
const HEADER_LEN: usize = 5;

/// No thread counts its steps or records this far, so adding to a count that was read is safe.
const MAX_COUNT: u64 = 1 << 62;

pub(crate) fn check_step<E: de::Error>(step: u64) -> Result<(), E> {
    match step {
        ..=MAX_COUNT => Ok(()),
        step => Err(E::custom(format!("no run reaches step {step}"))),
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A graph between two steps. The outermost graph's are the thread's history.
#[derive(Clone, Debug)]
pub(crate) struct Checkpoint {
    pub step: u64,
    pub origin: Origin,
    /// If present, `effects` make the whole state, at this version. Otherwise they change the
    /// state of the checkpoint just before.
    pub snapshot: Option<u32>,
    pub effects: Vec<Effect>,
    pub position: Position,
}

serde_struct! {
    Checkpoint { step, origin, snapshot unless is_default, effects, position }
    where |read| check_step(read.step).map(|()| read)
}

/// The record at entry 0 of each checkpoint.
#[derive(Clone, Debug)]
pub(crate) struct Head {
    pub parent: Option<u64>,
    /// No earlier checkpoint is needed to rebuild the state.
    pub base: u64,
    /// Milliseconds since 1970.
    pub time: u64,
    /// Sets the next step's idempotency keys apart.
    pub nonce: u64,
    pub checkpoint: Checkpoint,
}

serde_struct! { Head { parent, base, time, nonce, checkpoint } }

#[derive(Clone, Debug, Default)]
pub(crate) struct Position {
    /// The nodes whose edges were just followed, or `START`, with what each returned.
    pub last: Vec<Named>,
    /// The frontier before those edges were, so that an edit can follow them again.
    pub before: StoredFrontier,
    pub after: StoredFrontier,
}

serde_struct! { Position { last, before unless is_default, after } }

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct StoredFrontier {
    pub next: Vec<Named>,
    pub deferred: Vec<Named>,
    pub joins: Vec<StoredJoin>,
    pub ended: bool,
    pub exits: Vec<Value>,
}

serde_struct! {
    StoredFrontier {
        next unless is_default,
        deferred unless is_default,
        joins unless is_default,
        ended unless is_default,
        exits unless is_default,
    }
}

/// A node, with its argument or its returned value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Named {
    pub node: String,
    pub value: Option<Value>,
    /// A `for` had no items for it.
    pub idle: bool,
}

serde_struct! { Named { node, value unless is_default, idle unless is_default } }

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredJoin {
    pub members: Vec<String>,
    pub arrived: Vec<String>,
}

serde_struct! { StoredJoin { members, arrived } }

/// Any other record: some work towards the next step.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub address: Address,
    pub work: Work,
}

serde_struct! { Entry { address, work } }

#[derive(Clone, Debug)]
pub(crate) enum Work {
    Subgraph(Box<Subgraph>),
    Hold(Hold),
    /// Why the last run failed.
    Failure(String),
    Result(TaskResult),
    Once(Value),
    Question(Asked),
    Answer(Value),
}

serde_enum! {
    Work {
        Subgraph(subgraph) = "subgraph",
        Hold(hold) = "hold",
        Failure(why) = "failure",
        Result(result) = "result",
        Once(value) = "once",
        Question(asked) = "question",
        Answer(value) = "answer",
    }
}

/// One checkpoint of a subgraph.
#[derive(Clone, Debug)]
pub(crate) struct Subgraph {
    pub graph: String,
    pub path: Path,
    /// The depth of the graph whose state it works on a copy of, or else its own.
    pub state_depth: usize,
    pub checkpoint: Checkpoint,
    /// Its writes for its parent: all of them in a snapshot, and else this step's.
    pub handed: Vec<Change>,
}

serde_struct! { Subgraph { graph, path, state_depth, checkpoint, handed } }

/// Why a graph stands still before its next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    /// A person has been shown this step, so a resume goes past its breakpoints.
    Reached,
    Passed,
    /// An edit chose this step, and its breakpoints are still to come.
    Edited,
}

serde_enum! { Hold { Reached = "reached", Passed = "passed", Edited = "edited" } }

#[derive(Clone, Debug)]
pub(crate) struct TaskResult {
    /// Of the state that `changes` are to.
    pub version: u32,
    pub changes: Vec<Change>,
    pub returned: Option<Value>,
}

serde_struct! { TaskResult { version, changes, returned } }

#[derive(Clone, Debug)]
pub(crate) struct Asked {
    pub path: Path,
    pub node: String,
    pub item: Option<usize>,
    pub key: String,
    pub question: Value,
    pub answer_schema: Option<Value>,
}

serde_struct! { Asked { path, node, item, key, question, answer_schema } }

fn checksum(key: Key, body: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&key.checkpoint.to_le_bytes());
    crc.update(&key.entry.to_le_bytes());
    crc.update(body);
    crc.finalize().to_le_bytes()
}

pub(crate) fn encode(key: Key, content: &impl Serialize) -> Result<Record, RunError> {
    let mut bytes =
        Value::to_cbor(vec![FORMAT; HEADER_LEN], content).map_err(RunError::unstorable)?;
    if bytes.len() > Record::MAX_LEN {
        let (len, most) = (bytes.len(), Record::MAX_LEN);
        let cause = format!("it makes a record of {len} bytes, and the limit is {most}");
        return Err(RunError::unstorable(ValueError::new(cause)));
    }
    let (header, body) = bytes.split_at_mut(HEADER_LEN);
    header[1..].copy_from_slice(&checksum(key, body));
    Ok(Record { key, bytes })
}

pub(crate) fn decode<T: DeserializeOwned>(record: &Record) -> Result<T, RunError> {
    decode_bytes(record.key, &record.bytes)
}

pub(crate) fn decode_bytes<T: DeserializeOwned>(key: Key, bytes: &[u8]) -> Result<T, RunError> {
    let damaged = |why: &dyn std::fmt::Display| corrupt(key.checkpoint, why);
    let Some(([format, crc @ ..], body)) = bytes.split_first_chunk::<HEADER_LEN>() else {
        return Err(damaged(&"a record is cut short"));
    };
    if *crc != checksum(key, body) {
        return Err(damaged(&"a record does not match its checksum"));
    }
    if *format != FORMAT {
        let message = format!("the thread is in format {format}, and this program reads {FORMAT}");
        return Err(RunError::new(ErrorKind::Incompatible, message));
    }
    if key.checkpoint.max(key.entry) > MAX_COUNT {
        return Err(damaged(&"a record's number is out of range"));
    }
    let content = Value::from_cbor(body).and_then(|value| value.parse());
    content.map_err(|error| damaged(&error))
}

pub(crate) fn corrupt(checkpoint: u64, why: &dyn std::fmt::Display) -> RunError {
    let message = format!("checkpoint {checkpoint} is damaged: {why}");
    RunError::new(ErrorKind::Corrupt, message)
}
