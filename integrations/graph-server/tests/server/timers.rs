//! Threads that sleep, and questions with deadlines.

use std::time::Duration;

use graph_runtime::store::ThreadId;
use serde_json::json;

use crate::{
    client::order,
    company::{Base, on_catalogs, until, with},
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

#[tokio::test]
async fn waking_passes_no_breakpoint_and_waits_for_no_delayed_run() {
    let client = Base::Store(Default::default()).serve().await;
    let guarded = with(
        order("shift", json!({ "wait": 1000 })),
        json!({ "interrupt_before": ["desk:sign"] }),
    );
    client.ok("POST", "/threads/a/runs/wait", guarded).await;
    client
        .start(
            "a",
            &with(order("shift", json!({})), json!({ "after_seconds": 3600 })),
        )
        .await;
    until(async || {
        client
            .get("/threads/a/runs?status=success")
            .await
            .as_array()
            .unwrap()
            .len()
            == 2
    })
    .await;
    let state = client.get("/threads/a/state?subgraphs=true").await;
    assert_eq!(
        (&state["next"], &state["tasks"][0]["state"]["next"]),
        (&json!(["desk"]), &json!(["sign"]))
    );
}

#[tokio::test(start_paused = true)]
async fn a_task_beside_one_that_sleeps_is_carried_on_after_a_restart() {
    let base = Base::Store(Default::default());
    let first = base.serve().await;
    let run = first
        .start("a", &order("overtime", json!({ "wait": 3_600_000 })))
        .await;
    first.server.shutdown().await;
    let second = base.serve().await;
    second.get(&format!("{run}/join")).await;
    assert_eq!(
        second.get("/threads/a/state").await["next"],
        json!(["rest"])
    );
}

#[tokio::test]
async fn a_cancel_ends_the_threads_alarm() {
    let base = Base::Store(Default::default());
    let (client, store) = (base.serve().await, base.store());
    let alarms = async || {
        store
            .list("graph-server/alarms/", None, 10)
            .await
            .unwrap()
            .len()
    };
    client
        .ok(
            "POST",
            "/threads/a/runs/wait",
            order("rester", json!({ "wait": 3_600_000 })),
        )
        .await;
    let withdrawn = json!({ "assistant_id": "rester", "after_seconds": 3600 });
    client
        .ok(
            "POST",
            &format!("{}/cancel?wait=1", client.start("a", &withdrawn).await),
            json!({}),
        )
        .await;
    assert_eq!(alarms().await, 1);

    let paused = client
        .ok(
            "POST",
            "/threads/b/runs/wait",
            order("shift", json!({ "wait": 3_600_000 })),
        )
        .await;
    assert_eq!(alarms().await, 2);
    let id = paused["__interrupt__"][0]["id"].as_str().unwrap();
    let run = client
        .start(
            "b",
            &json!({ "assistant_id": "shift", "command": { "resume": { id: null } } }),
        )
        .await;
    client
        .ok("POST", &format!("{run}/cancel?wait=1"), json!({}))
        .await;
    assert_eq!(alarms().await, 1);
}
