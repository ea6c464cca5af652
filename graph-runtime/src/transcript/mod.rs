//! A run, or a stored thread, written down for snapshot tests.

mod coverage;
mod live;
mod parts;
mod redact;
mod text;
pub(crate) mod tree;

use std::mem;

use serde::{Serialize, Serializer, ser::SerializeStruct};

use crate::{RunError, Value};
use parts::Part;
use tree::Turn;

/// What a run did, step by step, as text (`Display`) and as data (`Serialize`).
///
/// It holds no times or random ids, and lists parallel tasks in declaration order, so the same run
/// always gives the same transcript. Custom events are left out. [`Run::transcript`](crate::Run::transcript)
/// records one as a run happens, and [`Thread::transcript`](crate::Thread::transcript) reads one from a store.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Login {
///     token: String,
/// }
///
/// async fn sign_in(_: &Login) -> Result<Update<Login>> {
///     Ok(Login::update().token("secret".into()))
/// }
///
/// graph! { Flow<Login> { nodes { sign_in } START -> sign_in -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() {
/// let transcript = Flow.transcript(Login::default()).await.redact("token");
/// assert_eq!(transcript.to_string(), "\
/// START -> sign_in
/// step 1
///   sign_in
///     token = \"[redacted]\"
///   sign_in -> END
/// done
/// ");
/// assert!(Flow.topology().untaken([&transcript]).is_empty());
/// # }
/// ```
#[derive(Debug)]
pub struct Transcript<T> {
    source: Source,
    /// A live run is one turn.
    turns: Vec<Turn>,
    result: Result<T, RunError>,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Source {
    Run,
    Thread,
}

impl<T> Transcript<T> {
    pub(crate) fn new(source: Source, mut turns: Vec<Turn>, result: Result<T, RunError>) -> Self {
        turns.iter_mut().for_each(|turn| turn.run.settle());
        let mut transcript = Self {
            source,
            turns,
            result,
        };
        transcript.visit(&mut |part| {
            if let Part::Value(_, value) = part {
                value.drop_blobs();
                *value = mem::replace(value, Value::text("")).into_json_safe();
            }
        });
        transcript
    }

    fn visit(&mut self, visit: &mut dyn FnMut(Part<'_>)) {
        self.turns.iter_mut().for_each(|turn| turn.visit(visit));
    }

    /// What awaiting the run would have given.
    pub fn result(&self) -> Result<&T, &RunError> {
        self.result.as_ref()
    }

    /// Like [`result`](Self::result), by value.
    pub fn into_result(self) -> Result<T, RunError> {
        self.result
    }
}

impl<T> Serialize for Transcript<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if let (Source::Run, [turn]) = (&self.source, &self.turns[..]) {
            let mut out = out.serialize_struct("Transcript", 2)?;
            out.serialize_field("run", &turn.run)?;
            out.serialize_field("ending", &turn.ending)?;
            return out.end();
        }
        let mut out = out.serialize_struct("Transcript", 1)?;
        out.serialize_field("turns", &self.turns)?;
        out.end()
    }
}
