use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use graph_runtime::prelude::*;
use tokio::{sync::Barrier, time::sleep};

#[derive(State, Clone, Debug, Default, PartialEq)]
struct Found {
    #[reduce(append)]
    items: Vec<usize>,
    #[reduce(merge)]
    by_key: BTreeMap<usize, usize>,
    #[reduce(add)]
    small: u8,
    owner: usize,
}

async fn wait(
    _: &Found,
    ctx: &Context<Vec<u64>>,
    item: usize,
) -> Result<Update![Found: items, by_key]> {
    sleep(Duration::from_millis(ctx.deps()[item])).await;
    Ok(Found::update()
        .items(vec![item])
        .by_key([(item, item), (9, item)].into()))
}

graph! {
    Shuffled<Found, Vec<u64>> {
        nodes { first = wait, each = wait }
        START -> [for item in 1..4 => each(item), first(0)];
        first | each -> END;
    }
}

#[tokio::test(start_paused = true)]
async fn results_do_not_depend_on_which_task_finishes_first() {
    let mut transcripts = Vec::new();
    for delays in [[1, 2, 3, 4], [4, 3, 2, 1], [3, 1, 4, 2]] {
        let transcript = Shuffled
            .with(delays.into())
            .transcript(Found::default())
            .await;
        let found = transcript.result().unwrap();
        assert_eq!(found.items, [0, 1, 2, 3]);
        assert_eq!(
            found.by_key,
            [(0, 0), (1, 1), (2, 2), (3, 3), (9, 3)].into()
        );
        transcripts.push(transcript.to_string());
    }
    transcripts.dedup();
    assert_eq!(transcripts.len(), 1);
}

async fn meet(_: &Found, ctx: &Context<Barrier>, item: usize) -> Result<Update![Found: items]> {
    ctx.deps().wait().await;
    Ok(Found::update().items(vec![item]))
}

graph! {
    Meet<Found, Barrier> {
        nodes { each = meet, other = meet }
        START -> [for item in 0..999 => each(item), other(999)];
        [each, other] -> END;
    }
}

#[tokio::test]
async fn all_the_tasks_of_a_step_run_at_once() {
    let found = Meet
        .with(Barrier::new(1000))
        .invoke(Found::default())
        .await
        .unwrap();
    assert_eq!(found.items, (0..1000).collect::<Vec<_>>());
}

async fn block(_: &Found, ctx: &Context<std::sync::Barrier>, _: u8) -> Result<()> {
    ctx.deps().wait();
    Ok(())
}

graph! { Fork<Found, std::sync::Barrier> { nodes { a = block, b = block } START -> [a(0), b(0)]; a | b -> END; } }
graph! { Spread<Found, std::sync::Barrier> { nodes { block } START -> for n in 0..2 => block(n); block -> END; } }

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn tasks_that_never_yield_get_a_core_each() {
    let barrier = || std::sync::Barrier::new(2);
    for graph in [Fork.with(barrier()).boxed(), Spread.with(barrier()).boxed()] {
        assert_eq!(
            graph.invoke(Found::default()).await.unwrap(),
            Found::default()
        );
    }
}

#[derive(Default)]
struct Gauge {
    limit: usize,
    now: AtomicUsize,
    most: AtomicUsize,
    finished: Mutex<Vec<usize>>,
}

struct Running<'a>(&'a Gauge);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.now.fetch_sub(1, SeqCst);
    }
}

/// Takes `20 - item` seconds, and fails if the item is in the state.
async fn measured(found: &Found, ctx: &Context<Arc<Gauge>>, item: usize) -> Result<()> {
    let gauge = ctx.deps();
    gauge
        .most
        .fetch_max(gauge.now.fetch_add(1, SeqCst) + 1, SeqCst);
    let _running = Running(gauge);
    sleep(Duration::from_secs(20 - item as u64)).await;
    gauge.finished.lock().unwrap().push(item);
    if found.items.contains(&item) {
        Err(format!("no {item}").into())
    } else {
        Ok(())
    }
}

graph! {
    Limited<Found, Arc<Gauge>> {
        nodes { #[concurrency(deps.limit)] measured }
        START -> for item in 0..10 => measured(item);
        measured -> END;
    }
}
graph! { Deep<Found, Arc<Gauge>> { nodes { a = Limited, b = Limited } START -> [a, b] -> END; } }

fn gauge(limit: usize) -> Arc<Gauge> {
    Arc::new(Gauge {
        limit,
        ..Gauge::default()
    })
}

#[tokio::test(start_paused = true)]
async fn concurrency_caps_the_tasks_that_run_at_once() {
    let gauge = gauge(3);
    Limited
        .with(gauge.clone())
        .invoke(Found::default())
        .await
        .unwrap();
    assert_eq!(
        (
            gauge.most.load(SeqCst),
            gauge.finished.lock().unwrap().len()
        ),
        (3, 10)
    );
}

#[tokio::test(start_paused = true)]
async fn after_a_failure_started_tasks_are_awaited_and_the_first_in_order_is_reported() {
    let gauge = gauge(4);
    let input = Found {
        items: vec![1, 3],
        ..Found::default()
    };
    let error = Limited.with(gauge.clone()).invoke(input).await.unwrap_err();
    assert_eq!(error.to_string(), "step 1, node `measured[1]`: no 1");
    assert_eq!(*gauge.finished.lock().unwrap(), [3, 2, 1, 0]);
}

#[tokio::test(start_paused = true)]
async fn no_task_outlives_a_run_that_is_stopped_or_dropped() {
    let gauge = gauge(5);
    let run = || Deep.with(gauge.clone()).invoke(Found::default());
    let second = Duration::from_secs(1);

    assert_eq!(
        run().timeout(second).await.unwrap_err().kind(),
        ErrorKind::RunTimeout
    );
    assert_eq!((gauge.most.load(SeqCst), gauge.now.load(SeqCst)), (10, 0));
    assert_eq!(
        run().cancel_on(sleep(second)).await.unwrap_err().kind(),
        ErrorKind::Cancelled
    );
    assert_eq!(gauge.now.load(SeqCst), 0);

    tokio::time::timeout(second, run()).await.unwrap_err();
    sleep(second * 60).await;
    assert_eq!(
        (gauge.now.load(SeqCst), gauge.finished.lock().unwrap().len()),
        (0, 0)
    );
}

async fn claim(_: &Found, _: &Context<[usize; 2]>, item: usize) -> Result<Update<Found>> {
    let update = Found::update().items(vec![item]);
    Ok(match item {
        0 => update,
        200 => update.small(200),
        _ => update.owner(item),
    })
}

graph! {
    #[allow(write_conflict)]
    Claims<Found, [usize; 2]> {
        nodes { claim }
        START -> for item in *deps => claim(item);
        claim -> END;
    }
}

#[tokio::test]
async fn a_step_applies_whole_or_not_at_all() {
    let run = |items| Claims.with(items).invoke(Found::default());
    assert_eq!(run([0, 7]).await.unwrap().owner, 7);
    for (items, message) in [
        (
            [5, 7],
            "`claim[0]` and `claim[1]` both wrote `owner`, and one would overwrite the other",
        ),
        (
            [200, 200],
            "the reducer of `small` refused a write: the sum overflows",
        ),
    ] {
        let error = run(items).await.unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("step 1, node `claim[1]`: {message}")
        );
        assert_eq!(error.into_state(), Some(Found::default()));
    }
}

async fn idle(_: &Found) -> Result<()> {
    Ok(())
}

graph! {
    Stalls<Found> {
        nodes { left = idle, #[allow(stalled_join)] right = idle }
        START -> if state.owner == 0 { left } else { [left, right] };
        [left, right] -> END;
    }
}

#[tokio::test]
async fn an_allowed_stall_is_an_error_when_run() {
    let error = Stalls.invoke(Found::default()).await.unwrap_err();
    let message = "the run is left at the join [left, right], waiting for `right`, and no branch has reached END";
    assert_eq!(
        (error.kind(), error.to_string()),
        (ErrorKind::StalledJoin, format!("step 1: {message}"))
    );
}

graph! { Hasty<Found, Arc<Gauge>> { nodes { #[timeout(1s)] #[on_error(idle)] Limited } START -> Limited -> END; } }

#[tokio::test(start_paused = true)]
async fn no_task_outlives_a_run_that_went_on_without_it() {
    let gauge = gauge(5);
    Hasty
        .with(gauge.clone())
        .invoke(Found::default())
        .await
        .unwrap();
    assert_eq!((gauge.most.load(SeqCst), gauge.now.load(SeqCst)), (5, 0));
}

/// Runs of items that only grow the same fields, between items that do more or less.
async fn vary(_: &Found, ctx: &Context<Option<usize>>, item: usize) -> Result<Update<Found>> {
    let update = Found::update().items(vec![item]);
    Ok(match item % 500 {
        _ if *ctx.deps() == Some(item) => update.replace_by_key(BTreeMap::new()),
        0 => update.small(1),
        1..100 => Found::update(),
        100..300 => update,
        _ => update.by_key([(item % 7, item)].into()),
    })
}

graph! {
    #[allow(write_conflict)]
    Wide<Found, Option<usize>> {
        nodes { vary }
        START -> for item in 0..5000 => vary(item);
        vary -> END;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_wide_step_gives_the_same_whether_or_not_it_is_watched() {
    let alone = Wide.with(None).invoke(Found::default()).await.unwrap();
    let written = (0..5000).filter(|item| !(1..100).contains(&(item % 500)));
    assert_eq!(alone.items, written.collect::<Vec<_>>());
    assert_eq!((alone.small, alone.by_key[&(4999 % 7)]), (10, 4999));
    let watched = Wide.with(None).transcript(Found::default()).await;
    assert_eq!(watched.into_result().unwrap(), alone);

    let clash = Wide.with(Some(4400)).invoke(Found::default()).await;
    let message = clash.unwrap_err().to_string();
    assert!(
        message.contains("`vary[300]` and `vary[4400]` both wrote `by_key`"),
        "{message}"
    );
}
