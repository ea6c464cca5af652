//! Writes with their types erased. A `Change` is what a node asked for, and an `Effect` is what
//! happened to the field as a result.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Value, value::Repr};

/// One write of an update, as data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// The field's serde name, after those of the nested states that hold it.
    pub field: Vec<String>,
    /// What is done with the value.
    pub op: Op,
    /// The value that the node gave.
    pub value: Value,
}

/// What a [`Change`] does with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Op {
    /// Makes it the field's value.
    Set,
    /// Gives it to the `append` reducer.
    Append,
    /// Gives it to the `add` reducer.
    Add,
    /// Gives it to the `min` reducer.
    Min,
    /// Gives it to the `max` reducer.
    Max,
    /// Gives it to the `merge` reducer.
    Merge,
    /// Gives it to the `concat` reducer.
    Concat,
    /// Gives it to the `upsert` reducer.
    Upsert,
    /// Removes the items with these keys from an `upsert` list.
    Remove,
    /// Gives it to the field's own reducer.
    Reduce,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let op = match self.op {
            Op::Set => "=".to_owned(),
            op => format!("{op:?}").to_lowercase(),
        };
        write!(f, "{} {op} {}", self.field.join("."), self.value)
    }
}

/// What happened to a field in a step. Checkpoints store these, so reading history runs no reducer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Effect {
    pub(crate) field: Vec<String>,
    pub(crate) kind: EffectKind,
    pub(crate) value: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectKind {
    Set,
    /// The list, map or text gained these parts at its end. A later key hides an earlier one.
    Extend,
    /// The list's items at these positions became the given ones.
    Replace(Vec<usize>),
    /// The list lost the items at the given positions.
    Remove,
    /// The field was set to a part of this field of the outermost state. Only a subgraph's record has
    /// this, and reading the record turns it into a `Set`.
    Excerpt(Vec<String>, Part),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Whole,
    /// The whole of a map or a set, in order and with the last value of each key.
    Sorted,
    /// This many items of a list, which the effect's own items follow.
    First(usize),
}

/// The shortest effect that turns `before` into `after`, if they differ.
pub(crate) fn difference(before: &Value, after: Value) -> Option<(EffectKind, Value)> {
    if *before == after {
        return None;
    }
    let added = match (&before.0, after.0) {
        (Repr::List(old), Repr::List(mut new)) if new.starts_with(old) => {
            Repr::List(new.split_off(old.len()))
        }
        (Repr::Map(old), Repr::Map(mut new)) if new.starts_with(old) => {
            Repr::Map(new.split_off(old.len()))
        }
        (Repr::Text(old), Repr::Text(new)) if new.starts_with(&**old) => {
            Repr::Text(new[old.len()..].into())
        }
        (_, new) => return Some((EffectKind::Set, Value(new))),
    };
    Some((EffectKind::Extend, Value(added)))
}
