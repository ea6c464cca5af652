//! Tells the forms of node apart by as little as possible, such as the number of parameters.
//!
//! Once the form is known, only one impl of [`Callable`](super::callable::Callable) can apply, so
//! rustc reports exactly which requirement fails. If a parameter has the wrong type, the form stays
//! unknown, so the traits here report the only error.

#![allow(missing_docs, reason = "public only for generated code")]

use std::marker::PhantomData;

use crate::Context;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a node",
    label = "not a node",
    note = "a node is an `async fn(&State)`, `async fn(&State, &Context<Deps>)` or \
            `async fn(&State, &Context<Deps>, Argument)`, another graph, or a value that implements `Node`"
)]
pub trait Form<S, D, Clue> {
    type First;
    type Second;
    type Kind;
}

/// A parameter that the form does not have, or that needs no check.
pub struct Absent;

pub struct Unary;
pub struct Binary;
pub struct Ternary<Argument>(PhantomData<Argument>);

macro_rules! function {
    ($Kind:ty, $Second:ty, ($($Param:ident),*)) => {
        #[diagnostic::do_not_recommend]
        impl<S, D, F: FnOnce($($Param),*) -> R, R, $($Param),*> Form<S, D, fn($($Param),*)> for F {
            type First = A;
            type Second = $Second;
            type Kind = $Kind;
        }
    };
}

function!(Unary, Absent, (A));
function!(Binary, B, (A, B));
function!(Ternary<C>, B, (A, B, C));

// These two traits are implemented on the state and the deps. If they were implemented on the
// parameter's type, rustc would suggest borrowing the node.

#[diagnostic::on_unimplemented(
    message = "a node of this graph takes `&{Self}`, not `{Given}`",
    label = "wrong first parameter",
    note = "a node only reads the state, and returns what it changes: `Ok({Self}::update().field(value))`"
)]
pub trait StateParameter<Given> {
    type Then<Kind>;
}

#[diagnostic::do_not_recommend]
impl<S> StateParameter<&S> for S {
    type Then<Kind> = Kind;
}

#[diagnostic::do_not_recommend]
impl<S> StateParameter<Absent> for S {
    type Then<Kind> = Kind;
}

#[diagnostic::on_unimplemented(
    message = "a node of this graph takes `&Context<{Self}>` after the state, not `{Given}`",
    label = "wrong second parameter",
    note = "the deps are `ctx.deps()`, and an edge's argument is the third parameter",
    note = "a graph names its deps in its header, as in `Name<State, Deps>`, and has `()` if it names none"
)]
pub trait ContextParameter<Given> {
    type Then<Kind>;
}

#[diagnostic::do_not_recommend]
impl<D> ContextParameter<&Context<D>> for D {
    type Then<Kind> = Kind;
}

#[diagnostic::do_not_recommend]
impl<D> ContextParameter<Absent> for D {
    type Then<Kind> = Kind;
}
