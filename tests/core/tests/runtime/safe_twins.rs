//! For each refused graph in `tests/ui`, one that is much like it and must compile.

use graph_runtime::prelude::*;

use crate::language::{Walk, show, trail, visit};

/// May write any field, so it must never share a step.
async fn wide<D>(_: &Walk, ctx: &Context<D>) -> Result<Update<Walk>> {
    Ok(Walk::update().trail(ctx.id().to_string()).laps(1))
}

async fn reset(_: &Walk) -> Result<Update![Walk: replace laps]> {
    Ok(Walk::update().replace_laps(0))
}

graph! { SeparateFields<Walk> { nodes { reset, visit, wide } START -> [reset, visit] -> wide -> END; } }

graph! {
    ExclusiveArms<Walk> {
        nodes { a = wide, b = wide, c = wide, c2 = wide, merge = wide }
        START -> match state.laps { 0 => a, 1 => b, _ => c };
        c -> c2;
        a | b | c2 -> merge -> if state.laps < 3 { c } else { END };
    }
}

graph! {
    DifferentSteps<Walk> {
        nodes { early = reset, a = visit, b = visit, late = reset }
        START -> [early, a];
        early -> b;
        a -> late;
        [b, late] -> END;
    }
}

graph! {
    DeferInPlaceOfJoin<Walk> {
        nodes { left = visit, right = visit, further = visit, #[defer] merge = wide }
        START -> if state.laps > 0 { left } else { [left, right] };
        right -> further;
        left | further -> merge -> END;
    }
}

graph! {
    SkippedBranchEnds<Walk> {
        nodes { left = visit, route = visit, right = visit, merge = wide }
        START -> [left, route];
        route -> if state.laps == 0 { END } else { right };
        [left, right] -> merge -> END;
    }
}

graph! {
    JoinAcrossLaps<Walk> {
        nodes { turn = visit, left = wide, right = wide }
        START -> turn -> match state.laps { 0 => left, 1 => right, _ => END };
        left | right -> turn;
        [left, right] -> END;
    }
}

graph! {
    EvenMergeInALoop<Walk> {
        nodes { a1 = visit, a2 = visit, b1 = visit, b2 = visit, merge = wide, retry = wide }
        START -> [a1, b1];
        a1 -> a2 -> merge;
        b1 -> b2 -> merge;
        merge -> if state.laps < 2 { retry } else { END };
        retry -> [a1, b1];
    }
}

graph! {
    AllowedUnevenMerge<Walk> {
        nodes { a = visit, b = visit, #[allow(uneven_merge)] merge = visit }
        START -> [a, merge];
        a -> b -> merge -> END;
    }
}

graph! { Team<Walk> { nodes { visit, again = visit } START -> visit -> again -> END; } }
graph! {
    ReducedFanOutAndSubgraph<Walk> {
        nodes { show, Team, reset }
        START -> [for n in 0..2 => show(n.to_string()), Team, reset];
        [show, Team, reset] -> END;
    }
}

#[tokio::test]
async fn safe_graphs_run() {
    for (graph, expected) in [
        (SeparateFields.boxed(), "visit wide"),
        (ExclusiveArms.boxed(), "a merge c c2 merge"),
        (DifferentSteps.boxed(), "a b"),
        (DeferInPlaceOfJoin.boxed(), "left right further merge"),
        (SkippedBranchEnds.boxed(), "left route"),
        (JoinAcrossLaps.boxed(), "turn left turn right turn"),
        (
            EvenMergeInALoop.boxed(),
            "a1 b1 a2 b2 merge retry a1 b1 a2 b2 merge",
        ),
        (AllowedUnevenMerge.boxed(), "a merge b merge"),
        (ReducedFanOutAndSubgraph.boxed(), "0 1 visit again"),
    ] {
        assert_eq!(trail(&graph).await, expected, "{graph:?}");
    }
}

graph! {
    OneExit<Walk> -> u32 {
        nodes { left = visit, right = visit, log = visit }
        START -> [left, right, log];
        log -> END;
        [left, right] -> if state.laps > 0 { END(0) } else { END(7) };
    }
}

#[tokio::test]
async fn a_side_branch_may_end_without_an_exit() {
    assert_eq!(OneExit.invoke(Walk::default()).await.unwrap().1, 7);
}

#[derive(State, Clone, Default)]
struct Outer {
    #[reduce(nested)]
    walk: Walk,
}

async fn step(_: &Outer) -> Result<Update![Outer: walk]> {
    Ok(Outer::update().walk(Walk::update().laps(1)))
}

graph! { NestedReducers<Outer> { nodes { step, again = step } START -> [step, again] -> END; } }

#[tokio::test]
async fn a_nested_state_without_plain_fields_can_be_written_in_parallel() {
    assert_eq!(
        NestedReducers
            .invoke(Outer::default())
            .await
            .unwrap()
            .walk
            .laps,
        2
    );
}

/// The checks on these types must not wait on the impls that wait on the checks.
#[derive(State, Clone, Default)]
struct Careful {
    cache: std::sync::Arc<std::sync::Mutex<u32>>,
    pending: Held,
    #[reduce(add)]
    total: u32,
}

#[derive(Clone, Default)]
struct Held(Option<Box<Update<Careful>>>);

#[derive(Default)]
struct Itself(std::sync::OnceLock<graph_runtime::WithDeps<HoldsItself>>);

async fn count(state: &Careful, ctx: &Context<Itself>) -> Result<Update![Careful: total]> {
    let is_empty = state.pending.0.is_none() && ctx.deps().0.get().is_none();
    Ok(Careful::update().total(*state.cache.lock().unwrap() + u32::from(is_empty)))
}

graph! { HoldsItself<Careful, Itself> { nodes { count } START -> count -> END; } }

#[tokio::test]
async fn a_state_may_hold_its_own_update_and_deps_their_own_graph() {
    let run = HoldsItself
        .with(Itself::default())
        .invoke(Careful::default());
    assert_eq!(run.await.unwrap().total, 1);
}

fn is_done(walk: &Walk) -> bool {
    walk.laps > 1
}

async fn later(_: &Walk, _: &Context<&str>, work: BoxFuture) -> Result<Update![Walk: laps]> {
    Ok(Walk::update().laps(work.await))
}

type BoxFuture = std::pin::Pin<Box<dyn Future<Output = u32> + Send + Sync>>;

graph! {
    RoutesOnAFunction<Walk, &'static str> {
        nodes { later, visit }
        START -> visit -> match is_done(state) {
            true => END,
            false => later(Box::pin(async { std::future::ready(2).await })),
        };
        later -> visit;
    }
}

#[tokio::test]
async fn a_route_may_call_a_function_and_an_argument_may_await() {
    assert_eq!(trail(RoutesOnAFunction.with("")).await, "visit visit");
}

async fn sleeps(_: &Walk) -> Result<()> {
    tokio::time::sleep(std::time::Duration::from_hours(100)).await;
    Ok(())
}

graph! { Days<Walk> { nodes { #[timeout(3d)] sleeps } START -> sleeps -> END; } }

#[tokio::test(start_paused = true)]
async fn a_timeout_can_be_given_in_days() {
    let start = tokio::time::Instant::now();
    let error = Days.invoke(Walk::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NodeTimeout);
    assert_eq!(start.elapsed().as_secs(), 3 * 24 * 3600);
}
