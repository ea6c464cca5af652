//! One writer for each thread, and runs that stop in mid-step.

use std::{sync::Arc, time::Duration};

use graph_runtime::Thread;
use tokio::sync::{Semaphore, oneshot};

use crate::support::{
    tap::{Fault, Tap},
    *,
};

on_every_store! {
    a_second_writer_is_refused_before_it_runs_a_node,
    a_live_run_renews_its_lease,
    a_stalled_former_owner_cannot_commit,
    a_crashed_owners_lease_expires,
    cancelling_keeps_finished_steps_and_tasks,
    dropping_a_run_keeps_them_too,
}

/// Lets the node `slow` finish once it is opened.
struct Gate {
    calls: Calls,
    open: Semaphore,
}

async fn quick(_: &Doc, ctx: &Context<Arc<Gate>>) -> Logged {
    ctx.deps().calls.add(ctx.id());
    log(ctx.id().to_string())
}

async fn slow(doc: &Doc, ctx: &Context<Arc<Gate>>) -> Logged {
    let logged = quick(doc, ctx).await;
    _ = ctx.deps().open.acquire().await?;
    logged
}

graph! {
    Gated<Doc, Arc<Gate>> {
        nodes { first = quick, quick, slow }
        START -> first -> [quick, slow] -> END;
    }
}

const WHOLE: [&str; 3] = ["first", "quick", "slow"];

/// One process's view of the thread.
fn process(store: &AnyStore, open: bool) -> Result<(Thread<Doc>, Arc<Gate>)> {
    let gate = Arc::new(Gate {
        calls: Calls::default(),
        open: Semaphore::new(open.into()),
    });
    let thread = Gated.with(gate.clone()).thread(store, "t")?;
    Ok((thread.lease(Duration::from_secs(600)), gate))
}

async fn until_only_slow_is_left(thread: &Thread<Doc>) {
    until(async || (thread.status().await).is_ok_and(|status| status.next == ["slow"])).await;
}

async fn a_second_writer_is_refused_before_it_runs_a_node(store: AnyStore) -> Result<()> {
    let ((owner, gate), (rival, rivals)) = (process(&store, false)?, process(&store, true)?);
    let run = tokio::spawn(owner.invoke(nothing()));
    until_only_slow_is_left(&rival).await;

    assert_eq!(rival.status().await?.phase, Phase::Running);
    refused(rival.resume().await, ErrorKind::Busy, "another run");
    refused(rival.restart(nothing()).await, ErrorKind::Busy, "");
    refused(rival.edit(nothing()).await, ErrorKind::Busy, "");
    for result in [
        rival.prune(1).await,
        rival.close().await,
        rival.delete().await,
    ] {
        refused(result, ErrorKind::Busy, "");
    }
    assert!(rivals.calls.all().is_empty());
    gate.open.add_permits(1);
    assert_eq!(run.await?.done().log, WHOLE);
    Ok(())
}

async fn a_live_run_renews_its_lease(store: AnyStore) -> Result<()> {
    let ((owner, gate), ttl) = (process(&store, false)?, Duration::from_millis(60));
    let run = tokio::spawn(owner.clone().lease(ttl).invoke(nothing()));
    until_only_slow_is_left(&owner).await;
    tokio::time::sleep(ttl * 2).await;
    until(async || owner.status().await.unwrap().phase == Phase::Running).await;
    gate.open.add_permits(1);
    assert_eq!(run.await?.done().log, WHOLE);
    Ok(())
}

async fn a_stalled_former_owner_cannot_commit(store: AnyStore) -> Result<()> {
    let ((stalled, gate), (heir, heirs)) = (process(&store, false)?, process(&store, true)?);
    let run = tokio::spawn(stalled.invoke(nothing()));
    until_only_slow_is_left(&heir).await;

    assert_eq!(heir.take_over().resume().await.done().log, WHOLE);
    assert_eq!(heirs.calls.all(), ["slow"]);
    let before = records(&store, "t").await?;
    gate.open.add_permits(1);
    refused(run.await?, ErrorKind::LeaseLost, "");
    assert_eq!(records(&store, "t").await?, before);
    Ok(())
}

async fn a_crashed_owners_lease_expires(store: AnyStore) -> Result<()> {
    let crashing: AnyStore = Tap::new(&store, Some((4, Fault::Crash)));
    let ((crashed, _), (heir, _)) = (process(&crashing, true)?, process(&store, true)?);
    let stopped = heir.clone().pause_before(Gated::first);
    stopped.invoke(nothing()).await.paused();
    let run = crashed.lease(Duration::from_millis(200)).resume();
    refused(run.await, ErrorKind::Store, "injected");

    until(async || heir.status().await.unwrap().phase != Phase::Running).await;
    assert_eq!(heir.resume().await.done().log, WHOLE);
    Ok(())
}

async fn cancelling_keeps_finished_steps_and_tasks(store: AnyStore) -> Result<()> {
    let (thread, _gate) = process(&store, false)?;
    let (cancel, cancelled) = oneshot::channel::<()>();
    let run = tokio::spawn(thread.invoke(nothing()).cancel_on(cancelled));
    until_only_slow_is_left(&thread).await;
    drop(cancel);
    refused(run.await?, ErrorKind::Cancelled, "");
    only_slow_runs_on_resume(&store).await
}

async fn dropping_a_run_keeps_them_too(store: AnyStore) -> Result<()> {
    let (thread, _gate) = process(&store, false)?;
    tokio::select! {
        outcome = thread.invoke(nothing()) => panic!("the gate is shut: {outcome:?}"),
        () = until_only_slow_is_left(&thread) => {}
    }
    only_slow_runs_on_resume(&store).await
}

async fn only_slow_runs_on_resume(store: &AnyStore) -> Result<()> {
    let (thread, gate) = process(store, true)?;
    let status = thread.status().await?;
    assert_eq!(status.phase, Phase::Stopped);
    assert_eq!(status.state.log, ["first"]);
    assert_eq!(thread.resume().await.done().log, WHOLE);
    assert_eq!(gate.calls.all(), ["slow"]);
    Ok(())
}

/// On one runtime thread, so that `slow` has queued its result by the time that the test wakes.
#[tokio::test]
async fn dropping_a_run_keeps_a_result_that_waited_behind_another() -> Result<()> {
    let store: AnyStore = Arc::new(graph_runtime::store::MemoryStore::new());
    // The lease, a read, the input and `first` come before the write of `quick`.
    let tap = Tap::new(&store, Some((4, Fault::Stall)));
    let (thread, gate) = process(&(tap.clone() as AnyStore), true)?;
    tokio::select! {
        outcome = thread.invoke(nothing()) => panic!("the store has stalled: {outcome:?}"),
        () = until(async || gate.calls.all() == WHOLE) => tap.revive(),
    }
    assert_eq!(thread.resume().await.done().log, WHOLE);
    assert_eq!(gate.calls.all(), WHOLE);
    Ok(())
}
