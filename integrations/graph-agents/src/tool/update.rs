//! A tool's update to the graph's state, with its type erased so that it can be stored with the result.

use std::any::{TypeId, type_name};
use std::{error::Error, fmt};

use graph_runtime::__private::WriteSet;
use graph_runtime::{Change, Op, Result, Stored, Update, Writes};
use serde::{Deserialize, Serialize};

/// A tool that does not fit its node. No model can mend that, so it fails the run.
#[derive(Debug)]
pub(crate) struct Misfit(pub String);

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Misfit {}

/// What the type of an update says: its state, and the fields that it may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Declared {
    state: TypeId,
    state_name: &'static str,
    fields: WriteSet,
}

impl Declared {
    pub fn by<U: Writes>() -> Self {
        Self {
            state: TypeId::of::<U::State>(),
            state_name: type_name::<U::State>(),
            fields: U::__ALLOWED,
        }
    }

    /// Checks the update that `tool` returned against what its node declares, if that is anything.
    pub fn check_within(self, node: Option<Self>, tool: &str) -> Result<(), Misfit> {
        let (state, cure) = (self.state_name, "`writing::<Update![..]>()`");
        let fault = match node {
            None => format!("its node writes only messages; make the node with {cure}"),
            Some(node) if node.state != self.state => {
                format!("the graph's state is `{}`", node.state_name)
            }
            Some(node) if node.fields.or(self.fields) != node.fields && !node.is_any() => {
                format!("the node's {cure} lacks a field that the tool's `Update![..]` has")
            }
            Some(_) => return Ok(()),
        };
        Err(Misfit(format!(
            "the tool {tool:?} returned an update to `{state}`, but {fault}"
        )))
    }

    fn is_any(self) -> bool {
        self.fields == WriteSet::ANY
    }
}

/// The writes of an update. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredUpdate {
    version: u32,
    changes: Vec<Change>,
}

// Every part of a `Change` is `Eq`.
impl Eq for StoredUpdate {}

impl StoredUpdate {
    pub fn new<S: Stored>(update: &Update<S>) -> Result<Self> {
        let mut changes = Vec::new();
        S::__changes(update, &mut changes).map_err(misfit)?;
        let stored = Self {
            version: S::__VERSION,
            changes,
        };
        stored.read::<S>()?;
        Ok(stored)
    }

    pub fn read<S: Stored>(&self) -> Result<Update<S>> {
        let (then, now) = (self.version, S::__VERSION);
        if then != now {
            let fault = format!("it is for version {then} of the state, which is now at {now}");
            return Err(misfit(fault).into());
        }
        let mut update = S::update();
        for change in &self.changes {
            let (name, rest) = (change.field.split_first()).ok_or(misfit("it names no field"))?;
            S::__decode(&mut update, name, rest, change.op, &change.value).map_err(misfit)?;
        }
        Ok(update)
    }

    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// A field that both write and either overwrites, so that one of the writes would be lost.
    pub fn clash(&self, other: &Self) -> Option<String> {
        let clash = self.changes.iter().find(|ours| {
            other.changes.iter().any(|theirs| {
                let overlaps = ours.field.iter().zip(&theirs.field).all(|(a, b)| a == b);
                overlaps && [ours.op, theirs.op].contains(&Op::Set)
            })
        });
        clash.map(|change| change.field.join("."))
    }
}

fn misfit(cause: impl fmt::Display) -> Misfit {
    Misfit(format!("a tool's update cannot be used: {cause}"))
}
