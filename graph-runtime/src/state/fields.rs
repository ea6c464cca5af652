//! A state without its type, as it is rebuilt from history.

use std::collections::BTreeMap;

use super::change::{Effect, EffectKind};
use crate::{Value, ValueError, value::Repr};

/// A value for each field that is not itself a nested state.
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
        // `nest` makes one level of nesting for each name in the path, so the path's length is
        // limited.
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

    /// Drops the entries that a `merge` has overwritten. History says only that a field was
    /// extended, so the overwritten entries are found by comparing with `typed`, a snapshot of the
    /// same state, in which such a field has fewer entries.
    pub(crate) fn drop_overwritten(&mut self, typed: &[Effect]) {
        for Effect { field, value, .. } in typed {
            match (self.0.get_mut(field).map(|stored| &mut stored.0), &value.0) {
                (Some(Repr::Map(stored)), Repr::Map(live)) if stored.len() > live.len() => {
                    keep_last(stored, |(key, _)| key);
                }
                (Some(Repr::List(stored)), Repr::List(live)) if stored.len() > live.len() => {
                    keep_last(stored, |item| item);
                }
                _ => {}
            }
        }
    }

    /// Whether [`drop_overwritten`](Self::drop_overwritten) would shorten a list to match `typed`.
    pub(crate) fn has_repeats(&self, typed: &Effect) -> bool {
        let stored = self.0.get(&typed.field).map(|stored| &stored.0);
        matches!((stored, &typed.value.0), (Some(Repr::List(stored)), Repr::List(live)) if stored.len() > live.len())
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

/// Builds one map by field name, with an inner map for each nested state. If a field comes twice,
/// two lists or two maps are joined, and otherwise the last value wins.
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

/// Like [`nest`], but a field that is a map shows only the last value of each key.
pub(crate) fn nest_merged(fields: impl IntoIterator<Item = (Vec<String>, Value)>) -> Value {
    fn merge(value: &mut Value) {
        if let Repr::Map(entries) = &mut value.0 {
            keep_last(entries, |(key, _)| key);
            entries.iter_mut().for_each(|(_, value)| merge(value));
        }
    }
    let mut nested = nest(fields);
    merge(&mut nested);
    nested
}

/// Of the items that have the same key, keeps the last, in the place of the first.
fn keep_last<T>(items: &mut Vec<T>, key: fn(&T) -> &Value) {
    let mut places = BTreeMap::new();
    let firsts = items.iter().enumerate();
    let firsts = firsts.map(|(place, item)| *places.entry(key(item)).or_insert(place));
    let mut repeats = Vec::new();
    for (place, first) in Vec::from_iter(firsts).into_iter().enumerate() {
        if first != place {
            items.swap(first, place);
            repeats.push(place);
        }
    }
    remove_places(items, &repeats);
}

/// Removes the items at `places`, which are in order.
pub(super) fn remove_places<T>(list: &mut Vec<T>, places: &[usize]) {
    if !places.is_empty() {
        let mut place = 0..;
        list.retain(|_| {
            place
                .next()
                .is_some_and(|p| places.binary_search(&p).is_err())
        });
    }
}
