//! Stores a value as a reference to a field of another state. A subgraph mostly starts with a copy of
//! what its thread has stored already, such as a whole conversation.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use super::{
    change::{Effect, EffectKind, Part},
    fields::Fields,
};
use crate::{Value, ValueError, value::Repr};

/// A smaller value is stored as it is.
const WORTH_A_REFERENCE: usize = 256;

impl Fields {
    /// The same effect, as an excerpt of one of these fields if it repeats one.
    pub(crate) fn shorten(&self, effect: &Effect) -> Effect {
        let is_large =
            matches!(effect.kind, EffectKind::Set) && effect.value.size() >= WORTH_A_REFERENCE;
        let Some((source, part)) = is_large.then(|| self.source_of(effect)).flatten() else {
            return effect.clone();
        };
        let rest = match (part, &effect.value.0) {
            (Part::First(shared), Repr::List(items)) => Repr::List(items[shared..].to_vec()),
            _ => Repr::Null,
        };
        Effect {
            field: effect.field.clone(),
            kind: EffectKind::Excerpt(source.clone(), part),
            value: Value(rest),
        }
    }

    fn source_of(&self, Effect { field, value, .. }: &Effect) -> Option<(&Vec<String>, Part)> {
        if let Some((source, _)) = self.0.iter().find(|(_, stored)| *stored == value) {
            return Some((source, Part::Whole));
        }
        if let Some((source, stored)) = self.0.get_key_value(field)
            && is_sorted_form(value, stored)
        {
            return Some((source, Part::Sorted));
        }
        let lists = self
            .0
            .iter()
            .map(|(source, stored)| match (&stored.0, &value.0) {
                (Repr::List(stored), Repr::List(items)) => {
                    let pairs = stored.iter().zip(items);
                    (pairs.take_while(|(a, b)| a == b).count(), source)
                }
                _ => (0, source),
            });
        let (shared, source) = lists.max().filter(|(shared, _)| *shared > 0)?;
        Some((source, Part::First(shared)))
    }

    /// Undoes [`shorten`](Self::shorten).
    pub(crate) fn expand(&self, effect: &mut Effect) -> Result<(), ValueError> {
        let EffectKind::Excerpt(source, part) = &effect.kind else {
            return Ok(());
        };
        let misfit =
            || ValueError::new("a subgraph's copy does not fit it").within(&source.join("."));
        let stored = self.0.get(source).ok_or_else(misfit)?;
        effect.value = match (
            *part,
            &stored.0,
            mem::replace(&mut effect.value.0, Repr::Null),
        ) {
            (Part::Whole, ..) => stored.clone(),
            (Part::Sorted, ..) => sorted(stored),
            (Part::First(shared), Repr::List(items), Repr::List(rest)) => {
                let first = items.get(..shared).ok_or_else(misfit)?;
                Value(Repr::List(first.iter().cloned().chain(rest).collect()))
            }
            (Part::First(_), ..) => return Err(misfit()),
        };
        effect.kind = EffectKind::Set;
        Ok(())
    }
}

/// A merged map or set as a snapshot has it. History has its entries in the order of their writes.
fn sorted(merged: &Value) -> Value {
    Value(match &merged.0 {
        Repr::List(members) => Repr::List(in_order(members).cloned().collect()),
        Repr::Map(entries) => Repr::Map(last_of_each_key(entries).cloned().collect()),
        other => other.clone(),
    })
}

/// Whether `value` equals [`sorted`] of `merged`, which may be far larger and is not copied.
fn is_sorted_form(value: &Value, merged: &Value) -> bool {
    match (&value.0, &merged.0) {
        (Repr::List(own), Repr::List(members)) => {
            own.len() == members.len() && in_order(members).eq(own)
        }
        (Repr::Map(own), Repr::Map(entries)) => last_of_each_key(entries).eq(own),
        _ => false,
    }
}

fn in_order(members: &[Value]) -> impl Iterator<Item = &Value> {
    BTreeSet::from_iter(members).into_iter()
}

fn last_of_each_key(entries: &[(Value, Value)]) -> impl Iterator<Item = &(Value, Value)> {
    let mut last = BTreeMap::new();
    last.extend(entries.iter().map(|entry| (&entry.0, entry)));
    last.into_values()
}
