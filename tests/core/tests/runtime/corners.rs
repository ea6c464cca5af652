//! Rules of the step loop that only an unusual run shows.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt, future::join};
use graph_runtime::{prelude::*, store::MemoryStore};
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use crate::language::{Walk, trail, visit};

const SECOND: Duration = Duration::from_secs(1);

async fn item(walk: &Walk, ctx: &Context, _: u8) -> Result<Update![Walk: trail]> {
    visit(walk, ctx).await
}

graph! {
    TwoLoops<Walk> {
        nodes { item, visit }
        START -> [for n in 0..0 => item(n), for n in 0..2 => item(n)];
        item -> visit -> END;
    }
}

#[tokio::test]
async fn an_empty_for_takes_no_place_among_the_items_of_another() {
    assert_eq!(trail(TwoLoops).await, "item[0] item[1] visit");
}

graph! {
    LateItems<Walk> {
        nodes { visit, #[defer] item }
        START -> [visit, for n in 0..2 => item(n)];
        visit | item -> END;
    }
}

#[tokio::test]
async fn a_thread_keeps_the_items_of_a_deferred_for() -> Result<()> {
    let thread = LateItems.thread(&MemoryStore::new(), "t")?;
    let pausing = thread.clone().pause_before(LateItems::visit);
    assert!(pausing.invoke(Walk::update()).await?.paused().is_some());
    let walk = thread.resume().await?.done().unwrap();
    assert_eq!(walk.trail, "visit item[0] item[1]");
    Ok(())
}

graph! {
    EarlyExit<Walk> -> u8 {
        nodes { exit = visit, side = visit, last = visit }
        START -> [exit, side];
        exit -> END(1);
        side -> last -> END;
    }
}

#[tokio::test]
async fn a_second_exit_that_an_edit_adds_fails_the_run() -> Result<()> {
    let thread = EarlyExit.thread(&MemoryStore::new(), "t")?;
    let pausing = thread.clone().pause_before(EarlyExit::last);
    assert!(pausing.invoke(Walk::update()).await?.paused().is_some());
    thread.edit(Walk::update()).as_node(EarlyExit::exit).await?;
    assert_eq!(thread.resume().await.unwrap_err().kind(), ErrorKind::Exit);
    Ok(())
}

async fn nap(_: &Walk, _: &Context, _: u8) -> Result<()> {
    sleep(SECOND).await;
    Ok(())
}

graph! {
    Naps<Walk> {
        nodes { before = nap, #[concurrency(1)] limited = nap, after = nap }
        START -> for n in 0..5 => before(n);
        START -> for n in 0..3 => limited(n);
        START -> for n in 0..5 => after(n);
        before | limited | after -> END;
    }
}

#[tokio::test(start_paused = true)]
async fn a_concurrency_limit_holds_back_its_own_node_and_no_other() {
    let start = Instant::now();
    trail(Naps).await;
    assert_eq!(start.elapsed(), 3 * SECOND);
}

graph! { LoneNap<Walk> { nodes { nap } START -> for n in 0..1 => nap(n); nap -> END; } }

#[tokio::test(start_paused = true)]
async fn a_run_returns_once_its_only_worker_is_gone() {
    let run = LoneNap.invoke(Walk::default()).timeout(SECOND / 2);
    let result = timeout(SECOND, run).await.expect("the run should return");
    assert_eq!(result.unwrap_err().kind(), ErrorKind::RunTimeout);
}

async fn spin(walk: &Walk, ctx: &Context<Arc<Notify>>) -> Result<Update<Walk>> {
    assert!(walk.laps < 3, "the run should have stopped");
    if walk.laps == 2 {
        ctx.deps().notify_one();
    }
    Ok(Walk::update().laps(1))
}

graph! {
    Spin<Walk, Arc<Notify>> {
        nodes { spin }
        START -> spin -> if state.laps < 9 { spin } else { END };
    }
}

#[tokio::test]
async fn nodes_that_never_wait_are_cancelled_before_the_next_step() {
    let stop = Arc::new(Notify::new());
    let run = Spin.with(stop.clone()).invoke(Walk::default());
    let error = run.cancel_on(stop.notified_owned()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

#[derive(State, Clone, Debug, Default)]
struct List {
    count: u8,
    #[reduce(append)]
    items: Vec<u8>,
}

async fn push(_: &List, _: &Context, n: u8) -> Result<Update![List: items]> {
    Ok(List::update().items(vec![n]))
}

graph! { Fill<List> { nodes { push } START -> for n in 0..state.count => push(n); push -> END; } }
graph! { Wrapped<List> { nodes { Fill } START -> Fill -> END; } }

#[tokio::test]
async fn a_stream_has_one_update_for_each_item_if_it_asks_for_them() {
    for (count, topics, expected) in [
        (200, Topics::UPDATES, 200),
        (0, Topics::UPDATES, 0),
        (2, Topics::CUSTOM, 0),
    ] {
        let items = Vec::new();
        let events = Wrapped.invoke(List { count, items }).topics(topics);
        let events: Vec<_> = events.stream().collect().await;
        let of_items = events.iter().filter(|event| !event.path.is_empty());
        assert_eq!(of_items.count(), expected, "{count} items");
    }
}

/// Asks, and does not wait for the answer.
async fn hurry(walk: &Walk, ctx: &Context) -> Result<()> {
    assert!(ctx.ask::<u8>("key", ()).now_or_never().is_none());
    match walk.laps {
        0 => Ok(()),
        _ => Err("no answer".into()),
    }
}

/// Asks beside an effect, which holds the pause off.
async fn linger(_: &Walk, ctx: &Context) -> Result<()> {
    let effect = ctx.once("effect", sleep(2 * SECOND).map(Ok));
    _ = join(ctx.ask::<u8>("key", ()), effect).await;
    Ok(())
}

graph! { Hurry<Walk> { nodes { hurry } START -> hurry -> END; } }
graph! { Linger<Walk> { nodes { #[timeout(1s)] linger } START -> linger -> END; } }

#[tokio::test(start_paused = true)]
async fn a_node_that_has_asked_pauses_whether_it_then_returns_fails_or_times_out() -> Result<()> {
    let store = MemoryStore::new();
    for (thread, laps) in [
        (Hurry.thread(&store, "returns")?, 0),
        (Hurry.thread(&store, "fails")?, 1),
        (Linger.thread(&store, "times out")?, 0),
    ] {
        let outcome = thread.invoke(Walk::update().laps(laps)).await?;
        assert_eq!(outcome.paused().unwrap().questions.len(), 1);
    }
    Ok(())
}

#[expect(non_upper_case_globals, reason = "such a name is what is tested")]
const goes_on: bool = true;

graph! {
    OnConstant<Walk> {
        nodes { visit, item }
        START -> visit -> match self::goes_on { true => item(0), false => END };
        item -> END;
    }
}

#[tokio::test]
async fn a_route_reads_a_lower_case_constant_by_its_path() {
    assert_eq!(trail(OnConstant).await, "visit item[0]");
}
