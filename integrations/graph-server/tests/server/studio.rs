//! What the server does for the studio, and the servers that the studio's browser tests use.

use std::path::Path;

use axum::Router;
use futures_util::{StreamExt, stream};
use graph_runtime::{prelude::*, store::MemoryStore};
use graph_server::{Dialect, Server, ServerBuilder};
use graph_sqlite::SqliteStore;
use serde_json::{Value, json};

use crate::{
    client::{Client, events, order, request},
    graphs::{Writer, builder},
    studio_graphs::add_to,
};

/// A server of each dialect, and a large one in `folder`. tests/browser/servers.mjs leads to them.
pub async fn servers(folder: &Path) -> Router {
    let store = SqliteStore::open(folder.join("large.db")).await.unwrap();
    fill(Client::of(add_to(Server::sqlite(store.clone()))).await).await;
    let mut router = Router::new();
    for (path, server, dialect) in [
        ("/native", builder(MemoryStore::new()), Dialect::Native),
        (
            "/langgraph",
            builder(MemoryStore::new()),
            Dialect::LangGraph,
        ),
        ("/large", Server::sqlite(store), Dialect::LangGraph),
    ] {
        let server = add_to(server).dialect(dialect).bearer_token("secret");
        router = router.nest(path, server.start().await.unwrap().router());
    }
    router
}

async fn fill(client: Client) {
    let create = async |number| {
        let thread =
            json!({ "thread_id": format!("old-{number}"), "metadata": { "graph_id": "tour" } });
        assert_eq!(client.post("/threads", &thread).await.0, 200);
    };
    let threads = stream::iter(0..10_000).for_each_concurrent(64, create);
    let long = order("counter", json!({ "goal": 10_000 }));
    let ((), (_, state)) = tokio::join!(threads, client.post("/threads/long/runs/wait", &long));
    assert_eq!(state["count"], 10_000, "{state}");
    client.server.shutdown().await;
}

fn plain() -> ServerBuilder {
    add_to(builder(MemoryStore::new()))
}

#[tokio::test]
async fn a_version_goes_stale_within_a_subgraph() {
    let client = Client::of(plain()).await;
    let mut run = order("outer", json!({}));
    run["interrupt_before"] = json!(["inner:two", "inner:three"]);
    client.post("/threads/t/runs/wait", &run).await;
    let version = client.get("/threads/t/version").await["version"].take();
    (run["input"], run["if_version"], run["if_checkpoint"]) =
        (Value::Null, version.clone(), json!("1"));

    assert_eq!(client.post("/threads/t/runs/wait", &run).await.0, 200);
    let (status, problem) = client.post("/threads/t/runs/wait", &run).await;
    assert_eq!(
        (status, &problem["detail"]),
        (
            409,
            &json!("the thread has changed since the version in `if_version`")
        )
    );
    let edit = json!({ "values": { "count": 7 }, "if_version": version });
    assert_eq!(client.post("/threads/t/state", &edit).await, (409, problem));
}

#[tokio::test]
async fn forks_are_listed_across_pages_of_the_history() {
    let client = Client::of(plain().dialect(Dialect::LangGraph)).await;
    client
        .post(
            "/threads/t/runs/wait",
            &order("counter", json!({ "goal": 2 })),
        )
        .await;
    assert_eq!(client.get("/threads/t/forks").await, json!([]));
    let edit = json!({ "values": { "goal": 1000 }, "checkpoint_id": "1" });
    client.post("/threads/t/state", &edit).await;
    client
        .post("/threads/t/runs/wait", &order("counter", Value::Null))
        .await;
    client
        .post("/threads/t/state", &json!({ "checkpoint_id": "0" }))
        .await;
    assert_eq!(
        client.get("/threads/t/forks").await,
        json!([{ "checkpoint": 4, "parent": 1 }, { "checkpoint": 1005, "parent": null }])
    );
}

#[tokio::test]
async fn a_transcript_is_the_one_that_a_test_would_get() {
    let store = MemoryStore::new();
    let client = Client::of(builder(store.clone())).await;
    client
        .post(
            "/threads/t/runs/wait",
            &order("writer", json!({ "topic": "owls" })),
        )
        .await;
    let thread = Writer.thread(&store, "t").unwrap();
    let expected = thread.transcript().await.unwrap().to_string();
    assert!(expected.contains("about owls"));
    assert_eq!(
        client.get("/threads/t/transcript").await["transcript"],
        expected
    );
}

#[tokio::test]
async fn neither_a_transcript_nor_a_label_shows_a_hidden_field() {
    let client = Client::of(plain().hide_fields("poll", ["plan"])).await;
    let mut run = order("poll", json!({}));
    run["stream_mode"] = json!("nodes");
    let mut sent = events(client.open("/threads/t/runs/stream", &run).await).await;
    sent.retain(|event| event.name == "nodes");
    assert_eq!(
        Vec::from_iter(sent.iter().map(|event| &event.data["label"])),
        [&Value::Null; 4]
    );
    let refusal = client
        .send(request("GET", "/threads/t/transcript"), ())
        .await;
    assert_eq!(refusal.status(), 403);
}
