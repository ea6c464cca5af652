//! The bytes that a scheduler passes between calls to the driver. They are encoded like a thread's
//! records, and can be read without the graph's deps.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Ending, ErrorKind, RunError, Stored, Topology, Update, Value, record,
    state::{change::Effect, fields::Fields, stored::StateCodec},
    step::{
        erased::{Codecs, ErasedCodec},
        saved::{SavedFrontier, SavedOutput},
        task::TaskOutput,
        translate::Translator,
    },
    store::Key,
};

/// The record format of these bytes. Their content has not changed since format 1, so they keep
/// that number and older workers can still read them.
const FORMAT: u8 = 1;

/// What a [`Checkpoint`](super::Checkpoint) holds.
#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    #[serde(deserialize_with = "record::step_number")]
    pub step: u64,
    pub version: u32,
    pub fields: Vec<Effect>,
    pub frontier: SavedFrontier,
}

impl Snapshot {
    pub fn take_state<S: Stored>(&mut self, translator: &Translator<S>) -> Result<S, RunError> {
        let mut fields = Fields::default();
        let replayed = fields.replay(self.fields.drain(..));
        replayed.map_err(|cause| record::corrupt(self.step, &cause))?;
        translator.load_state(self.version, &fields)
    }
}

/// Encodes any data, such as [`Question`](crate::Question)s and answers, without loss. The bytes
/// carry a version and a checksum.
pub fn encode(data: &impl Serialize) -> Result<Vec<u8>, RunError> {
    record::encode_as(FORMAT, Key::MIN, data).map(|record| record.bytes)
}

/// Reads what [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, RunError> {
    record::decode(Key::MIN, bytes)
}

/// A run's input, for [`Driver::start`](super::Driver::start).
pub fn input<S: Stored>(update: &Update<S>) -> Result<Vec<u8>, RunError> {
    let codec = StateCodec::<S>::NEW;
    encode(&SavedOutput {
        version: codec.version,
        changes: codec.changes(update).map_err(RunError::unstorable)?,
        returned: None,
    })
}

pub(super) fn read_input<S: Stored>(
    translator: &Translator<S>,
    bytes: &[u8],
) -> Result<Update<S>, RunError> {
    let input: SavedOutput = decode(bytes)?;
    translator.load_update(input.version, &input.changes)
}

pub(super) fn read_result<S: Stored>(
    translator: &Translator<S>,
    node: usize,
    bytes: &[u8],
) -> Result<TaskOutput<S>, RunError> {
    translator.load_output(node, &decode(bytes)?)
}

/// The state in a checkpoint of `graph`.
pub fn state<S: Stored>(graph: Topology, checkpoint: &[u8]) -> Result<S, RunError> {
    decode::<Snapshot>(checkpoint)?.take_state(&state_only(graph)?)
}

/// Reads the result of a finished run of `graph` from its last checkpoint.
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
        stores_data: false,
        data: |_| ErasedCodec::NONE,
    };
    Translator::new(graph.0, codecs)
}
