//! Threads that sleep, and questions with deadlines.

use std::time::Duration;

use graph_runtime::store::ThreadId;
use serde_json::json;

use crate::{
    client::order,
    company::{Base, on_catalogs, until},
};

on_catalogs!([store, sqlite, postgres] a_thread_is_woken_once_though_its_time_passed_unseen, a_deadline_gives_the_default_unless_answered);

async fn a_thread_is_woken_once_though_its_time_passed_unseen(base: Base) {
    let first = base.serve().await;
    let paused = first
        .ok(
            "POST",
            "/threads/a/runs/wait",
            order("rester", json!({ "wait": 1200 })),
        )
        .await;
    first.server.shutdown().await;
    assert!(paused["__interrupt__"][0]["due"].is_string());
    assert!(
        !base
            .store()
            .is_leased(&ThreadId::new("a").unwrap())
            .await
            .unwrap()
    );
    tokio::time::sleep(Duration::from_millis(1200)).await;

    let (second, _third) = tokio::join!(base.serve(), base.serve());
    until(async || second.get("/threads/a").await["status"] == "idle").await;
    assert_eq!(second.log("a").await, json!([" plain"]));
    assert_eq!(
        second
            .get("/threads/a/runs")
            .await
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

async fn a_deadline_gives_the_default_unless_answered(base: Base) {
    let client = base.serve().await;
    let ask = async |thread, wait| {
        client
            .ok(
                "POST",
                &format!("/threads/{thread}/runs/wait"),
                order("confirmer", json!({ "wait": wait })),
            )
            .await
    };
    let answer = json!({ "assistant_id": "confirmer", "command": { "resume": "yes" } });
    ask("answered", 3_600_000).await;
    client
        .ok("POST", "/threads/answered/runs/wait", answer)
        .await;
    // A new turn abandons the first question, and its deadline with it.
    ask("reasked", 500).await;
    ask("reasked", 3_600_000).await;
    ask("ignored", 1000).await;
    until(async || client.log("ignored").await == json!(["timed out"])).await;
    assert_eq!(client.log("answered").await, json!(["yes"]));
    assert_eq!(
        client.get("/threads/reasked").await["status"],
        "interrupted"
    );
}

#[tokio::test]
async fn a_sleep_is_ended_early_only_by_its_id() {
    let client = Base::Store(Default::default()).serve().await;
    let paused = client
        .ok(
            "POST",
            "/threads/a/runs/wait",
            order("rester", json!({ "wait": 3_600_000 })),
        )
        .await;
    let resume = |answer| json!({ "assistant_id": "rester", "command": { "resume": answer } });
    assert_eq!(
        client
            .post("/threads/a/runs/wait", &resume(json!(true)))
            .await
            .0,
        422
    );
    let id = paused["__interrupt__"][0]["id"].as_str().unwrap();
    assert_eq!(
        client
            .ok("POST", "/threads/a/runs/wait", resume(json!({ id: null })))
            .await["log"],
        json!([" plain"])
    );
}
