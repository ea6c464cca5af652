//! One trait over the forms of node that a cache can wrap.

use graph_runtime::{BoxError, Context, Node, Result, State};

/// A node that [`Cache::node`](super::Cache::node) can wrap: an `async fn` of any of a node's three
/// forms, or a value that implements `Node`. It is never implemented by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be cached",
    note = "it must be an `async fn` that could be a node, or a value that implements `Node`",
    note = "to cache a graph, run it with `ctx.call` in an `async fn`"
)]
pub trait Cacheable<S, Deps, Output, Arg, Form>: Send + Sync {
    #[doc(hidden)]
    fn __run(
        &self,
        state: &S,
        ctx: &Context<Deps>,
        argument: Arg,
    ) -> impl Future<Output = Result<Output>> + Send;
}

/// Like `Fn`, for an async function whose future borrows from its arguments.
pub trait AsyncFunction<Arguments> {
    type Output;

    fn start(&self, arguments: Arguments) -> impl Future<Output = Self::Output> + Send;
}

/// The forms. Each holds the node's error type, or is that of a value.
pub struct Unary<E>(E);
pub struct Binary<E>(E);
pub struct Ternary<E>(E);
pub struct Custom;

macro_rules! function {
    (
        $Form:ident $(<$A:ident>)?, $Arg:ty, <$a:lifetime> ($($name:ident: $Param:ident = $Type:ty),*),
        |$state:ident, $ctx:pat_param, $argument:pat_param|
    ) => {
        impl<F: Fn($($Param),*) -> R, R: Future + Send, $($Param),*> AsyncFunction<($($Param,)*)> for F {
            type Output = R::Output;

            fn start(&self, ($($name,)*): ($($Param,)*)) -> impl Future<Output = R::Output> + Send {
                self($($name),*)
            }
        }

        impl<S, D, O, E, F $(, $A: Send)?> Cacheable<S, D, O, $Arg, $Form<E>> for F
        where
            S: State,
            D: Send + Sync + 'static,
            E: Into<BoxError>,
            F: for<$a> AsyncFunction<($($Type,)*), Output = Result<O, E>> + Send + Sync,
        {
            async fn __run(&self, $state: &S, $ctx: &Context<D>, $argument: $Arg) -> Result<O> {
                self.start(($($name,)*)).await.map_err(Into::into)
            }
        }
    };
}

function!(Unary, (), <'a> (state: P = &'a S), |state, _, ()|);
function!(Binary, (), <'a> (state: P = &'a S, ctx: Q = &'a Context<D>), |state, ctx, ()|);
function!(
    Ternary<A>, A, <'a> (state: P = &'a S, ctx: Q = &'a Context<D>, argument: T = A),
    |state, ctx, argument|
);

impl<S, D, O, A, N> Cacheable<S, D, O, A, Custom> for N
where
    S: State,
    D: Send + Sync,
    A: Send,
    N: Node<S, D, O, A>,
{
    async fn __run(&self, state: &S, ctx: &Context<D>, argument: A) -> Result<O> {
        self.run(state, ctx, argument).await
    }
}
