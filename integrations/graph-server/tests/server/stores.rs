//! The server's own records: their format, and keeping them in PostgreSQL.

use std::time::Duration;

use graph_runtime::{
    Graph, State,
    store::{Batch, Claim, Key, Lease, MemoryStore, Record, Store, ThreadId},
};
use graph_server::Limits;
use serde_json::{Value, json};

use crate::{
    client::{Client, order, request},
    graphs::{Asker, Story, builder, postgres},
};

/// A record of each kind, as its thread, its key and the JSON that follows the version's byte. Never
/// edit it: when the format changes, add another.
const FORMAT_1: &str = include_str!("../fixtures/catalog-1.json");

pub async fn load(store: &impl Store, version: u8) {
    let records: Vec<(String, u64, u64, Value)> = serde_json::from_str(FORMAT_1).unwrap();
    for (thread, checkpoint, entry, json) in records {
        let lease = Lease::new(ThreadId::new(thread).unwrap(), Duration::from_secs(60));
        let key = Key::new(checkpoint, entry);
        let bytes = [&[version], json.to_string().as_bytes()].concat();
        let mut batch = Batch::default();
        batch.put.push(Record { key, bytes });
        store.acquire(&lease, Claim::IfFree).await.unwrap();
        store.write(&lease, batch).await.unwrap();
        store.release(&lease).await.unwrap();
    }
}

async fn format_1_is_read_and_its_runs_go_on(store: impl Store + Clone) {
    let asked = Asker.thread(&store, "b").unwrap().invoke(Story::update());
    assert!(asked.await.unwrap().paused().is_some());
    load(&store, 1).await;
    let client = Client::of(builder(store)).await;

    let thread = client.get("/threads/a").await;
    assert_eq!(thread["metadata"]["owner"], "ann");
    assert_eq!(thread["created_at"], "2026-01-01T00:00:00.000000Z");
    let run = |n| format!("runs/019b76da-a800-7000-8000-00000000000{n}");
    let failed = client.get(&format!("/threads/a/{}", run(1))).await;
    assert_eq!(failed["status"], "error");
    assert_eq!(failed["error"]["message"], "no luck");

    let paused = client.get(&format!("/threads/a/{}/join", run(2))).await;
    assert_eq!(paused["log"], json!(["plan"]));
    assert_eq!(paused["plan"], "about owls");
    let answered = client.get(&format!("/threads/b/{}/join", run(3))).await;
    assert_eq!(answered["log"], json!(["plan", "Approve"]));
}

#[tokio::test(start_paused = true)]
async fn format_1_is_read_in_memory() {
    format_1_is_read_and_its_runs_go_on(MemoryStore::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn format_1_is_read_in_postgres() {
    format_1_is_read_and_its_runs_go_on(postgres("format").await).await;
}

#[tokio::test]
async fn a_later_format_is_refused() {
    let store = MemoryStore::new();
    load(&store, u8::MAX).await;
    let client = Client::of(builder(store)).await;
    let response = client.send(request("GET", "/threads/a"), ()).await;
    assert_eq!(response.status(), 500);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_servers_share_postgres_and_one_takes_over() {
    let mut limits = Limits::default();
    limits.drain = Duration::ZERO;
    let first = Client::of(builder(postgres("shared").await).limits(limits)).await;
    let second = Client::of(builder(postgres("shared").await)).await;

    let nap = order("sleeper", json!({ "amount": 3600 }));
    let run = first.start("a", &nap).await;
    assert_eq!(second.post("/threads/a/runs", &nap).await.0, 409);
    let cancel = format!("{run}/cancel?wait=1");
    assert_eq!(second.post(&cancel, &json!({})).await.0, 409);

    first.server.shutdown().await;
    // Only the server that has a run can cancel it.
    let taken_over = async {
        while second.post(&cancel, &json!({})).await.0 != 204 {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let patience = Duration::from_secs(120);
    tokio::time::timeout(patience, taken_over).await.unwrap();
    assert_eq!(first.get(&run).await["status"], "interrupted");
}
