//! Measures the memory of a check before a deploy, as it goes through 100,000 threads in SQLite. It
//! needs Linux.

use graph_runtime::{
    prelude::*,
    store::{Batch, Claim, Key, Lease, MemoryStore, Store, ThreadId},
};
use graph_sqlite::SqliteStore;
use graph_testing::DeployCheck;
use tokio::task::JoinSet;

const THREADS: usize = 100_000;
const WRITERS: usize = 100;

#[derive(State, Clone, Default)]
struct Order {
    item: String,
}

async fn confirm(_: &Order, ctx: &Context) -> Result<()> {
    Ok(ctx.ask("approve", ()).await?)
}

graph! { Old<Order> { nodes { confirm } START -> confirm -> END; } }
graph! { New<Order> { nodes { review = confirm } START -> review -> END; } }

/// Stores many copies of one paused thread.
async fn fill(store: &SqliteStore) -> Result<()> {
    let original = MemoryStore::new();
    let thread = Old.thread(&original, "original")?;
    let order = Order::update().item("tea".repeat(100));
    assert!(thread.invoke(order).await?.paused().is_some());
    let records = original
        .read(thread.id(), Key::MIN..=Key::MAX, usize::MAX)
        .await?;
    let mut writers = JoinSet::<Result<()>>::new();
    for first in 0..WRITERS {
        let (store, records) = (store.clone(), records.clone());
        writers.spawn(async move {
            for number in (first..THREADS).step_by(WRITERS) {
                let lease = Lease::new(ThreadId::new(number.to_string())?, Lease::MAX_TTL);
                let batch = Batch {
                    put: records.clone(),
                    ..Batch::default()
                };
                store.acquire(&lease, Claim::IfFree).await?;
                store.write(&lease, batch).await?;
            }
            Ok(())
        });
    }
    writers.join_all().await.into_iter().collect()
}

fn resident_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    size.unwrap_or("unknown").trim().to_owned()
}

#[tokio::main]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let store = SqliteStore::open(folder.path().join("threads.db")).await?;
    fill(&store).await?;
    let check = DeployCheck::new(New, &store).on_progress(|report| {
        if [1_000, 10_000, THREADS].contains(&report.checked) {
            println!("{} threads checked: {}", report.checked, resident_memory());
        }
    });
    assert_eq!(check.run().await?.stuck, THREADS);
    Ok(())
}
