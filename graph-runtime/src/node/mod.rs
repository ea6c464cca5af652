//! What can be a node, and how generated code calls one.

pub mod call;
pub mod callable;
pub mod codec;
pub mod demand;
pub mod form;
pub mod outline;
pub mod signature;
pub mod subgraph;

use std::sync::Arc;

use async_trait::async_trait;

use crate::{Context, Result, State, Update};

/// A node that is a value, such as a configured agent or a trait object. An `async fn` needs no
/// trait.
///
/// `Output` is what a function would return in its `Result`, and `Arg` what an edge passes it.
///
/// ```
/// use graph_runtime::{async_trait, prelude::*};
///
/// #[derive(State, Clone, Default)]
/// struct Chat {
///     reply: String,
/// }
///
/// struct Canned(&'static str);
///
/// #[async_trait]
/// impl Node<Chat, Agents> for Canned {
///     async fn run(&self, _: &Chat, _: &Context<Agents>, (): ()) -> Result<Update<Chat>> {
///         Ok(Chat::update().reply(self.0.into()))
///     }
/// }
///
/// struct Agents {
///     greeter: Box<dyn Node<Chat, Agents>>,
/// }
///
/// graph! { Flow<Chat, Agents> { nodes { greet = &deps.greeter } START -> greet -> END; } }
///
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
/// let agents = Agents { greeter: Box::new(Canned("hello")) };
/// assert_eq!(Flow.with(agents).invoke(Chat::default()).await?.reply, "hello");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Node<S: State, Deps = (), Output = Update<S>, Arg = ()>: Send + Sync {
    /// Does the node's work.
    async fn run(&self, state: &S, ctx: &Context<Deps>, argument: Arg) -> Result<Output>;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        #[async_trait]
        impl<S, Deps, Output, Arg, N> Node<S, Deps, Output, Arg> for $pointer
        where
            S: State,
            Deps: Send + Sync,
            Arg: Send + 'static,
            N: Node<S, Deps, Output, Arg> + ?Sized,
        {
            async fn run(&self, state: &S, ctx: &Context<Deps>, argument: Arg) -> Result<Output> {
                N::run(self, state, ctx, argument).await
            }
        }
    )*};
}

pointers!(&N, Box<N>, Arc<N>);
