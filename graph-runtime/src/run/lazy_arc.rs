//! Holds a run's state, which parallel tasks and events may share.

use std::{mem, ops::Deref, sync::Arc};

/// A value that moves into an `Arc` only once something shares it. Asking an `Arc` whether it is shared
/// takes an atomic exchange, which would add a third to the time of a plain step.
pub(super) enum LazyArc<S> {
    Own(S),
    Shared(Arc<S>),
    /// A placeholder that exists only while `share` moves the value.
    Moving,
}

impl<S: Clone> LazyArc<S> {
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
    #[inline]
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

impl<S> Deref for LazyArc<S> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        match self {
            Self::Own(state) => state,
            Self::Shared(shared) => shared,
            Self::Moving => unreachable!(),
        }
    }
}
