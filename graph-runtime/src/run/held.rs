//! A run's hold on its state.

use std::{mem, ops::Deref, sync::Arc};

/// The state, which moves into an `Arc` only once something shares it. Asking an `Arc` whether it is
/// shared is an atomic exchange, and would be a quarter of a plain step.
pub(super) enum Held<S> {
    Own(S),
    Shared(Arc<S>),
    /// Only within `share`.
    Moving,
}

impl<S: Clone> Held<S> {
    pub fn share(&mut self) -> Arc<S> {
        let shared = match mem::replace(self, Self::Moving) {
            Self::Own(state) => Arc::new(state),
            Self::Shared(shared) => shared,
            Self::Moving => unreachable!(),
        };
        *self = Self::Shared(shared.clone());
        shared
    }

    /// Clones the state if something still shares it.
    #[inline(always)]
    pub fn make_mut(&mut self) -> &mut S {
        match self {
            Self::Own(state) => state,
            Self::Shared(shared) => Arc::make_mut(shared),
            Self::Moving => unreachable!(),
        }
    }

    pub fn into_inner(self) -> S {
        match self {
            Self::Own(state) => state,
            Self::Shared(shared) => Arc::unwrap_or_clone(shared),
            Self::Moving => unreachable!(),
        }
    }
}

impl<S> Deref for Held<S> {
    type Target = S;

    #[inline(always)]
    fn deref(&self) -> &S {
        match self {
            Self::Own(state) => state,
            Self::Shared(shared) => shared,
            Self::Moving => unreachable!(),
        }
    }
}
