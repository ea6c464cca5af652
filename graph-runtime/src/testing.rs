//! What the crate `graph-testing` needs of the runtime. It is not part of the API.

#![allow(missing_docs, reason = "public only for graph-testing")]

use std::{marker::PhantomData, sync::Arc};

pub use futures_core::future::BoxFuture;

use crate::{
    BoxedGraph, Context, Ending, Graph, RunError, State, TaskContext, Update,
    node::{
        callable::{AsyncFunction, Callable, Custom, NodeResult},
        form::{Binary, Form, Ternary, Unary},
        subgraph::{Own, Shared},
    },
    run::{
        engine::{Engine, LoneResult, LoneTask},
        launch::{Launch, RunResult},
    },
    state::{Field, write_set::WriteSet},
    step::{
        erased::{Codecs, Erased},
        next::Next,
    },
    task::policy::Policy,
    topology::layout::{Layout, Source},
};
pub use crate::{
    node::callable::{NoArgument, NodeOutput},
    task::overrides::{Caller, Overrides, StandIn},
};

/// `graph` with `overrides`. `Output` must be the state if they stop the run early.
pub fn with_overrides<G: Graph, Output: Ending<G::State>>(
    graph: &G,
    overrides: Overrides,
) -> BoxedGraph<G::State, Output> {
    BoxedGraph::new(Arc::new(Overridden(graph.__engine(), overrides)))
}

struct Overridden<S: State>(Arc<dyn Engine<S>>, Overrides);

impl<S: State> Overridden<S> {
    /// The overrides that a run has already come from further out, and so go first.
    fn add_to(&self, outer: &mut Option<Arc<Overrides>>) {
        let outer = Arc::make_mut(outer.get_or_insert_default());
        outer.stand_ins.extend(self.1.stand_ins.iter().cloned());
        outer.start = outer.start.take().or_else(|| self.1.start.clone());
        outer.stop = outer.stop.or(self.1.stop);
    }
}

impl<S: State> Engine<S> for Overridden<S> {
    fn layout(&self) -> &'static Layout {
        self.0.layout()
    }

    fn codecs(&self) -> Codecs<S> {
        self.0.codecs()
    }

    fn policy(&self, node: usize) -> Policy {
        self.0.policy(node)
    }

    fn route(&self, from: Source, returned: Option<Erased>, state: &S, next: &mut Next<'_>) {
        self.0.route(from, returned, state, next);
    }

    fn run(&self, mut launch: Launch<S>) -> BoxFuture<'static, RunResult<S>> {
        self.add_to(&mut launch.scope.run.overrides);
        let (run, drops_exit) = (self.0.run(launch), self.1.stop.is_some());
        Box::pin(async move {
            let mut result = run.await;
            if let Ok(finished) = &mut result.0 {
                finished.exit.take_if(|_| drops_exit);
            }
            result
        })
    }

    fn run_task(&self, mut task: LoneTask<S>) -> BoxFuture<'static, LoneResult<S>> {
        self.add_to(&mut task.scope.run.overrides);
        self.0.run_task(task)
    }
}

/// Pauses the task without asking anything.
pub async fn pause<T>(ctx: &TaskContext) -> T {
    ctx.pause().await
}

/// The error's own message, without its place or its cause.
pub fn message(error: &RunError) -> &str {
    error.message()
}

// Generated code cannot name a node's types, so it cannot put them in a signature for a stub to be
// checked against. But an auto trait shows through an `impl Trait`. So each node has a function that
// returns a `Hidden` as `impl Sized`, and a test requires that to be `Unpin`. The impl below then tells
// rustc what the types in the `Query` are. None of this is checked until a test asks.

/// The types of a node that a test wants to know. `Clue` tells its form. None may hold the node's own
/// type, since that of a closure holds the query in turn.
pub struct Query<S, Argument, Output, Clue>(PhantomData<fn(S, Argument, Output, Clue)>);

pub struct Hidden<Q, S, D, N>(PhantomData<fn(Q, S, D, N)>);

pub fn type_of<N>(_: &N) -> PhantomData<N> {
    PhantomData
}

pub fn hide<Q, S, D: 'static, N>(
    _: impl FnOnce(&'static D) -> PhantomData<N>,
) -> Hidden<Q, S, D, N> {
    Hidden(PhantomData)
}

impl<S: State, D, N, Argument, Output, Clue, Kind> Unpin
    for Hidden<Query<S, Argument, Output, Clue>, S, D, N>
where
    N: Form<S, D, Clue, Kind = Kind> + Callable<S, D, Kind, Argument = Argument>,
    Kind: Replaceable<S, D, N, Output>,
{
}

/// What the stub that makes a [`Query`] may write.
pub trait StubWrites {
    const WRITES: WriteSet;
    const FIELDS: &'static [Field];
}

impl<S: State, Argument, Output: NodeOutput<S>, Clue> StubWrites
    for Query<S, Argument, Output, Clue>
{
    const WRITES: WriteSet = Output::WRITES;
    const FIELDS: &'static [Field] = S::__FIELDS;
}

/// This is evaluated when a test is built.
pub const fn check_writes<Q: StubWrites>(allowed: WriteSet) {
    let is_within = Q::WRITES.on(Q::FIELDS).is_within(allowed.on(Q::FIELDS));
    assert!(
        is_within,
        "this stub may write a field that the subgraph it replaces does not"
    );
}

/// A stub of the node `N`, which has this kind, may give an `Output`.
pub trait Replaceable<S, D, N, Output> {}

impl<S: State, D, N, R: NodeResult<S, Output = O>, O> Replaceable<S, D, N, O> for Unary where
    N: AsyncFunction<(&'static S,), Output = R>
{
}

impl<S: State, D: 'static, N, R: NodeResult<S, Output = O>, O> Replaceable<S, D, N, O> for Binary where
    N: AsyncFunction<(&'static S, &'static Context<D>), Output = R>
{
}

impl<S: State, D: 'static, N, A, R: NodeResult<S, Output = O>, O> Replaceable<S, D, N, O>
    for Ternary<A>
where
    N: AsyncFunction<(&'static S, &'static Context<D>, A), Output = R>,
{
}

impl<S, D, N, O, A> Replaceable<S, D, N, O> for Custom<O, A> {}

// A subgraph's write set is a const and not a type, so its stub names one, and `check_writes` checks it.

impl<S: State, D, N: Callable<S, D, Self>, O: NodeOutput<S, Returned = N::Returned>>
    Replaceable<S, D, N, O> for Shared
{
}

impl<
    S: State,
    D,
    N: Callable<S, D, Self>,
    O: NodeOutput<S, Returned = N::Returned>,
    G,
    Input,
    Output,
    I,
    J,
> Replaceable<S, D, N, O> for Own<G, Input, Output, I, J>
{
}

/// Splits what a stub gives into the two values that [`StandIn::call`] returns.
pub fn erase<S: State, O: NodeOutput<S>>(output: O) -> (Erased, Erased) {
    let (update, returned): (Update<S>, _) = output.split();
    (Box::new(update), Box::new(returned))
}
