//! Shutdowns, crashes, and several servers on one store.

use std::{
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use axum::body::to_bytes;
use graph_runtime::store::{Claim, Lease, MemoryStore, Store, StoreError, ThreadId};
use graph_runtime::{Graph, State};
use graph_server::Server;
use graph_testing::hook::{Call, Hook, Hooked, Reply};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::{
    client::{Client, events, names, order, request},
    graphs::{Story, Upgraded, Writer, builder},
};

const LONG: Duration = Duration::from_secs(600);

/// The store as a process sees it that dies after a number of calls: the rest never happen.
pub struct Mortal {
    pub calls_left: AtomicI64,
}

impl Mortal {
    pub fn new(store: &MemoryStore, calls: i64) -> Arc<Hooked<Self>> {
        let calls_left = calls.into();
        Arc::new(Hooked::new(store.clone(), Self { calls_left }))
    }
}

#[async_trait]
impl Hook for Mortal {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        // Only calls that change something count, since dying at any other leaves the same data.
        let counts = matches!(call, Call::Acquire(..) | Call::Release(_) | Call::Write(..));
        let cost = i64::from(counts);
        if self.calls_left.fetch_sub(cost, Relaxed) - cost < 0 {
            pending().await
        }
        call.send(store).await
    }
}

/// After the `earlier` runs, lets the server die at each point of the `last` one in turn. The next
/// server must bring the thread to where it would have been.
async fn crash_everywhere(earlier: &[Value], last: Value, log: Value, next: Value) {
    let mut picked_up = 0;
    for calls in 0.. {
        let store = MemoryStore::new();
        let before = Client::of(builder(store.clone())).await;
        for order in earlier {
            assert_eq!(before.post("/threads/a/runs/wait", order).await.0, 200);
        }
        before.server.shutdown().await;

        let mortal = Mortal::new(&store, calls);
        let doomed = Client::of(builder(mortal.clone())).await;
        let accepted = timeout(LONG, doomed.start("a", &last)).await;
        sleep(Duration::from_secs(2)).await;
        let survived = mortal.calls_left.load(Relaxed) >= 0;

        let heir = Client::of(builder(store)).await;
        // A run that was never acknowledged is the client's to send again.
        let run = match accepted {
            Ok(run) => run,
            Err(_) => heir.start("a", &last).await,
        };
        timeout(LONG, heir.get(&format!("{run}/join")))
            .await
            .unwrap();
        let state = heir.get("/threads/a/state").await;
        assert_eq!(
            (&state["values"]["log"], &state["next"]),
            (&log, &next),
            "after {calls} calls"
        );
        let runs = heir.get("/threads/a/runs?status=success").await;
        assert_eq!(
            runs.as_array().unwrap().len(),
            earlier.len() + 1,
            "after {calls} calls"
        );
        heir.server.shutdown().await;
        if survived {
            break;
        }
        picked_up += 1;
    }
    assert!(picked_up >= 8, "only {picked_up} crashes were tried");
}

#[tokio::test(start_paused = true)]
async fn a_crash_neither_loses_an_input_nor_applies_it_twice() {
    let turn = |text| order("writer", json!({ "log": [text] }));
    crash_everywhere(&[], turn("one"), json!(["one", "plan", "write"]), json!([])).await;
    let both = json!(["one", "plan", "write", "two", "plan", "write"]);
    crash_everywhere(&[turn("one")], turn("two"), both, json!([])).await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_does_not_pass_a_breakpoint() {
    for (kind, node) in [("interrupt_before", "write"), ("interrupt_after", "plan")] {
        let mut paused = order("writer", json!({}));
        paused[kind] = json!([node]);
        crash_everywhere(&[], paused, json!(["plan"]), json!(["write"])).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_does_not_lose_an_answer() {
    let answer = json!({ "assistant_id": "nested", "command": { "resume": "approve" } });
    let log = json!(["plan", "write", "plan", "Approve"]);
    crash_everywhere(&[order("nested", json!({}))], answer, log, json!([])).await;
}

#[tokio::test(start_paused = true)]
async fn a_run_that_keeps_killing_the_server_is_given_up() {
    let (store, mut run) = (MemoryStore::new(), None);
    for _ in 0..6 {
        let mortal = Mortal::new(&store, i64::MAX);
        let client = Client::of(builder(mortal.clone())).await;
        if run.is_none() {
            run = Some(
                client
                    .start("a", &order("sleeper", json!({ "amount": 9999 })))
                    .await,
            );
        }
        sleep(Duration::from_secs(30)).await;
        mortal.calls_left.store(-1, Relaxed);
    }
    let output = Client::of(builder(store))
        .await
        .get(&format!("{}/join", run.unwrap()))
        .await;
    assert!(
        output["__error__"]["message"]
            .as_str()
            .unwrap()
            .contains("died"),
        "{output}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_refuses_new_runs_and_finishes_those_under_way() {
    let client = Client::new().await;
    let nap = order("sleeper", json!({ "amount": 10 }));
    let stream = client.open("/threads/a/runs/stream", &nap).await;
    let ((), late) = tokio::join!(
        client.server.shutdown(),
        client.post("/threads/b/runs", &nap)
    );
    assert_eq!(late.0, 503);
    assert_eq!(
        client.get("/threads/a").await["values"]["log"],
        json!(["plan", "nap", "write"])
    );
    assert_eq!(names(&events(stream).await).last(), Some(&"end"));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_outlasts_the_drain_goes_on_at_the_next_start() {
    let store = MemoryStore::new();
    let first = Client::of(builder(store.clone())).await;
    let waiting = first
        .open(
            "/threads/a/runs/wait",
            &order("sleeper", json!({ "amount": 100 })),
        )
        .await;
    let rejoin = waiting.headers()["location"].to_str().unwrap().to_owned();
    first.server.shutdown().await;
    assert!(to_bytes(waiting.into_body(), usize::MAX).await.is_err());
    assert_eq!(
        first.get("/threads/a").await["values"]["log"],
        json!(["plan"])
    );

    let second = Client::of(builder(store)).await;
    assert_eq!(
        second.get(&rejoin).await["log"],
        json!(["plan", "nap", "write"])
    );
}

#[tokio::test(start_paused = true)]
async fn a_run_that_an_upgrade_cannot_read_fails_and_frees_its_thread() {
    let store = MemoryStore::new();
    let old = Client::of(builder(store.clone())).await;
    let run = old
        .start("a", &order("sleeper", json!({ "amount": 100 })))
        .await;
    old.server.shutdown().await;

    let new = Client::of(Server::builder(store).graph("sleeper", Upgraded)).await;
    let output = new.get(&format!("{run}/join")).await;
    assert!(
        output["__error__"]["message"]
            .as_str()
            .unwrap()
            .contains("field `"),
        "{output}"
    );
    assert_eq!(
        new.post("/threads/search", &json!({})).await.1[0]["status"],
        "error"
    );
    assert_eq!(
        new.send(request("DELETE", "/threads/a"), ()).await.status(),
        204
    );
}

#[tokio::test(start_paused = true)]
async fn a_second_server_leaves_a_live_run_alone() {
    let store = MemoryStore::new();
    let (first, second) = (
        Client::of(builder(store.clone())).await,
        Client::of(builder(store)).await,
    );
    let nap = order("sleeper", json!({ "amount": 100 }));
    let run = first.start("a", &nap).await;
    sleep(Duration::from_secs(50)).await;
    assert_eq!(second.get("/threads/a").await["status"], "busy");
    assert_eq!(second.post("/threads/a/runs", &nap).await.0, 409);
    assert_eq!(
        second.post(&format!("{run}/cancel"), &json!({})).await.0,
        409
    );
    let stream = second
        .send(request("GET", &format!("{run}/stream")), ())
        .await;
    assert_eq!(names(&events(stream).await), ["gap", "end"]);
    assert_eq!(
        second.get(&format!("{run}/join")).await["log"],
        json!(["plan", "nap", "write"])
    );
}

#[tokio::test]
async fn a_thread_of_another_program_is_brought_in_by_its_id() {
    let store = MemoryStore::new();
    let outcome = Writer
        .thread(&store, "a")
        .unwrap()
        .invoke(Story::update())
        .await;
    assert!(outcome.unwrap().done().is_some());
    let create = json!({ "thread_id": "a", "metadata": { "graph_id": "writer" } });
    let (_, thread) = Client::of(builder(store))
        .await
        .post("/threads", &create)
        .await;
    assert_eq!(thread["values"]["log"], json!(["plan", "write"]));
}

/// As after a long stall of the process, or a crash of PostgreSQL.
#[tokio::test(start_paused = true)]
async fn a_run_whose_leases_were_lost_is_carried_on_and_not_failed() {
    let store = MemoryStore::new();
    let client = Client::of(builder(store.clone())).await;
    let nap = order("sleeper", json!({ "amount": 1 }));
    let waiting = client.open("/threads/a/runs/wait", &nap).await;
    let rejoin = waiting.headers()["location"].to_str().unwrap().to_owned();
    sleep(Duration::from_millis(500)).await;
    for thread in ["a", "graph-server/jobs/a"] {
        let lease = Lease::new(ThreadId::new(thread).unwrap(), LONG);
        store.acquire(&lease, Claim::TakeOver).await.unwrap();
        store.release(&lease).await.unwrap();
    }
    assert!(to_bytes(waiting.into_body(), usize::MAX).await.is_err());
    let log = &client.get(&rejoin).await["log"];
    assert_eq!(*log, json!(["plan", "nap", "write"]));
}
