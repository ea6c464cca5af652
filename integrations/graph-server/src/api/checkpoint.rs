//! The ways in which clients name a checkpoint.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    dialect::checkpoint_number,
    problem::{Problem, Result},
};

/// Its id, the object that holds the id, or a config around that. With no id, it is the newest.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Checkpoint {
    pub id: Option<u64>,
    /// That of a subgraph, or else empty.
    pub namespace: String,
}

impl TryFrom<Value> for Checkpoint {
    type Error = String;

    fn try_from(named: Value) -> Result<Self, String> {
        let named = named.get("configurable").unwrap_or(&named);
        let id = match if named.is_object() { &named["checkpoint_id"] } else { named } {
            Value::Null => None,
            id => Some((id.as_str().and_then(checkpoint_number)).ok_or_else(|| {
                format!("{id} is not a checkpoint's id, which is a number as text or an id that this server gave")
            })?),
        };
        let namespace = named["checkpoint_ns"].as_str().unwrap_or_default().into();
        Ok(Self { id, namespace })
    }
}

impl Checkpoint {
    /// The checkpoint to run from or to edit, which any of these fields of a request may name.
    pub fn among<const N: usize>(fields: [Self; N]) -> Result<Option<u64>> {
        if fields.iter().any(|field| !field.namespace.is_empty()) {
            return Err(Problem::unsupported(
                "a run or an edit at a subgraph's checkpoint",
            ));
        }
        let mut ids = fields.iter().filter_map(|field| field.id);
        let first = ids.next();
        match ids.all(|id| Some(id) == first) {
            true => Ok(first),
            false => Err(Problem::invalid("`checkpoint` and `checkpoint_id` differ")),
        }
    }
}
