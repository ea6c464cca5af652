//! One trait over every form of node.

#![allow(missing_docs, reason = "public only for generated code")]

use std::marker::PhantomData;

use super::{
    Node,
    form::{Absent, Binary, Form, Ternary, Unary},
};
use crate::{
    BoxError, Context, State, Update, Writes, run::inline::map, state::write_set::WriteSet,
    topology::layout::Layout,
};

pub trait Callable<S: State, D, Kind>: Send + Sync {
    type Argument: Send + Sync + 'static;
    type Returned: Send + Sync + 'static;
    /// The state type of the subgraph that the node runs, or `S` if the node is not a subgraph.
    type Inner;

    const WRITES: WriteSet;
    const CHILD: Option<&'static Layout> = None;

    fn call<'c>(
        self,
        state: &'c S,
        ctx: &'c Context<D>,
        argument: Self::Argument,
    ) -> impl Future<Output = Result<(Update<S>, Self::Returned), BoxError>> + Send;
}

/// The argument of a node that takes none.
pub struct NoArgument;

#[diagnostic::on_unimplemented(
    message = "a node of this graph cannot return `{Self}`",
    label = "wrong return type",
    note = "return `Result<Update<{S}>>`, or `Result<()>` to write nothing",
    note = "a value to route on comes second: `Result<(Update<{S}>, Choice)>` or `Result<((), Choice)>`"
)]
pub trait NodeOutput<S: State> {
    type Returned: Send + Sync + 'static;
    const WRITES: WriteSet;
    fn split(self) -> (Update<S>, Self::Returned);
}

#[diagnostic::do_not_recommend]
impl<S: State, U: Writes<State = S>> NodeOutput<S> for U {
    // This type is always `()`. If it were written as `()`, rustc would report a wrong `U` again at
    // each arm of a route.
    type Returned = <U::State as Unit>::Unit;
    const WRITES: WriteSet = U::__ALLOWED;

    #[inline]
    fn split(self) -> (Update<S>, ()) {
        (self.widen(), ())
    }
}

pub trait Unit {
    type Unit: Send + Sync + 'static;
}

impl<T> Unit for T {
    type Unit = ();
}

#[diagnostic::do_not_recommend]
impl<S: State> NodeOutput<S> for () {
    type Returned = ();
    const WRITES: WriteSet = WriteSet::NONE;

    #[inline]
    fn split(self) -> (Update<S>, ()) {
        Default::default()
    }
}

#[diagnostic::do_not_recommend]
impl<S: State, U: NodeOutput<S, Returned = ()>, V: Send + Sync + 'static> NodeOutput<S> for (U, V) {
    type Returned = V;
    const WRITES: WriteSet = U::WRITES;

    #[inline]
    fn split(self) -> (Update<S>, V) {
        (self.0.split().0, self.1)
    }
}

#[diagnostic::on_unimplemented(
    message = "a node must return a `Result`, not `{Self}`",
    label = "wrong return type",
    note = "return `Result<Update<{S}>>`, and wrap the update in `Ok`"
)]
pub trait NodeResult<S: State> {
    type Output: NodeOutput<S>;
    fn into_result(self) -> Result<Self::Output, BoxError>;
}

#[diagnostic::on_unimplemented(
    message = "a node cannot fail with `{Self}`",
    label = "wrong error type",
    note = "return the prelude's `Result<T>`, whose error is `Box<dyn Error + Send + Sync>`",
    note = "an error type of your own must implement `std::error::Error`, and be `Send` and `Sync`"
)]
pub trait NodeError {
    fn boxed(self) -> BoxError;
}

#[diagnostic::do_not_recommend]
impl<E: Into<BoxError>> NodeError for E {
    #[inline]
    fn boxed(self) -> BoxError {
        self.into()
    }
}

impl<S: State, O: NodeOutput<S>, E: NodeError> NodeResult<S> for Result<O, E> {
    type Output = O;

    #[inline]
    fn into_result(self) -> Result<O, BoxError> {
        self.map_err(NodeError::boxed)
    }
}

#[diagnostic::on_unimplemented(
    message = "a node must be an `async fn`",
    label = "not async",
    note = "add `async` before `fn`"
)]
pub trait Async: Future {}

#[diagnostic::do_not_recommend]
impl<F: Future> Async for F {}

/// Like `Fn`, for an async function whose future borrows from its arguments.
pub trait AsyncFunction<Arguments> {
    type Output;
    fn start(self, arguments: Arguments) -> impl Future<Output = Self::Output> + Send;
}

macro_rules! function {
    ($($param:ident: $Param:ident),*) => {
        impl<F, R, $($Param),*> AsyncFunction<($($Param,)*)> for F
        where
            F: Fn($($Param),*) -> R,
            R: Async + Send,
        {
            type Output = R::Output;

            #[inline]
            fn start(self, ($($param,)*): ($($Param,)*)) -> impl Future<Output = R::Output> + Send {
                self($($param),*)
            }
        }
    };
}

function!(state: A);
function!(state: A, ctx: B);
function!(state: A, ctx: B, argument: C);

macro_rules! callable {
    (
        $kind:ty, $Argument:ty $(where $A:ident)?, <$a:lifetime> $params:ty,
        |$state:ident, $ctx:pat_param, $argument:pat_param| $arguments:expr
    ) => {
        impl<S, D, F, R $(, $A)?> Callable<S, D, $kind> for F
        where
            S: State,
            D: Send + Sync + 'static,
            F: for<$a> AsyncFunction<$params, Output = R> + Send + Sync,
            R: NodeResult<S>,
            $($A: Send + Sync + 'static,)?
        {
            type Argument = $Argument;
            type Returned = <R::Output as NodeOutput<S>>::Returned;
            type Inner = S;

            const WRITES: WriteSet = <R::Output as NodeOutput<S>>::WRITES;

            #[inline]
            fn call<'c>(
                self,
                $state: &'c S,
                $ctx: &'c Context<D>,
                $argument: $Argument,
            ) -> impl Future<Output = Result<(Update<S>, Self::Returned), BoxError>> + Send {
                map(self.start($arguments), |result: R| {
                    result.into_result().map(NodeOutput::split)
                })
            }
        }
    };
}

callable!(Unary, NoArgument, <'a> (&'a S,), |state, _, _| (state,));
callable!(Binary, NoArgument, <'a> (&'a S, &'a Context<D>), |state, ctx, _| (state, ctx));
callable!(
    Ternary<A>, A where A, <'a> (&'a S, &'a Context<D>, A),
    |state, ctx, argument| (state, ctx, argument)
);

pub struct Custom<Output, Argument>(PhantomData<(Output, Argument)>);

#[diagnostic::do_not_recommend]
impl<S: State, D, O, A, N: Node<S, D, O, A>> Form<S, D, Custom<O, A>> for N {
    type First = Absent;
    type Second = Absent;
    type Kind = Custom<O, A>;
}

impl<S, D, O, A, N> Callable<S, D, Custom<O, A>> for N
where
    S: State,
    D: Send + Sync + 'static,
    O: NodeOutput<S> + 'static,
    A: Send + Sync + 'static,
    N: Node<S, D, O, A>,
{
    type Argument = A;
    type Returned = O::Returned;
    type Inner = S;

    const WRITES: WriteSet = O::WRITES;

    async fn call<'c>(
        self,
        state: &'c S,
        ctx: &'c Context<D>,
        argument: A,
    ) -> Result<(Update<S>, O::Returned), BoxError> {
        self.run(state, ctx, argument).await.map(O::split)
    }
}
