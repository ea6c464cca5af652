//! The values that travel along edges, with their types erased.

#![allow(missing_docs, reason = "public only for generated code")]

use std::any::{Any, type_name};

use serde::Serialize;

use crate::{State, Value, ValueError, state::stored::StateCodec};

/// An argument, a returned value or an exit. Generated code has checked its type at both ends, but
/// cannot name that type.
pub type Erased = Box<dyn Any + Send + Sync>;

/// Downcasts an erased value to its real type. `None` stands for `()`.
#[inline]
pub(crate) fn unpack<T: 'static>(erased: Option<Erased>) -> Option<T> {
    let erased = erased.unwrap_or_else(|| Box::new(()));
    erased.downcast().ok().map(|value| *value)
}

/// How a graph's values are stored and shown, where their types allow it.
pub struct Codecs<S: State> {
    pub state: Option<&'static StateCodec<S>>,
    /// Whether every argument, returned value and exit can be stored too.
    pub stores_data: bool,
    pub data: fn(Role) -> ErasedCodec,
}

/// Whether an [`Erased`] is a node's argument, a node's returned value or the graph's exit.
#[derive(Clone, Copy, Debug)]
pub enum Role {
    Argument(usize),
    Returned(usize),
    Exit,
}

pub type Encode = fn(&dyn Any) -> Result<Value, ValueError>;
pub type Decode = fn(&Value) -> Result<Erased, ValueError>;

/// How one [`Erased`] is stored and shown.
#[derive(Clone, Copy)]
pub struct ErasedCodec {
    pub encode: Encode,
    pub decode: Decode,
}

impl ErasedCodec {
    pub const NONE: Self = Self {
        encode: |_| Err(ValueError::new("the graph passes no value here")),
        decode: |_| Err(ValueError::new("the graph passes no value here")),
    };

    /// Encodes the value, and fails if it cannot be read back.
    pub(crate) fn store(&self, erased: &Erased) -> Result<Value, ValueError> {
        let value = (self.encode)(&**erased)?;
        (self.decode)(&value).map(|_| value)
    }
}

pub(crate) fn encode<T: Serialize + 'static>(data: &dyn Any) -> Result<Value, ValueError> {
    let data = data.downcast_ref::<T>();
    data.ok_or_else(|| lacks::<T>("expected"))
        .and_then(Value::of)
}

pub(crate) fn lacks<T>(what: &str) -> ValueError {
    ValueError::new(format!("`{}` is not {what}", type_name::<T>()))
}
