//! The `upsert` reducer: a list whose items are replaced and removed by key.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{any::Any, collections::BTreeMap, sync::Arc};

use super::{
    change::{EffectKind, Op},
    codec::Codec,
    fields::remove_places,
    write::Reducer,
};
use crate::{BoxError, Value, ValueError};

/// An item of a list with `#[reduce(upsert)]`.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(Clone, Debug, PartialEq)]
/// struct Todo(u32, &'static str);
///
/// impl Keyed for Todo {
///     type Key = u32;
///     fn key(&self) -> Option<&u32> {
///         Some(&self.0)
///     }
/// }
///
/// #[derive(State, Clone)]
/// struct Plan {
///     #[reduce(upsert)]
///     todos: Vec<Todo>,
/// }
///
/// let mut plan = Plan { todos: vec![Todo(1, "read"), Todo(2, "write")] };
/// plan.apply(Plan::update().todos(vec![Todo(2, "rewrite")]).remove_todos(vec![1]))?;
/// assert_eq!(plan.todos, [Todo(2, "rewrite")]);
/// # Ok::<(), RunError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`upsert` needs items with a key, and `{Self}` has none",
    label = "does not fit the field's type",
    note = "implement `Keyed` for `{Self}`, or use `append`"
)]
pub trait Keyed: Clone {
    /// What tells one item from another.
    type Key: Ord + Clone + Send + Sync + 'static;

    /// This item's key. An item without one is always appended.
    fn key(&self) -> Option<&Self::Key>;
}

#[derive(Clone)]
pub enum ListEdit<T> {
    Put(Vec<T>),
    /// Holds a `Vec<T::Key>`. If the variant named that type, a `T` that is not `Keyed` would get a
    /// second compile error.
    Remove(Arc<dyn Any + Send + Sync>),
}

impl<T: Keyed> ListEdit<T> {
    pub fn remove(keys: Vec<T::Key>) -> Self {
        Self::Remove(Arc::new(keys))
    }

    pub(super) fn removed_keys(&self) -> &[T::Key] {
        match self {
            Self::Remove(keys) => keys
                .downcast_ref::<Vec<T::Key>>()
                .map_or(&[], Vec::as_slice),
            Self::Put(_) => &[],
        }
    }
}

/// What a series of edits does to a list, in terms of the items' positions before the edits.
struct Plan<T> {
    /// A replacement, or `None` for a removal.
    changed: BTreeMap<usize, Option<T>>,
    added: Vec<T>,
}

impl<T: Keyed> Plan<T> {
    /// Takes one pass over the list, however many edits there are.
    fn new(list: &[T], edits: Vec<ListEdit<T>>) -> Self {
        let mut places = BTreeMap::<T::Key, Vec<usize>>::new();
        for edit in &edits {
            let unplaced = |key: &T::Key| (key.clone(), Vec::new());
            match edit {
                ListEdit::Put(items) => {
                    places.extend(items.iter().filter_map(T::key).map(unplaced))
                }
                ListEdit::Remove(_) => places.extend(edit.removed_keys().iter().map(unplaced)),
            }
        }
        if !places.is_empty() {
            for (place, item) in list.iter().enumerate() {
                if let Some(places) = item.key().and_then(|key| places.get_mut(key)) {
                    places.push(place);
                }
            }
        }

        let mut changed = BTreeMap::new();
        let mut end = list.len();
        for edit in edits {
            match edit {
                ListEdit::Put(items) => {
                    for item in items {
                        let mut unkeyed = Vec::new();
                        let places = item.key().and_then(|key| places.get_mut(key));
                        let places = places.unwrap_or(&mut unkeyed);
                        if places.is_empty() {
                            places.push(end);
                            end += 1;
                        }
                        changed.insert(places[0], Some(item));
                    }
                }
                ListEdit::Remove(_) => {
                    for key in edit.removed_keys() {
                        let places = places.get_mut(key).map(std::mem::take).unwrap_or_default();
                        changed.extend(places.into_iter().map(|place| (place, None)));
                    }
                }
            }
        }
        let added = changed.split_off(&list.len());
        let added = added.into_values().flatten().collect();
        Self { changed, added }
    }
}

impl<T: Clone> Plan<T> {
    fn removed(&self) -> Vec<usize> {
        let removed = self.changed.iter().filter(|(_, item)| item.is_none());
        removed.map(|(&place, _)| place).collect()
    }

    fn effects(&self, codec: Codec<Vec<T>>) -> Result<Vec<(EffectKind, Value)>, ValueError> {
        let replaced = self.changed.iter();
        let (places, items): (Vec<_>, Vec<_>) = replaced
            .filter_map(|(&place, item)| Some((place, item.clone()?)))
            .unzip();
        let removed = self.removed();
        let mut effects = Vec::new();
        if !places.is_empty() {
            effects.push((EffectKind::Replace(places), codec.store(&items)?));
        }
        if !removed.is_empty() {
            effects.push((EffectKind::Remove, Value::of(&removed)?));
        }
        if !self.added.is_empty() {
            effects.push((EffectKind::Extend, codec.store(&self.added)?));
        }
        Ok(effects)
    }

    fn apply(self, list: &mut Vec<T>) {
        let removed = self.removed();
        for (place, item) in self.changed {
            if let Some(item) = item {
                list[place] = item;
            }
        }
        remove_places(list, &removed);
        list.extend(self.added);
    }
}

pub struct Upsert<T>(Planner<T>);

type Planner<T> = fn(&[T], Vec<ListEdit<T>>) -> Plan<T>;

impl<T: Clone> Reducer<Vec<T>, ListEdit<T>> for Upsert<T> {
    fn op(&self) -> Op {
        Op::Upsert
    }

    fn reduce(&self, list: &mut Vec<T>, edit: ListEdit<T>) -> Result<(), BoxError> {
        self.commit(list, [edit]);
        Ok(())
    }

    fn commit(&self, list: &mut Vec<T>, edits: impl IntoIterator<Item = ListEdit<T>>) {
        (self.0)(list, Vec::from_iter(edits)).apply(list);
    }

    fn record(
        &self,
        list: &mut Vec<T>,
        edits: Vec<ListEdit<T>>,
        codec: Codec<Vec<T>>,
    ) -> Result<Vec<(EffectKind, Value)>, ValueError> {
        let plan = (self.0)(list, edits);
        let effects = plan.effects(codec)?;
        plan.apply(list);
        Ok(effects)
    }
}

#[inline]
pub fn upsert<T: Keyed>() -> Upsert<T> {
    Upsert(Plan::new)
}
