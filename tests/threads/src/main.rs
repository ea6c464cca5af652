//! `thread-worker ledger STORE THREAD` runs the ledger until it is killed, and prints its progress.
//! `thread-worker fixture FILE`, and the same with `approvals` or `desk`, write a fixture in today's format.
//! `thread-worker meddle STORE THREAD HOW` changes a conversation.

use graph_runtime::prelude::*;
use graph_sqlite::SqliteStore;
use graph_thread_tests::{approvals, desk, fixture, ledger, open, talk};

#[tokio::main]
async fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["ledger", place, id] => run_ledger(place, id).await,
        ["meddle", place, id, how] => talk::meddle(&open(place).await?, id, how).await,
        [kind @ ("fixture" | "approvals" | "desk"), path] => {
            let store = SqliteStore::open(path).await?;
            match kind {
                "fixture" => fixture::write(&store).await?,
                "desk" => desk::write(&store).await?,
                _ => approvals::write(&store).await?,
            }
            store.close().await;
            Ok(())
        }
        _ => Err("usage: thread-worker ledger STORE THREAD | meddle STORE THREAD HOW | fixture FILE | approvals FILE | desk FILE".into()),
    }
}

async fn run_ledger(place: &str, id: &str) -> Result<()> {
    let store = open(place).await?;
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
