//! A compiled graph with its deps, behind a trait object.

#![allow(missing_docs, reason = "public only for generated code")]

use std::sync::{Arc, LazyLock};

use super::{
    launch::{Launch, RunResult},
    machine::Machine,
    runner,
    supervise::supervise,
};
use crate::{
    BoxFuture, Context, RunError, State,
    error::Halt,
    step::{
        erased::{Codecs, Erased},
        next::Next,
        task::{Task, TaskOutput},
        translate::Translator,
    },
    task::{policy::Policy, scope::Scope},
    topology::layout::{Layout, Source},
};

pub trait Engine<S: State>: Send + Sync {
    fn layout(&self) -> &'static Layout;
    fn codecs(&self) -> Codecs<S>;
    fn policy(&self, node: usize) -> Policy;
    fn route(&self, from: Source, returned: Option<Erased>, state: &S, next: &mut Next<'_>);
    /// Runs the graph. The future is boxed once for each run, which also keeps `Send` inference
    /// from cycling between graphs.
    fn run(&self, launch: Launch<S>) -> BoxFuture<RunResult<S>>;
    fn run_task(&self, task: LoneTask<S>) -> BoxFuture<LoneResult<S>>;
}

impl<S: State> dyn Engine<S> + '_ {
    pub(crate) fn translator(&self) -> Result<Translator<S>, RunError> {
        Translator::new(self.layout(), self.codecs())
    }
}

/// One task that runs outside the step loop.
pub struct LoneTask<S> {
    pub(crate) task: Task,
    pub(crate) state: Arc<S>,
    pub(crate) step: u64,
    pub(crate) scope: Scope,
}

#[cfg_attr(not(feature = "driver"), allow(dead_code))]
pub struct LoneResult<S: State>(pub(crate) Result<TaskOutput<S>, Halt>);

pub struct Compiled<M: Machine>(pub(crate) Arc<M::Deps>);

/// The deps of a graph that has none. All runs share this one `Arc`, which saves an allocation.
pub fn no_deps() -> Arc<()> {
    static NONE: LazyLock<Arc<()>> = LazyLock::new(Arc::default);
    NONE.clone()
}

pub fn engine<M: Machine>(deps: Arc<M::Deps>) -> Arc<dyn Engine<M::State>> {
    Arc::new(Compiled::<M>(deps))
}

impl<M: Machine> Engine<M::State> for Compiled<M> {
    fn layout(&self) -> &'static Layout {
        M::LAYOUT
    }

    fn codecs(&self) -> Codecs<M::State> {
        M::codecs()
    }

    fn policy(&self, node: usize) -> Policy {
        M::policy(node, &self.0)
    }

    fn route(&self, from: Source, returned: Option<Erased>, state: &M::State, next: &mut Next<'_>) {
        M::route(from, returned, state, &self.0, next);
    }

    fn run(&self, launch: Launch<M::State>) -> BoxFuture<RunResult<M::State>> {
        runner::start::<M>(self.0.clone(), launch)
    }

    fn run_task(&self, lone: LoneTask<M::State>) -> BoxFuture<LoneResult<M::State>> {
        let (mut task, state) = (lone.task, lone.state);
        let mut ctx = Context::within(M::LAYOUT, self.0.clone(), Arc::new(lone.scope), lone.step);
        ctx.task.begin(task.id(M::LAYOUT));
        Box::pin(async move { LoneResult(supervise::<M>(&mut task, &state, &mut ctx).await) })
    }
}
