//! The bytes that a scheduler carries. They are in the format of a thread's records, and reading
//! them needs no deps.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    ErrorKind, RunError, Stored, Topology, Update, Value,
    machine::{Codecs, Done, Ending},
    node::codec::DatumCodec,
    serde_impls::serde_struct,
    state::{
        change::{Effect, Fields},
        stored::StateCodec,
    },
    store::Key,
    thread::{
        record::{self, StoredFrontier, TaskResult},
        translate::Translator,
    },
};

/// What a [`Checkpoint`](super::Checkpoint) holds.
pub(super) struct Snapshot {
    pub step: u64,
    pub version: u32,
    pub fields: Vec<Effect>,
    pub frontier: StoredFrontier,
}

serde_struct! {
    Snapshot { step, version, fields, frontier }
    where |read| record::check_step(read.step).map(|()| read)
}

impl Snapshot {
    pub fn take_state<S: Stored>(&mut self, translator: &Translator<S>) -> Result<S, RunError> {
        let mut fields = Fields::default();
        let replayed = fields.replay(self.fields.drain(..));
        replayed.map_err(|cause| record::corrupt(self.step, &cause))?;
        translator.load_state(self.version, &fields)
    }
}

/// Any data, such as [`Question`](crate::Question)s and answers, as bytes that lose nothing and
/// carry a version and a checksum.
pub fn encode(data: &impl Serialize) -> Result<Vec<u8>, RunError> {
    record::encode(Key::MIN, data).map(|record| record.bytes)
}

/// Reads what [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, RunError> {
    record::decode_bytes(Key::MIN, bytes)
}

/// A run's input, for [`Driver::start`](super::Driver::start).
pub fn input<S: Stored>(update: &Update<S>) -> Result<Vec<u8>, RunError> {
    let codec = StateCodec::<S>::NEW;
    encode(&TaskResult {
        version: codec.version,
        changes: codec.changes(update).map_err(RunError::unstorable)?,
        returned: None,
    })
}

pub(super) fn read_input<S: Stored>(
    translator: &Translator<S>,
    bytes: &[u8],
) -> Result<Update<S>, RunError> {
    let input: TaskResult = decode(bytes)?;
    translator.load_update(input.version, &input.changes)
}

pub(super) fn read_result<S: Stored>(
    translator: &Translator<S>,
    node: usize,
    bytes: &[u8],
) -> Result<Done<S>, RunError> {
    translator.load_result(node, &decode(bytes)?)
}

/// The state in a checkpoint of `graph`.
pub fn state<S: Stored>(graph: Topology, checkpoint: &[u8]) -> Result<S, RunError> {
    decode::<Snapshot>(checkpoint)?.take_state(&state_only(graph)?)
}

/// What a run of `graph` gives, from its last checkpoint.
pub fn output<S, Output>(graph: Topology, checkpoint: &[u8]) -> Result<Output, RunError>
where
    S: Stored,
    Output: Ending<S, Exit: DeserializeOwned>,
{
    let mut snapshot: Snapshot = decode(checkpoint)?;
    let exit = snapshot.frontier.exits.pop().map_or(Value::of(&()), Ok);
    let exit = exit.and_then(|exit| exit.parse()).map_err(|cause| {
        let message = format!("the run's exit does not fit `{}`", graph.name());
        RunError::from_value(ErrorKind::Incompatible, message, cause)
    })?;
    Ok(Output::__assemble(
        snapshot.take_state(&state_only(graph)?)?,
        exit,
    ))
}

fn state_only<S: Stored>(graph: Topology) -> Result<Translator<S>, RunError> {
    let codecs = Codecs {
        state: Some(StateCodec::NEW),
        data: |_| DatumCodec::NONE,
    };
    Translator::new(graph.0, codecs)
}
