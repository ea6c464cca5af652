//! Writes without their types: what a node asked for, and what became of the field.

use std::{collections::BTreeMap, fmt};

use super::upsert::remove_places;
use crate::{
    Value, ValueError,
    serde_impls::{serde_enum, serde_struct},
    value::Repr,
};

/// One write of an update, as data.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Change {
    /// The field's serde name, after those of the nested states that hold it.
    pub field: Vec<String>,
    /// What is done with the value.
    pub op: Op,
    /// The value that the node gave.
    pub value: Value,
}

serde_struct! { Change { field, op, value } }

/// What a [`Change`] does with its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

serde_enum! {
    Op {
        Set = "set",
        Append = "append",
        Add = "add",
        Min = "min",
        Max = "max",
        Merge = "merge",
        Concat = "concat",
        Upsert = "upsert",
        Remove = "remove",
        Reduce = "reduce",
    }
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

/// What became of a field. History is made of these, so reading it runs no reducer.
#[derive(Clone, Debug)]
pub struct Effect {
    pub(crate) field: Vec<String>,
    pub(crate) kind: EffectKind,
    pub(crate) value: Value,
}

serde_struct! { Effect { field, kind, value } }

#[derive(Clone, Debug)]
pub enum EffectKind {
    Set,
    /// The list, map or text gained these parts at its end. A later key hides an earlier one.
    Extend,
    /// The list's items at these positions became the given ones.
    Replace(Vec<usize>),
    /// The list lost the items at the given positions.
    Remove,
}

serde_enum! {
    EffectKind { Set = "set", Extend = "extend", Replace(places) = "replace", Remove = "remove" }
}

/// The shortest effect that turns `before` into `after`, if they differ.
pub(super) fn difference(before: &Value, after: Value) -> Option<(EffectKind, Value)> {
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
        (Repr::Text(old), Repr::Text(mut new)) if new.starts_with(old) => {
            Repr::Text(new.split_off(old.len()))
        }
        (_, new) => return Some((EffectKind::Set, Value(new))),
    };
    Some((EffectKind::Extend, Value(added)))
}

/// A state without its type: a value for each field that is not itself a nested state.
#[derive(Clone, Debug, Default)]
pub struct Fields(pub(crate) BTreeMap<Vec<String>, Value>);

impl Fields {
    pub(crate) fn replay(
        &mut self,
        effects: impl IntoIterator<Item = Effect>,
    ) -> Result<(), ValueError> {
        effects
            .into_iter()
            .try_for_each(|effect| self.apply(effect))
    }

    fn apply(&mut self, Effect { field, kind, value }: Effect) -> Result<(), ValueError> {
        // `nest` makes a level of each name.
        if field.len() > Value::MAX_DEPTH {
            return Err(ValueError::new("a field is nested too deep"));
        }
        if let EffectKind::Set = kind {
            self.0.insert(field, value);
            return Ok(());
        }
        match (self.0.get_mut(&field).map(|now| &mut now.0), kind, value.0) {
            (Some(Repr::List(list)), EffectKind::Extend, Repr::List(more)) => list.extend(more),
            (Some(Repr::Map(map)), EffectKind::Extend, Repr::Map(more)) => map.extend(more),
            (Some(Repr::Text(text)), EffectKind::Extend, Repr::Text(more)) => text.push_str(&more),
            (Some(Repr::List(list)), EffectKind::Replace(places), Repr::List(items))
                if places.iter().all(|&place| place < list.len()) =>
            {
                for (place, item) in places.into_iter().zip(items) {
                    list[place] = item;
                }
            }
            (Some(Repr::List(list)), EffectKind::Remove, places) => {
                remove_places(list, &Value(places).parse::<Vec<usize>>()?);
            }
            _ => return Err(ValueError::new("a change does not fit it").within(&field.join("."))),
        }
        Ok(())
    }

    /// The effects that make this state from nothing.
    pub(crate) fn into_effects(self) -> Vec<Effect> {
        let kind = EffectKind::Set;
        let fields = self.0.into_iter();
        fields
            .map(|(field, value)| Effect {
                field,
                kind: kind.clone(),
                value,
            })
            .collect()
    }
}

/// One map by field name, with a map for each nested state. A field that comes twice keeps the parts
/// of both values where that is possible, and else the last.
pub(crate) fn nest(fields: impl IntoIterator<Item = (Vec<String>, Value)>) -> Value {
    let mut root = Value(Repr::Map(Vec::new()));
    for (path, value) in fields {
        insert(&mut root, &path, value);
    }
    root
}

fn insert(place: &mut Value, path: &[String], value: Value) {
    match (path, &mut place.0, value.0) {
        ([name, rest @ ..], Repr::Map(entries), value) => {
            let found = entries
                .iter()
                .position(|(key, _)| key.as_text() == Some(name));
            let index = found.unwrap_or_else(|| {
                entries.push((Value::text(name), Value(Repr::Map(Vec::new()))));
                entries.len() - 1
            });
            insert(&mut entries[index].1, rest, Value(value));
        }
        ([], Repr::List(items), Repr::List(more)) => items.extend(more),
        ([], Repr::Map(entries), Repr::Map(more)) => entries.extend(more),
        (_, place, value) => *place = value,
    }
}
