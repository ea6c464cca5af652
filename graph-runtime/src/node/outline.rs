//! Completes the result type of a node that is written as a closure.
//!
//! `Ok(State::update())` says neither what the error type is nor which fields may be written, and
//! Rust has no defaults for inference. So generated code calls the `settle_` methods. Method lookup
//! tries the inherent method first, which sets any type that is still unknown to its default. If
//! the type is already a different one, lookup takes the method of `Settled`, which does nothing.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    future::{Pending, pending},
    marker::PhantomData,
};

use crate::{BoxError, State, Update};

/// What is known of an async closure that gives an `R`, in a graph whose state is `S`.
pub struct Outline<S, R, StandIn> {
    /// A function of the same form as the closure, for generated code that needs only the node's
    /// types. Its future is always `Send`, so a closure whose future is not gets only one error.
    pub stand_in: StandIn,
    types: PhantomData<fn() -> (S, R)>,
}

impl<S, T, F> Outline<S, Result<T, BoxError>, F> {
    pub fn settle_error(&self) {}
}

impl<S: State, E, F> Outline<S, Result<Update<S>, E>, F> {
    pub fn settle_update(&self) {}
}

impl<S: State, T, E, F> Outline<S, Result<(Update<S>, T), E>, F> {
    pub fn settle_pair(&self) {}
}

pub trait Settled {
    fn settle_error(&self) {}
    fn settle_update(&self) {}
    fn settle_pair(&self) {}
}

impl<S, R, F> Settled for Outline<S, R, F> {}

macro_rules! outline {
    ($name:ident($($Given:ident),*) -> $StandIn:ty, $stand_in:expr) => {
        /// `C` is the graph's context.
        #[inline(always)]
        pub fn $name<S, C, R, $($Given),*>(_: &impl AsyncFnOnce($($Given),*) -> R) -> Outline<S, R, $StandIn> {
            Outline { stand_in: $stand_in, types: PhantomData }
        }
    };
}

outline!(outline_1(First) -> fn(&S) -> Pending<R>, |_| pending());
outline!(outline_2(First, Second) -> fn(&S, &C) -> Pending<R>, |_, _| pending());
outline!(outline_3(First, Second, Third) -> fn(&S, &C, Third) -> Pending<R>, |_, _, _| pending());
