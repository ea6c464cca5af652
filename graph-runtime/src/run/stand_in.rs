//! Applies a test's [`Overrides`](crate::task::overrides::Overrides) to a run.

use super::{
    attempt::{Attempt, attempt},
    inline::Either,
    machine::Machine,
};
use crate::{
    BoxError, Context, TaskContext,
    error::Halt,
    step::{
        frontier::Frontier,
        task::{Input, Task, TaskOutput},
    },
    task::overrides::within_attempt,
};

/// An [`attempt`] of the node, or of whatever takes its place.
pub(super) fn attempt_or_stand_in<'a, M: Machine>(
    callee: usize,
    input: &'a mut Input,
    state: &'a M::State,
    ctx: &'a Context<M::Deps>,
    output: &'a mut TaskOutput<M::State>,
) -> impl Future<Output = Result<(), Halt>> {
    let node = ctx.id().node;
    let mut stand_ins = ctx
        .scope
        .run
        .overrides
        .iter()
        .flat_map(|overrides| &overrides.stand_ins);
    let stand_in = stand_ins.find(|stand_in| match callee == node.index {
        true => stand_in.replaces(node),
        false => stand_in.replaces_fallbacks(),
    });
    let Some(stand_in) = stand_in else {
        let work = attempt::<M>(callee, input, state, ctx, output);
        return within_attempt(ctx, Either::Left { work });
    };
    let work = Box::pin(async move {
        let (update, returned) = stand_in.call(state, ctx, input.take()).await?;
        output.update = *update
            .downcast()
            .map_err(|_| "the stub is of another state")?;
        output.returned = M::LAYOUT.nodes[node.index]
            .binds_returned
            .then_some(returned);
        Ok::<_, BoxError>(())
    });
    let work = Attempt::new(work, ctx);
    within_attempt(ctx, Either::Right { work })
}

/// The frontier that a run is to begin with, if that is not what follows `START`.
pub(super) fn first_frontier(ctx: &TaskContext) -> Option<Frontier> {
    let (node, argument) = ctx.scope.run.overrides.as_ref()?.start.as_ref()?;
    let input = argument().map_or(Input::Plain, |argument| Input::Item(0, argument));
    let next = vec![Task {
        node: node.index,
        input,
    }];
    Some(Frontier {
        next,
        waiting: None,
    })
}

/// Whether the run is to end after its next step.
pub(super) fn is_last_step(ctx: &TaskContext, frontier: &Frontier) -> bool {
    let stop = ctx
        .scope
        .run
        .overrides
        .as_ref()
        .and_then(|overrides| overrides.stop);
    stop.is_some_and(|stop| frontier.next.iter().any(|task| task.node == stop.index))
}
