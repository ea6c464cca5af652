//! Searches, and moving a catalog into tables.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use async_trait::async_trait;
use graph_runtime::{
    Graph, State,
    store::{MemoryStore, Store, StoreError},
};
use graph_server::Server;
use graph_testing::hook::{Call, Hook, Hooked, Reply};
use serde_json::{Value, json};

use crate::{
    client::{Client, order, request},
    company::{Base, on_catalogs, until},
    graphs::{Asker, Story, builder, with_graphs},
    queue::napping,
    stores::load,
};

on_catalogs!([store, sqlite, postgres] searches_agree, a_long_search_misses_nothing, the_releases_records_open);
on_catalogs!([sqlite, postgres] all_that_a_store_kept_moves_once);

async fn found(client: &Client, search: Value) -> Vec<String> {
    let threads = client.ok("POST", "/threads/search", search).await;
    threads
        .as_array()
        .unwrap()
        .iter()
        .map(|thread| thread["thread_id"].as_str().unwrap().into())
        .collect()
}

async fn searches_agree(base: Base) {
    let client = base.serve().await;
    for name in ["d", "b", "e", "a", "c"] {
        client
            .ok(
                "POST",
                "/threads",
                json!({ "thread_id": name, "metadata": { "vowel": "ae".contains(name) } }),
            )
            .await;
    }
    napping(&client, "c").await;
    for (name, graph) in [("a", "broken"), ("e", "asker"), ("b", "writer")] {
        client
            .ok(
                "POST",
                &format!("/threads/{name}/runs/wait"),
                order(graph, json!({ "topic": format!("Owl {name}") })),
            )
            .await;
    }
    let created = client.get("/threads/e").await["created_at"].take();
    for (search, expected) in [
        (json!({}), "caebd"),
        (
            json!({ "sort_order": "asc", "offset": 1, "limit": 2 }),
            "be",
        ),
        (json!({ "sort_by": "thread_id" }), "edcba"),
        (json!({ "sort_by": "updated_at", "limit": 3 }), "bea"),
        (json!({ "status": "idle" }), "bd"),
        (json!({ "status": "busy" }), "c"),
        (json!({ "status": "error" }), "a"),
        (
            json!({ "status": "interrupted", "metadata": { "graph_id": "asker" } }),
            "e",
        ),
        (
            json!({ "status": "interrupted", "metadata": { "graph_id": "writer" } }),
            "",
        ),
        (json!({ "metadata": { "graph_id": "nobody" } }), ""),
        (json!({ "metadata": { "vowel": true } }), "ae"),
        (json!({ "values": { "topic": "Owl b" } }), "b"),
        (json!({ "text": "oWL" }), "aeb"),
        (json!({ "created_after": created }), "cae"),
        (json!({ "created_before": created }), "bd"),
        (json!({ "ids": ["d", "a", "d", "x"] }), "ad"),
    ] {
        assert_eq!(
            found(&client, search.clone()).await.concat(),
            expected,
            "{search}"
        );
        if search.get("limit").is_none() {
            assert_eq!(
                client.ok("POST", "/threads/count", search).await,
                expected.len()
            );
        }
    }
    client.ok("DELETE", "/threads/b", Value::Null).await;
    client
        .ok("POST", "/threads", json!({ "thread_id": "b" }))
        .await;
    assert_eq!(found(&client, json!({})).await.concat(), "bcaed");
}

async fn a_long_search_misses_nothing(base: Base) {
    let client = base.serve().await;
    for number in 0..30 {
        client
            .ok(
                "POST",
                "/threads",
                json!({ "thread_id": format!("{number:02}"), "metadata": { "ones": number % 10 } }),
            )
            .await;
    }
    for (sort_by, order) in [
        ("created_at", "desc"),
        ("updated_at", "asc"),
        ("thread_id", "desc"),
    ] {
        let search = json!({ "metadata": { "ones": 4 }, "limit": 3, "sort_by": sort_by, "sort_order": order });
        let expected = if order == "asc" {
            ["04", "14", "24"]
        } else {
            ["24", "14", "04"]
        };
        assert_eq!(found(&client, search).await, expected);
    }
}

/// Two servers start at once.
async fn the_releases_records_open(base: Base) {
    let store = base.store();
    assert!(
        Asker
            .thread(&store, "b")
            .unwrap()
            .invoke(Story::update())
            .await
            .unwrap()
            .paused()
            .is_some()
    );
    load(&store, 1).await;
    let (first, second) = tokio::join!(base.serve(), base.serve());
    let (thread, all) = tokio::join!(first.get("/threads/a"), found(&second, json!({})));
    assert_eq!(
        (&thread["metadata"]["owner"], &thread["created_at"]),
        (&json!("ann"), &json!("2026-01-01T00:00:00.000000Z"))
    );
    assert_eq!(all.len(), 2);
    let run = |thread, n| format!("/threads/{thread}/runs/019b76da-a800-7000-8000-00000000000{n}");
    assert_eq!(
        second.get(&run("a", 1)).await["error"]["message"],
        "no luck"
    );
    assert_eq!(
        second.get(&format!("{}/join", run("a", 2))).await["log"],
        json!(["plan"])
    );
    assert_eq!(
        first.get(&format!("{}/join", run("b", 3))).await["log"],
        json!(["plan", "Approve"])
    );
    assert_eq!(
        first.get("/threads/a/runs?select=metadata").await,
        json!([{ "metadata": { "try": 2 } }, { "metadata": { "try": 1 } }])
    );
    assert_eq!(
        found(&second, json!({ "status": "interrupted" })).await,
        ["a"]
    );
}

async fn all_that_a_store_kept_moves_once(base: Base) {
    let store = base.store();
    let old = Client::of(builder(store.clone())).await;
    old.ok("POST", "/threads/a/runs/wait", order("asker", json!({})))
        .await;
    let assistant = old
        .ok("POST", "/assistants", json!({ "graph_id": "writer" }))
        .await;
    let assistant = format!(
        "/assistants/{}",
        assistant["assistant_id"].as_str().unwrap()
    );
    old.ok("PATCH", &assistant, json!({ "name": "second" }))
        .await;
    old.ok(
        "POST",
        "/runs/crons",
        json!({ "assistant_id": "writer", "input": {}, "schedule": "0 0 29 2 *" }),
    )
    .await;
    let versions = format!("{assistant}/versions");
    let everything = async |client: &Client| {
        let mut all = vec![client.get("/threads/a/runs").await];
        for path in ["/threads/search", "/runs/crons/search", &versions] {
            all.push(client.ok("POST", path, json!({})).await);
        }
        all
    };
    let before = everything(&old).await;
    old.server.shutdown().await;

    // A crash after a group was copied leaves it in both places.
    let id = graph_runtime::store::ThreadId::new("graph-server/threads/a").unwrap();
    let (min, max) = (
        graph_runtime::store::Key::MIN,
        graph_runtime::store::Key::MAX,
    );
    let put = store.read(&id, min..=max, 100).await.unwrap();
    let new = Client::of(with_graphs(base.bare())).await;
    assert_eq!(everything(&new).await, before);
    let lease = graph_runtime::store::Lease::new(id, std::time::Duration::ZERO);
    store
        .acquire(&lease, graph_runtime::store::Claim::IfFree)
        .await
        .unwrap();
    store
        .write(
            &lease,
            graph_runtime::store::Batch {
                put,
                delete: Vec::new(),
            },
        )
        .await
        .unwrap();
    let again = Client::of(with_graphs(base.bare())).await;
    until(async || again.send(request("GET", "/ok/ready"), ()).await.status() == 200).await;
    assert_eq!(everything(&again).await, before);
    assert_eq!(
        found(&again, json!({ "status": "interrupted" })).await,
        ["a"]
    );
    let left = store.list("graph-server/", None, 100).await.unwrap();
    assert_eq!(
        Vec::from_iter(left.iter().map(|id| id.as_str())),
        ["graph-server/moved"]
    );

    let (status, problem) = Client::of(Server::builder(store))
        .await
        .post("/threads/search", &json!({}))
        .await;
    assert!(
        status == 500
            && problem["detail"]
                .as_str()
                .unwrap()
                .contains("`Server::sqlite`"),
        "{problem}"
    );
}

#[derive(Default)]
struct Reads(AtomicUsize);

#[async_trait]
impl Hook for Reads {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        let reply = call.send(store).await?;
        let read = match &reply {
            Reply::Records(records) => records.len(),
            Reply::Threads(threads) => threads.len(),
            _ => 0,
        };
        self.0.fetch_add(read, Relaxed);
        Ok(reply)
    }
}

#[tokio::test(start_paused = true)]
async fn a_default_search_of_any_store_reads_only_its_page() {
    let store = Arc::new(Hooked::new(MemoryStore::new(), Reads::default()));
    let client = Client::of(builder(store.clone())).await;
    let mut reads = Vec::new();
    for _ in 0..3 {
        for _ in 0..100 {
            client.ok("POST", "/threads", json!({})).await;
        }
        store.0.store(0, Relaxed);
        assert_eq!(found(&client, json!({})).await.len(), 10);
        reads.push(store.0.load(Relaxed));
    }
    // The first search also indexes any threads of the release.
    assert_eq!(reads[1..], [21, 21]);
}
