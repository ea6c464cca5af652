//! Runs that are asked for while their thread is busy, or the server is.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use graph_runtime::store::MemoryStore;
use graph_server::Limits;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{
    client::{Client, order},
    company::{Base, on_catalogs, until, with},
    graphs::builder,
    restarts::Mortal,
};

on_catalogs! {
    [store, sqlite, postgres]
    queued_runs_go_in_order,
    interrupt_keeps_what_was_stored_and_rollback_does_not,
    a_queued_run_can_be_cancelled,
    runs_wait_for_room_and_the_old_limit_still_refuses,
    a_delayed_run_lets_others_go_first,
}

pub fn turn(text: &str, seconds: u64, strategy: &str) -> Value {
    let turn = order("sleeper", json!({ "log": [text], "amount": seconds }));
    with(turn, json!({ "multitask_strategy": strategy }))
}

/// Starts a run that stays in its second node.
pub async fn napping(client: &Client, thread: &str) -> String {
    let run = client.start(thread, &turn("nap?", 3600, "reject")).await;
    until(async || client.get(&format!("/threads/{thread}/state")).await["next"] == json!(["nap"]))
        .await;
    run
}

async fn statuses(client: &Client, thread: &str) -> Value {
    let runs = client.get(&format!("/threads/{thread}/runs")).await;
    runs.as_array()
        .unwrap()
        .iter()
        .rev()
        .map(|run| run["status"].clone())
        .collect()
}

async fn queued_runs_go_in_order(base: Base) {
    let client = base.serve().await;
    let first = napping(&client, "a").await;
    client.start("a", &turn("two", 0, "enqueue")).await;
    let last = client.start("a", &turn("three", 0, "enqueue")).await;
    assert_eq!(
        statuses(&client, "a").await,
        json!(["running", "pending", "pending"])
    );
    assert_eq!(
        client
            .post("/threads/a/runs", &turn("no", 0, "reject"))
            .await
            .0,
        409
    );
    let wrong = with(
        turn("no", 0, "enqueue"),
        json!({ "input": { "amount": "x" } }),
    );
    assert_eq!(client.post("/threads/a/runs", &wrong).await.0, 422);

    client
        .ok("POST", &format!("{first}/cancel"), json!({}))
        .await;
    let log = json!([
        "nap?", "plan", "two", "plan", "nap", "write", "three", "plan", "nap", "write"
    ]);
    assert_eq!(client.get(&format!("{last}/join")).await["log"], log);
    assert_eq!(
        statuses(&client, "a").await,
        json!(["interrupted", "success", "success"])
    );
}

async fn interrupt_keeps_what_was_stored_and_rollback_does_not(base: Base) {
    let client = base.serve().await;
    for (strategy, kept, runs) in [
        (
            "interrupt",
            json!(["nap?", "plan"]),
            json!(["success", "interrupted", "interrupted", "success"]),
        ),
        ("rollback", json!([]), json!(["success", "success"])),
    ] {
        let wait = format!("/threads/{strategy}/runs/wait");
        client.ok("POST", &wait, order("sleeper", json!({}))).await;
        napping(&client, strategy).await;
        client.start(strategy, &turn("queued", 0, "enqueue")).await;
        let log = client.ok("POST", &wait, turn("new", 0, strategy)).await["log"].take();
        let log = log.as_array().unwrap();
        assert_eq!(json!(log[3..log.len() - 4]), kept);
        assert_eq!(statuses(&client, strategy).await, runs);
    }
    let run = napping(&client, "fresh").await;
    client
        .ok(
            "POST",
            &format!("{run}/cancel?action=rollback&wait=1"),
            json!({}),
        )
        .await;
    assert_eq!(
        client.ok("POST", "/threads/fresh/history", json!({})).await,
        json!([])
    );
}

async fn a_queued_run_can_be_cancelled(base: Base) {
    let client = base.serve().await;
    napping(&client, "a").await;
    let queued = client.start("a", &turn("two", 0, "enqueue")).await;
    client
        .ok("POST", &format!("{queued}/cancel?wait=1"), json!({}))
        .await;
    assert_eq!(
        statuses(&client, "a").await,
        json!(["running", "interrupted"])
    );
    assert_eq!(client.log("a").await, json!(["nap?", "plan"]));
    assert_eq!(
        client
            .ok("POST", "/threads/count", json!({ "status": "busy" }))
            .await,
        1
    );
}

async fn runs_wait_for_room_and_the_old_limit_still_refuses(base: Base) {
    let mut limits = Limits::default();
    (limits.executing, limits.runs) = (1, 2);
    let client = Client::of(base.builder().limits(limits)).await;
    let first = napping(&client, "a").await;
    let second = client.start("b", &turn("two", 0, "reject")).await;
    assert_eq!(client.get(&second).await["status"], "pending");
    assert_eq!(
        client
            .post("/threads/c/runs", &turn("no", 0, "reject"))
            .await
            .0,
        429
    );
    client
        .ok("POST", &format!("{first}/cancel"), json!({}))
        .await;
    assert_eq!(
        client.get(&format!("{second}/join")).await["log"],
        json!(["two", "plan", "nap", "write"])
    );
}

async fn a_delayed_run_lets_others_go_first(base: Base) {
    let client = base.serve().await;
    let delayed = |text, seconds| {
        with(
            turn(text, 0, "enqueue"),
            json!({ "after_seconds": seconds }),
        )
    };
    let late = client.start("a", &delayed("late", 3600.0)).await;
    let soon = client
        .ok("POST", "/threads/a/runs/wait", delayed("soon", 0.2))
        .await;
    assert_eq!(soon["log"], json!(["soon", "plan", "nap", "write"]));
    assert_eq!(client.get(&late).await["status"], "pending");
    assert_eq!(
        client
            .post("/threads/a/runs", &delayed("past", -1.0))
            .await
            .0,
        422
    );
}

#[tokio::test]
async fn a_queued_answer_does_not_reach_a_later_question() {
    let mut limits = Limits::default();
    limits.executing = 1;
    let client = Client::of(builder(MemoryStore::new()).limits(limits)).await;
    client
        .ok("POST", "/threads/a/runs/wait", order("asker", json!({})))
        .await;
    let blocker = napping(&client, "b").await;
    let queued = |more| {
        with(
            json!({ "assistant_id": "asker", "multitask_strategy": "enqueue" }),
            more,
        )
    };
    let answer = queued(json!({ "command": { "resume": "approve" } }));
    client.start("a", &answer).await;
    client.start("a", &queued(json!({ "input": {} }))).await;
    let repeated = client.start("a", &answer).await;
    client
        .ok("POST", &format!("{blocker}/cancel"), json!({}))
        .await;
    let failure = client.get(&format!("{repeated}/join")).await["__error__"]["message"].take();
    assert_eq!(
        failure,
        "the question that this run answers was closed while the run waited"
    );
    assert_eq!(client.log("a").await, json!(["plan", "Approve", "plan"]));
}

/// The server dies at each point in turn, once a run with an edit has been queued behind another.
#[tokio::test(start_paused = true)]
async fn a_queue_outlives_a_crash_at_any_point() {
    for calls in 0.. {
        let store = MemoryStore::new();
        let mortal = Mortal::new(&store, i64::MAX);
        let doomed = Client::of(builder(mortal.clone())).await;
        doomed
            .start(
                "a",
                &with(
                    turn("one", 1, "reject"),
                    json!({ "interrupt_before": ["write"] }),
                ),
            )
            .await;
        let edit = json!({ "assistant_id": "sleeper", "command": { "update": { "log": ["edit"] } }, "multitask_strategy": "enqueue" });
        let second = doomed.start("a", &edit).await;
        mortal.calls_left.store(calls, Relaxed);
        sleep(Duration::from_secs(5)).await;
        let survived = mortal.calls_left.swap(-1, Relaxed) >= 0;

        let heir = Client::of(builder(store)).await;
        timeout(
            Duration::from_secs(600),
            heir.get(&format!("{second}/join")),
        )
        .await
        .unwrap();
        assert_eq!(
            heir.log("a").await,
            json!(["one", "plan", "nap", "edit", "write"]),
            "after {calls} calls"
        );
        assert_eq!(statuses(&heir, "a").await, json!(["success", "success"]));
        if survived {
            return assert!(calls > 30, "only {calls} crashes were tried");
        }
    }
}
