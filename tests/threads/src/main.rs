//! `thread-worker ledger STORE THREAD` runs the ledger until it is killed, and prints its progress.
//! `thread-worker fixture FILE` and `thread-worker approvals FILE` write a fixture in today's format.

use graph_runtime::prelude::*;
use graph_sqlite::SqliteStore;
use graph_thread_tests::{approvals, fixture, ledger};

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["ledger", place, id] => run_ledger(place, id).await,
        [kind @ ("fixture" | "approvals"), path] => {
            let store = SqliteStore::open(path).await?;
            match kind {
                "fixture" => fixture::write(&store).await?,
                _ => approvals::write(&store).await?,
            }
            store.close().await;
            Ok(())
        }
        _ => Err("usage: thread-worker ledger STORE THREAD | fixture FILE | approvals FILE".into()),
    }
}

async fn run_ledger(place: &str, id: &str) -> Result<()> {
    let store = graph_thread_tests::open(place).await?;
    let report = |line: String| println!("{line}");
    let graph = ledger::Books.with(ledger::Plan::new(u64::MAX, report));
    let thread = graph.thread(&store, id)?.take_over();
    let run = match thread.status().await {
        Err(error) if error.kind() == ErrorKind::NotFound => thread.invoke(Default::default()),
        status => status.map(|_| thread.resume())?,
    };
    let mut events = run.topics(Topics::STEPS).stream();
    while let Some(event) = events.next().await {
        if event.path.is_empty() && matches!(event.kind, EventKind::StepEnd { .. }) {
            report(format!("acknowledged {}", event.step));
        }
    }
    _ = events.finish().await?;
    Ok(())
}
