//! A server that restarts and a disk that fills. These disturb other tests, so they run alone.

use std::{fs, io, path::Path, process::Command};

use graph_runtime::{Run, store::StoreError};
use graph_thread_tests::{
    ledger::{self, Books, Ledger, Plan},
    open,
};

use crate::support::*;

/// Runs until it fails, calling `disturb` after step 10. Gives the last acknowledged step.
async fn run_into_failure(
    run: Run<Outcome<Ledger>>,
    disturb: impl FnOnce() + Send + 'static,
) -> Result<(u64, RunError)> {
    let mut events = run.step_limit(u64::MAX).topics(Topics::STEPS).stream();
    let (mut acknowledged, mut disturb, mut disturbing) = (0, Some(disturb), None);
    while let Some(event) = events.next().await {
        if event.path.is_empty() && matches!(event.kind, EventKind::StepEnd { .. }) {
            acknowledged = event.step;
            if let Some(disturb) = disturb.take_if(|_| acknowledged == 10) {
                disturbing = Some(tokio::task::spawn_blocking(disturb));
            }
        }
    }
    let error = events.finish().await.unwrap_err();
    disturbing
        .ok_or_else(|| format!("too soon: {error}"))?
        .await?;
    Ok((acknowledged, error))
}

fn start(store: &AnyStore, id: &str) -> Result<Run<Outcome<Ledger>>> {
    let endless = Books.with(Plan::new(u64::MAX, drop));
    Ok(endless.thread(store, id)?.invoke(Ledger::update()))
}

/// Checks that nothing acknowledged was lost, and finishes the run through the same store.
async fn recover(store: &AnyStore, id: &str, acknowledged: u64) -> Result<()> {
    let laps = acknowledged / ledger::STEPS_PER_LAP + 3;
    let thread = Books.with(Plan::new(laps, drop)).thread(store, id)?;
    let status = thread.status().await?;
    assert!(status.checkpoint.step >= acknowledged);
    assert_eq!(status.state, ledger::expected(status.checkpoint.step));
    let finished = thread.take_over().resume().await.done();
    assert_eq!(finished, ledger::expected(laps * ledger::STEPS_PER_LAP));
    Ok(())
}

fn pg_ctl(action: &str) {
    let command = format!("{} {action}", var("GRAPH_POSTGRES_CTL"));
    let status = Command::new("sh").args(["-c", &command]).status();
    assert!(status.unwrap().success(), "{command}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL to itself"]
async fn postgres_restarts_in_mid_run() -> Result<()> {
    let store = open(&var("GRAPH_POSTGRES_URL")).await?;
    // `immediate` is a crash: the server must recover from its log.
    for stop in ["stop -m fast", "stop -m immediate"] {
        let id = unique();
        let (acknowledged, error) = run_into_failure(start(&store, &id)?, || pg_ctl(stop)).await?;
        let while_down = start(&store, &unique())?.await;
        pg_ctl("start");
        for error in [error, while_down.unwrap_err()] {
            let unavailable = matches!(error.find(), Some(StoreError::Unavailable(_)));
            assert!(unavailable && error.kind() == ErrorKind::Store, "{error:?}");
        }
        recover(&store, &id, acknowledged).await?;
    }
    Ok(())
}

/// With relaxed durability the server may lose its last steps, and the run must not build on them.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL to itself"]
async fn only_a_crash_of_postgres_ends_a_waiting_runs_lease() -> Result<()> {
    use graph_runtime::store::{Batch, Claim, Lease, ThreadId};

    let store = open(&var("GRAPH_POSTGRES_URL")).await?;
    let lease = Lease::new(ThreadId::new(unique())?, Lease::MAX_TTL);
    store.acquire(&lease, Claim::IfFree).await?;
    pg_ctl("restart -m fast");
    store.write(&lease, Batch::default()).await?;
    pg_ctl("restart -m immediate");
    let written = store.write(&lease, Batch::default()).await;
    assert!(matches!(written, Err(StoreError::LeaseLost)), "{written:?}");
    Ok(())
}

async fn fill_the_disk_under(place: &str) -> Result<()> {
    let (store, id) = (open(place).await?, unique());
    let ballast = Path::new(&var("GRAPH_SMALL_DISK")).join("ballast");
    let mut file = fs::File::create(&ballast)?;
    let fill = move || _ = io::copy(&mut io::repeat(0), &mut file);

    let (acknowledged, error) = run_into_failure(start(&store, &id)?, fill).await?;
    fs::remove_file(ballast)?;
    assert_eq!(error.kind(), ErrorKind::Store);
    assert!(
        matches!(error.find(), Some(StoreError::Full(_))),
        "{error:?}"
    );
    recover(&store, &id, acknowledged).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a small disk to itself"]
async fn the_disk_fills_under_sqlite() -> Result<()> {
    fill_the_disk_under(&format!("{}/{}.db", var("GRAPH_SMALL_DISK"), unique())).await
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL, and a small disk to itself"]
async fn the_disk_fills_under_postgres() -> Result<()> {
    fill_the_disk_under(&var("GRAPH_POSTGRES_SMALL_URL")).await
}
