//! Checks on the types that a state and a graph are made of, each with an error that names its fix.
//!
//! Generated code calls these functions in a const inside a type. If a check fails, rustc treats
//! that type as an error and reports nothing more about it.

#![allow(missing_docs, reason = "public only for generated code")]

// The first two traits are implemented on `()`. If they were implemented on the checked type, rustc
// would suggest borrowing that type.

#[diagnostic::on_unimplemented(
    message = "the state `{S}` must be `Clone`",
    label = "not `Clone`",
    note = "write `#[derive(State, Clone)]`"
)]
pub trait CloneState<S> {}

#[diagnostic::do_not_recommend]
impl<S: Clone> CloneState<S> for () {}

pub const fn is_clone<S>() -> bool
where
    (): CloneState<S>,
{
    true
}

#[diagnostic::on_unimplemented(
    message = "`{T}` cannot be a field of a state",
    label = "must be `Clone`, `Send` and `Sync`",
    note = "derive `Clone` for it, and use `Arc` and `Mutex` in place of `Rc` and `RefCell`",
    note = "a client or a connection belongs in the graph's deps: `Name<State, Deps>`"
)]
pub trait FieldType<T> {}

#[diagnostic::do_not_recommend]
impl<T: Clone + Send + Sync> FieldType<T> for () {}

pub const fn is_field<T>() -> bool
where
    (): FieldType<T>,
{
    true
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a graph's deps, because its tasks could not share them",
    label = "must be `Send` and `Sync`",
    note = "use `Arc` and `Mutex` in place of `Rc` and `RefCell`, and write `dyn Trait + Send + Sync`"
)]
pub trait SharedDeps {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync> SharedDeps for T {}

pub const fn is_deps<T: SharedDeps>() -> bool {
    true
}

/// A bound on a state's derived impls. With it, code that uses a state that is not `Clone` gets one
/// error instead of several.
#[diagnostic::on_unimplemented(
    message = "the state `{Self}` must be `Clone`",
    note = "write `#[derive(State, Clone)]`"
)]
pub trait Cloned: Clone {}

#[diagnostic::do_not_recommend]
impl<S: Clone> Cloned for S {}

/// Like [`Cloned`], for a state that has a field which may not be `Send` or `Sync`.
#[diagnostic::on_unimplemented(
    message = "the state `{Self}` must be `Send` and `Sync`",
    note = "use `Arc` and `Mutex` in place of `Rc` and `RefCell`"
)]
pub trait Threadsafe: Send + Sync {}

#[diagnostic::do_not_recommend]
impl<S: Send + Sync> Threadsafe for S {}
