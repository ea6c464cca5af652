//! How a run ended, and where it left its thread.

use serde_json::{Value, json};

use crate::{plan::Ending, snapshot::Snapshot};

/// The only field in the output of a run that failed.
pub(crate) const ERROR: &str = "__error__";

pub(crate) struct Outcome {
    pub ending: Ending,
    /// The thread's newest checkpoint, as clients see it.
    pub head: Option<Snapshot>,
}

impl Outcome {
    /// What a client that waits for the run gets.
    pub fn output(&self) -> Value {
        match (&self.ending, &self.head) {
            (Ending::Failed(failure), _) => json!({ ERROR: failure }),
            (_, Some(head)) => head.output(),
            (_, None) => json!({}),
        }
    }
}
