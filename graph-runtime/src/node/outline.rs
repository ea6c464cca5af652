//! Completes the result type of a node that is written as a closure.
//!
//! `Ok(State::update())` says neither what the error is nor which fields may be written, and Rust has no
//! defaults for inference. But looking up a method tries the inherent one first, and that settles any
//! type that is still open. Where the type is already another, the trait's method does nothing.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{
    future::{Pending, pending},
    marker::PhantomData,
};

use crate::{BoxError, State, Update};

/// What is known of an async closure that gives an `R`, in a graph whose state is `S`.
pub struct Outline<S, R, StandIn> {
    /// A function of the same form. Its future is always `Send`, so that mentions of the node that only
    /// ask for its types do not repeat that error.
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
