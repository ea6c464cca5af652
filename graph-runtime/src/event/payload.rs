//! The data that events carry. It is serialized only if a reader asks for that.

use std::{any::Any, fmt, sync::Arc};

use serde::Serialize;

use crate::{
    Change, Op, State, Update, Value, ValueError,
    state::fields::nest_merged,
    step::erased::{Encode, encode},
    value::Repr,
};

/// A custom event or a state, readable as its own type or as a [`Value`].
#[derive(Clone)]
pub struct Payload {
    data: Arc<dyn Any + Send + Sync>,
    encode: Encode,
}

impl Payload {
    pub(crate) fn new<T: Serialize + Send + Sync + 'static>(data: T) -> Self {
        Self {
            data: Arc::new(data),
            encode: encode::<T>,
        }
    }

    pub(crate) fn shared(data: Arc<dyn Any + Send + Sync>, encode: Encode) -> Self {
        Self { data, encode }
    }

    /// The data, if it is a `T`.
    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.data.downcast_ref()
    }

    /// The data as a value. Fails for a state that is not [`Stored`](crate::Stored).
    pub fn to_value(&self) -> Result<Value, ValueError> {
        (self.encode)(&*self.data)
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_shown(self.to_value(), f)
    }
}

/// One task's update, readable as its own type or as data.
#[derive(Clone)]
pub struct Written {
    update: Arc<dyn Any + Send + Sync>,
    changes: ListChanges,
}

type ListChanges = fn(&dyn Any) -> Result<Vec<Change>, ValueError>;

impl Written {
    pub(crate) fn new(update: Arc<dyn Any + Send + Sync>, changes: ListChanges) -> Self {
        Self { update, changes }
    }

    /// The update, if it is one of the state `S`.
    pub fn get<S: State>(&self) -> Option<&Update<S>> {
        self.update.downcast_ref()
    }

    /// Its writes, in field order. Fails for a state that is not [`Stored`](crate::Stored).
    pub fn changes(&self) -> Result<Vec<Change>, ValueError> {
        (self.changes)(&*self.update)
    }

    /// The values written, as a map by field name. Unlike [`changes`](Self::changes) it does not say
    /// what was done with them.
    ///
    /// A subgraph may write one field several times. Its appends, merges or upserts to a field are
    /// joined into one value. Other repeated writes cannot be joined, and the result is then a list
    /// of such maps, in order.
    pub fn to_value(&self) -> Result<Value, ValueError> {
        self.changes().map(|changes| Self::value_of(&changes))
    }

    pub(crate) fn value_of(changes: &[Change]) -> Value {
        let fit_one_map = |a: &Change, b: &Change| {
            a.field != b.field
                || (a.op == b.op && matches!(a.op, Op::Append | Op::Merge | Op::Upsert))
        };
        let maps = changes.chunk_by(fit_one_map).map(|changes| {
            nest_merged((changes.iter()).map(|change| (change.field.clone(), change.value.clone())))
        });
        let mut maps: Vec<_> = maps.collect();
        match maps.len() {
            ..=1 => maps.pop().unwrap_or_else(|| nest_merged([])),
            _ => Value(Repr::List(maps)),
        }
    }
}

impl fmt::Debug for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        debug_shown(self.to_value(), f)
    }
}

fn debug_shown(shown: Result<Value, ValueError>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match shown {
        Ok(value) => write!(f, "{value}"),
        Err(error) => write!(f, "<{error}>"),
    }
}
