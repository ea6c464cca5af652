//! Finds out whether a graph's types have serde, without requiring it.
//!
//! Method lookup prefers an inherent method whose bounds hold, and otherwise takes the trait's
//! method. That works only on concrete types, so generated code makes the calls. Lookup also
//! ignores lifetimes, so a `DeserializeOwned` bound would pick the inherent method for a
//! `&'static str` and then fail to compile. The bounds use `Deserialize<'static>` instead.

#![allow(missing_docs, reason = "public only for generated code")]

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::{
    State, Stored,
    state::stored::StateCodec,
    step::erased::{Decode, Encode, encode, lacks},
};

pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    pub const NEW: Self = Self(PhantomData);
}

/// A probe's yes or no as a type, so that a bound can test it.
pub struct Is<const YES: bool>;

pub const fn answer<const YES: bool>(_: &impl FnOnce() -> Is<YES>) -> bool {
    YES
}

impl<T: Serialize + 'static> Probe<T> {
    pub fn encoder(&self) -> Encode {
        encode::<T>
    }
}

impl<T: Deserialize<'static> + Send + Sync + 'static> Probe<T> {
    pub fn decoder(&self) -> Decode {
        |value| Ok(Box::new(T::deserialize(value.reader())?))
    }
}

impl<T: Serialize + Deserialize<'static>> Probe<T> {
    pub fn has_serde(&self) -> Is<true> {
        Is
    }
}

impl<S: Stored> Probe<S> {
    pub fn state_codec(&self) -> Option<&'static StateCodec<S>> {
        Some(StateCodec::NEW)
    }

    pub fn is_stored(&self) -> Is<true> {
        Is
    }
}

pub trait Otherwise<T>: Sized {
    fn encoder(&self) -> Encode {
        |_| Err(lacks::<T>("`Serialize`"))
    }

    fn decoder(&self) -> Decode {
        |_| Err(lacks::<T>("`Deserialize`"))
    }

    fn has_serde(&self) -> Is<false> {
        Is
    }

    fn state_codec(&self) -> Option<&'static StateCodec<T>>
    where
        T: State,
    {
        None
    }

    fn is_stored(&self) -> Is<false> {
        Is
    }
}

impl<T> Otherwise<T> for Probe<T> {}
