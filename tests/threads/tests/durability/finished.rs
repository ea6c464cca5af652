//! Work that has finished is kept: across a retry, a restart, and tasks that never yield.

use std::{
    sync::{Arc, Barrier},
    time::Duration,
};

use graph_runtime::store::{MemoryStore, ThreadId};
use graph_testing::hook::Hooked;

use crate::support::{
    tap::{Fault, Tap},
    *,
};

on_every_store! {
    a_retry_can_go_on_from_the_failed_step,
    a_restart_tells_of_the_effects_that_it_abandons,
    a_run_keeps_its_lease_while_its_tasks_block,
}

/// Has an effect, and then fails twice.
async fn stumble(doc: &Doc, ctx: &Context<Calls>) -> Logged {
    let effect = async {
        ctx.deps().add("effect");
        Ok(())
    };
    ctx.once("effect", effect).await?;
    let logged = mark(doc, ctx).await;
    match ctx.deps().count("stumble") {
        ..=2 => Err("a stumble".into()),
        _ => logged,
    }
}

graph! {
    Errand<Doc, Calls> {
        nodes { first = mark, beside = mark, stumble }
        START -> first -> [beside, stumble] -> END;
    }
}

graph! { Wrapped<Doc, Calls> { nodes { errand = Errand.with(deps.clone()) } START -> errand -> END; } }

async fn call(doc: &Doc, ctx: &Context<Calls>) -> Result<Update<Doc>> {
    let errand = Errand.with(ctx.deps().clone());
    Ok(nothing().log(
        ctx.call_resuming("errand", errand, doc.clone(), |_, _, _| {})
            .await?
            .log,
    ))
}

graph! {
    Afresh<Doc, Calls> {
        nodes { #[retry(3, backoff = 1ms)] errand = Wrapped.with(deps.clone()) }
        START -> errand -> END;
    }
}

graph! {
    Resuming<Doc, Calls> {
        nodes { #[retry(3, backoff = 1ms, resume = true)] errand = Wrapped.with(deps.clone()) }
        START -> errand -> END;
    }
}

graph! { Calling<Doc, Calls> { nodes { #[retry(3, backoff = 1ms)] call } START -> call -> END; } }

async fn a_retry_can_go_on_from_the_failed_step(store: AnyStore) -> Result<()> {
    for on_thread in [false, true] {
        let calls = [(); 3].map(|()| Calls::default());
        let graphs = [
            (Afresh.with(calls[0].clone()).boxed(), 3),
            (Resuming.with(calls[1].clone()).boxed(), 1),
            (Calling.with(calls[2].clone()).boxed(), 1),
        ];
        for ((graph, runs), calls) in graphs.into_iter().zip(calls) {
            let doc = match on_thread {
                true => graph
                    .thread(&store, unique())?
                    .invoke(nothing())
                    .await
                    .done(),
                false => graph.invoke(Doc::default()).await?,
            };
            assert_eq!(doc.log, ["first", "beside", "stumble"]);
            let counts = ["first", "beside", "effect", "stumble"].map(|call| calls.count(call));
            assert_eq!(counts, [runs, runs, runs, 3], "{graph:?}");
        }
    }
    Ok(())
}

#[derive(State, Clone, Debug)]
struct Opaque {}

async fn idle(_: &Opaque) -> Result<()> {
    Ok(())
}

graph! { Idle<Opaque> { nodes { idle } START -> idle -> END; } }
graph! { Unsaved<Opaque> { nodes { #[retry(2, resume = true)] idle = Idle } START -> idle -> END; } }

#[tokio::test]
async fn a_retry_cannot_promise_to_go_on_with_what_cannot_be_saved() {
    let result = Unsaved.invoke(Opaque {}).await;
    refused(
        result,
        ErrorKind::Unstorable,
        "`resume = true` has to save the steps of `Idle`",
    );
}

async fn book(doc: &Doc, ctx: &Context<Calls>) -> Result<()> {
    ctx.once("book", async { Ok(doc.title.clone()) })
        .await
        .map(drop)
}

async fn recall(_: &Doc, ctx: &Context<Calls>) -> Result<Update<Doc>> {
    let effects = ctx.abandoned_effects().iter();
    let effects = effects.map(|(key, result)| format!("{key} {result}"));
    Ok(nothing().replace_log(effects.collect()))
}

graph! { Booking<Doc, Calls> { nodes { book, inquire } START -> book -> inquire -> END; } }

graph! {
    Trip<Doc, Calls> {
        nodes { first = mark, recall, booking = Booking.with(deps.clone()) }
        START -> first -> recall -> booking -> END;
    }
}

async fn a_restart_tells_of_the_effects_that_it_abandons(store: AnyStore) -> Result<()> {
    let thread = Trip.with(Calls::default()).thread(&store, "t")?;
    assert!(
        thread
            .invoke(titled("room"))
            .await
            .paused()
            .state
            .log
            .is_empty()
    );
    let second = thread.restart(titled("train")).await.paused();
    assert_eq!(second.state.log, [r#"book "room""#]);

    let stopping = thread.clone().pause_before(Trip::recall);
    stopping.restart(titled("taxi")).await.paused();
    thread.prune(1).await?;
    let third = thread.resume().await.paused();
    assert_eq!(third.state.log, [r#"book "room""#, r#"book "train""#]);

    thread.resume().answer("word", "done").await.done();
    assert!(thread.invoke(nothing()).await.paused().state.log.is_empty());
    Ok(())
}

async fn block(_: &Doc, ctx: &Context<Arc<Barrier>>) -> Result<()> {
    ctx.deps().wait();
    ctx.deps().wait();
    Ok(())
}

graph! { Blocking<Doc, Arc<Barrier>> { nodes { block } START -> block -> END; } }

async fn a_run_keeps_its_lease_while_its_tasks_block(store: AnyStore) -> Result<()> {
    let (barrier, ttl) = (Arc::new(Barrier::new(2)), Duration::from_millis(60));
    let thread = Blocking
        .with(barrier.clone())
        .thread(&store, "t")?
        .lease(ttl);
    let run = std::thread::spawn(move || {
        let one_thread = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        one_thread.unwrap().block_on(thread.invoke(nothing()))
    });
    barrier.wait();
    tokio::time::sleep(ttl * 2).await;
    let id = ThreadId::new("t")?;
    until(async || store.is_leased(&id).await.unwrap()).await;
    barrier.wait();
    run.join().unwrap().done();
    Ok(())
}

const PHOTOS: usize = 60;

/// Computes for longer than the runtime lets finished work go unstored, and notes the writes so far.
async fn resize(_: &Doc, ctx: &Context<(Arc<Hooked<Tap>>, Calls)>, _photo: usize) -> Result<()> {
    let (tap, calls) = ctx.deps();
    calls.add(tap.writes());
    std::thread::sleep(Duration::from_millis(25));
    Ok(())
}

graph! {
    Album<Doc, (Arc<Hooked<Tap>>, Calls)> {
        nodes { resize }
        START -> for photo in 0..PHOTOS => resize(photo);
        resize -> END;
    }
}

#[tokio::test]
async fn tasks_that_never_yield_are_stored_as_they_finish() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store: AnyStore =
        Arc::new(graph_sqlite::SqliteStore::open(folder.path().join("db")).await?);
    let (tap, calls) = (Tap::new(&store, None), Calls::default());
    let thread = Album.with((tap.clone(), calls.clone())).thread(&tap, "t")?;
    thread.invoke(nothing()).await.done();
    assert_eq!(
        calls.all(),
        Vec::from_iter((1..=PHOTOS).map(|writes| writes.to_string()))
    );
    Ok(())
}

async fn hang(_: &Doc, ctx: &Context<Calls>) -> Result<()> {
    ctx.deps().add("ran");
    if ctx.deps().count("ran") == 1 {
        std::future::pending::<()>().await;
    }
    Ok(())
}

graph! { Hanging<Doc, Calls> { nodes { hang } START -> hang -> END; } }

#[tokio::test]
async fn a_dropped_run_holds_up_only_its_own_store() -> Result<()> {
    let [slow, other] = [(); 2].map(|()| Arc::new(MemoryStore::new()) as AnyStore);
    // The lease, a read and the input come before the release.
    let (tap, calls) = (Tap::new(&slow, Some((3, Fault::Stall))), Calls::default());
    let (graph, id) = (Hanging.with(calls.clone()), unique());
    let dropped = graph.thread(&tap, &id)?.lease(Duration::from_secs(3600));
    tokio::select! {
        outcome = dropped.invoke(nothing()) => panic!("the node hangs: {outcome:?}"),
        () = until(async || calls.count("ran") == 1) => {}
    }
    until(async || tap.calls() == 4).await;

    let elsewhere = graph.thread(&other, &id)?.lease(Duration::from_secs(3600));
    let unhindered = async {
        elsewhere.invoke(nothing()).await.done();
        elsewhere.status().await
    };
    let status = tokio::time::timeout(Duration::from_secs(120), unhindered).await??;
    assert_eq!(status.phase, Phase::Done);

    let (resumed, ()) = tokio::join!(biased; dropped.resume(), async { tap.revive() });
    resumed.done();
    Ok(())
}
