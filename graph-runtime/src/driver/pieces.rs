//! What only a driver asks of a compiled graph.

#![allow(missing_docs, reason = "public only for generated code")]

use std::sync::Arc;

use crate::{
    Context, State,
    error::Halt,
    machine::{Done, Machine},
    node::policy::Policy,
    run::{
        engine::{BoxFuture, Compiled},
        frontier::Task,
        scope::{LazyScope, Scope},
        task::supervise,
    },
};

pub trait Pieces<S: State> {
    fn policy(&self, node: usize) -> Policy;
    fn run_task(&self, task: LoneTask, state: Arc<S>) -> BoxFuture<LoneResult<S>>;
}

/// One task that runs outside the step loop.
pub struct LoneTask {
    pub(crate) task: Task,
    pub(crate) step: u64,
    pub(crate) scope: Scope,
}

pub struct LoneResult<S: State>(pub(crate) Result<Done<S>, Halt>);

impl<M: Machine> Pieces<M::State> for Compiled<M> {
    fn policy(&self, node: usize) -> Policy {
        M::policy(node, &self.0)
    }

    fn run_task(&self, lone: LoneTask, state: Arc<M::State>) -> BoxFuture<LoneResult<M::State>> {
        let mut ctx = Context::within(M::LAYOUT, self.0.clone(), LazyScope::new(lone.scope));
        let mut task = lone.task;
        ctx.task.step = lone.step;
        ctx.task.begin(task.id(M::LAYOUT));
        Box::pin(async move { LoneResult(supervise::<M>(&mut task, &state, &mut ctx).await) })
    }
}
