//! Graphs as nodes.

#![allow(missing_docs, reason = "public only for generated code")]

use std::{borrow::Borrow, marker::PhantomData, sync::Arc};

use super::{
    callable::{Callable, NoArgument},
    form::{Absent, Form},
};
use crate::{
    BoxError, BoxedGraph, Context, Ending, Graph, Mapped, State, Update, WithDeps, Workflow,
    Writes,
    run::{engine::Engine, machine::Machine},
    state::write_set::WriteSet,
    subgraph::Relation,
    topology::layout::Layout,
};

type Exit<G> = <<G as Workflow>::Output as Ending<<G as Workflow>::State>>::Exit;

/// A graph that can run inside one whose deps are `D`.
pub trait Inherit<D>: Workflow {
    fn engine(&self, deps: &Arc<D>) -> Arc<dyn Engine<Self::State>>;
}

#[diagnostic::on_unimplemented(
    message = "this subgraph needs the deps `{Needed}`, but this graph's are `{Self}`",
    label = "has no deps to run with",
    note = "give it its own, as in `Child.with(deps.its_part.clone())`"
)]
pub trait SameDeps<Needed> {
    fn share(deps: &Arc<Self>) -> Arc<Needed>;
}

#[diagnostic::do_not_recommend]
impl<D> SameDeps<D> for D {
    fn share(deps: &Arc<D>) -> Arc<D> {
        deps.clone()
    }
}

impl<D, G: Machine> Inherit<D> for WithDeps<G> {
    fn engine(&self, _: &Arc<D>) -> Arc<dyn Engine<Self::State>> {
        self.__engine()
    }
}

impl<D, S: State, Output: Ending<S>> Inherit<D> for BoxedGraph<S, Output> {
    fn engine(&self, _: &Arc<D>) -> Arc<dyn Engine<S>> {
        self.__engine()
    }
}

impl<D, G: Inherit<D>> Inherit<D> for &G {
    fn engine(&self, deps: &Arc<D>) -> Arc<dyn Engine<G::State>> {
        G::engine(self, deps)
    }
}

#[diagnostic::on_unimplemented(
    message = "this subgraph works on `{Self}`, but this graph's state is `{S}`",
    label = "has another state",
    note = "convert between them with `.map(input, output)`"
)]
pub trait SameState<S: State>: State {
    fn engine(engine: Arc<dyn Engine<Self>>) -> Arc<dyn Engine<S>>;
}

#[diagnostic::do_not_recommend]
impl<S: State> SameState<S> for S {
    fn engine(engine: Arc<dyn Engine<S>>) -> Arc<dyn Engine<S>> {
        engine
    }
}

pub struct Shared;

#[diagnostic::do_not_recommend]
impl<S, D, G: Workflow> Form<S, D, Shared> for G {
    type First = Absent;
    type Second = Absent;
    type Kind = Shared;
}

impl<S, D, G> Callable<S, D, Shared> for G
where
    S: State,
    D: Send + Sync,
    G: Inherit<D, State: SameState<S>>,
{
    type Argument = NoArgument;
    type Returned = Exit<G>;
    type Inner = S;

    const WRITES: WriteSet = G::__WRITES;
    const CHILD: Option<&'static Layout> = G::__LAYOUT;

    async fn call<'c>(
        self,
        state: &'c S,
        ctx: &'c Context<D>,
        _: NoArgument,
    ) -> Result<(Update<S>, Exit<G>), BoxError> {
        let engine = SameState::engine(self.engine(&ctx.deps));
        let end = ctx
            .run_subgraph(engine, state.clone(), Relation::Shared)
            .await?;
        Ok((end.for_parent, end.exit))
    }
}

#[diagnostic::on_unimplemented(
    message = "this `input` does not make a `{Child}` from a `&{Parent}`",
    note = "write it as `fn(&{Parent}) -> {Child}` or `fn(&{Parent}, Argument) -> {Child}`"
)]
pub trait MapInput<Parent, Child, Clue>: Send + Sync {
    type Argument: Send + Sync + 'static;
    fn make(&self, parent: &Parent, argument: Self::Argument) -> Child;
}

#[diagnostic::do_not_recommend]
impl<P, C, F: Fn(&P) -> C + Send + Sync> MapInput<P, C, ()> for F {
    type Argument = NoArgument;

    fn make(&self, parent: &P, _: NoArgument) -> C {
        self(parent)
    }
}

#[diagnostic::do_not_recommend]
impl<P, C, A: Send + Sync + 'static, F: Fn(&P, A) -> C + Send + Sync> MapInput<P, C, (A,)> for F {
    type Argument = A;

    fn make(&self, parent: &P, argument: A) -> C {
        self(parent, argument)
    }
}

#[diagnostic::on_unimplemented(
    message = "this `output` does not make an update of `{Parent}` from a `{Child}`",
    note = "write it as `fn({Child}) -> Update<{Parent}>` or `fn({Child}, {Exit}) -> Update<{Parent}>`; \
            to take the exit, it must be `Clone`"
)]
pub trait MapOutput<Parent: State, Child, Exit, Clue>: Send + Sync {
    const WRITES: WriteSet;
    fn make(&self, child: Child, exit: &Exit) -> Update<Parent>;
}

#[diagnostic::do_not_recommend]
impl<P: State, C, E, U: Writes<State = P>, F: Fn(C) -> U + Send + Sync> MapOutput<P, C, E, (U,)>
    for F
{
    const WRITES: WriteSet = U::__ALLOWED;

    fn make(&self, child: C, _: &E) -> Update<P> {
        self(child).widen()
    }
}

#[diagnostic::do_not_recommend]
impl<P: State, C, E: Clone, U: Writes<State = P>, F: Fn(C, E) -> U + Send + Sync>
    MapOutput<P, C, E, (U, E)> for F
{
    const WRITES: WriteSet = U::__ALLOWED;

    fn make(&self, child: C, exit: &E) -> Update<P> {
        self(child, exit.clone()).widen()
    }
}

pub struct Own<G, Input, Output, InputClue, OutputClue>(
    PhantomData<(G, Input, Output, InputClue, OutputClue)>,
);

#[diagnostic::do_not_recommend]
impl<S, D, G, Input, Output, I, O> Form<S, D, (I, O)> for Mapped<G, Input, Output> {
    type First = Absent;
    type Second = Absent;
    type Kind = Own<G, Input, Output, I, O>;
}

// This impl is for any `N` that borrows as a `Mapped`. If it were for `Mapped` itself, rustc would
// suggest it in the errors of every other form of node.
impl<S, D, N, G, Input, Output, I, O> Callable<S, D, Own<G, Input, Output, I, O>> for N
where
    N: Borrow<Mapped<G, Input, Output>> + Send + Sync,
    S: State,
    D: Send + Sync,
    G: Inherit<D>,
    Input: MapInput<S, G::State, I>,
    Output: MapOutput<S, G::State, Exit<G>, O>,
{
    type Argument = Input::Argument;
    type Returned = Exit<G>;
    type Inner = G::State;

    const WRITES: WriteSet = Output::WRITES;
    const CHILD: Option<&'static Layout> = G::__LAYOUT;

    async fn call<'c>(
        self,
        state: &'c S,
        ctx: &'c Context<D>,
        argument: Input::Argument,
    ) -> Result<(Update<S>, Exit<G>), BoxError> {
        let mapped = self.borrow();
        let engine = mapped.graph.engine(&ctx.deps);
        let input = mapped.input.make(state, argument);
        let end = ctx.run_subgraph(engine, input, Relation::Mapped).await?;
        Ok((mapped.output.make(end.state, &end.exit), end.exit))
    }
}

// Rust infers a closure's parameter types only from a direct `Fn` bound, so `graph!` passes the
// closures that are written inside `.map(..)` through these functions.

pub fn input_1<P, C, F: Fn(&P) -> C>(input: F) -> F {
    input
}

pub fn input_2<P, C, A, F: Fn(&P, A) -> C>(input: F) -> F {
    input
}

pub fn output_1<U, G: Workflow, F: Fn(G::State) -> U>(_: &G, output: F) -> F {
    output
}

pub fn output_2<U, G: Workflow, F: Fn(G::State, Exit<G>) -> U>(_: &G, output: F) -> F {
    output
}
