//! Outages, stalls and crashes at awkward moments.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use axum::body::to_bytes;
use graph_runtime::{
    prelude::*,
    store::{Claim, Lease, MemoryStore, Store, StoreError, ThreadId},
};
use graph_server::Server;
use graph_testing::hook::{Call, Hook, Hooked, Reply};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    client::{Client, events, names, order, request},
    company::with,
    graphs::builder,
    queue::{napping, turn},
    restarts::Mortal,
};

#[derive(Default)]
struct Outage(AtomicBool);

#[async_trait]
impl Hook for Outage {
    async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
        match self.0.load(Relaxed) {
            true => Err(StoreError::Unavailable("it is restarting".into())),
            false => call.send(store).await,
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_not_reported_as_the_runs_failure() {
    let store = Arc::new(Hooked::new(MemoryStore::new(), Outage::default()));
    let client = Client::of(builder(store.clone())).await;
    let ready = async || client.send(request("GET", "/ok/ready"), ()).await.status();
    let stream = client
        .open(
            "/threads/a/runs/stream",
            &order("sleeper", json!({ "amount": 5 })),
        )
        .await;
    let run = stream.headers()["content-location"]
        .to_str()
        .unwrap()
        .to_owned();
    sleep(Duration::from_secs(1)).await;
    assert_eq!(ready().await, 200);
    store.0.store(true, Relaxed);
    assert_eq!(
        names(&events(stream).await),
        ["metadata", "values", "values"]
    );
    assert_eq!(ready().await, 503);
    assert_eq!(client.get("/ok/live").await, json!({ "ok": true }));
    store.0.store(false, Relaxed);
    assert_eq!(
        client.get(&format!("{run}/join")).await["log"],
        json!(["plan", "nap", "write"])
    );
    client.server.shutdown().await;
    assert_eq!(ready().await, 503);
}

#[tokio::test(start_paused = true)]
async fn an_acknowledged_cancel_outlives_a_crash_at_any_point() {
    for (action, log) in [
        ("interrupt", json!(["nap?", "plan"])),
        ("rollback", Value::Null),
    ] {
        for calls in 0.. {
            let store = MemoryStore::new();
            let mortal = Mortal::new(&store, i64::MAX);
            let doomed = Client::of(builder(mortal.clone())).await;
            let run = napping(&doomed, "a").await;
            // Storing the cancel takes three calls.
            mortal.calls_left.store(3 + calls, Relaxed);
            assert_eq!(
                doomed
                    .post(&format!("{run}/cancel?action={action}"), &json!({}))
                    .await
                    .0,
                202
            );
            sleep(Duration::from_secs(1)).await;
            let survived = mortal.calls_left.swap(-1, Relaxed) >= 0;

            let heir = Client::of(builder(store)).await;
            sleep(Duration::from_secs(30)).await;
            assert_eq!(heir.log("a").await, log, "after {calls} calls");
            let runs = heir.get("/threads/a/runs?select=status").await;
            assert_eq!(
                runs,
                if log.is_null() {
                    json!([])
                } else {
                    json!([{ "status": "interrupted" }])
                }
            );
            if survived {
                break;
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_does_not_pass_a_breakpoint_in_a_subgraph() {
    let pauses =
        json!({ "assistant_id": "nested", "interrupt_before": ["team:plan", "team:write"] });
    for calls in 0.. {
        let store = MemoryStore::new();
        let mortal = Mortal::new(&store, i64::MAX);
        let doomed = Client::of(builder(mortal.clone())).await;
        doomed
            .ok(
                "POST",
                "/threads/a/runs/wait",
                with(order("nested", json!({})), pauses.clone()),
            )
            .await;
        let run = doomed.start("a", &pauses).await;
        mortal.calls_left.store(calls, Relaxed);
        sleep(Duration::from_secs(1)).await;
        let survived = mortal.calls_left.swap(-1, Relaxed) >= 0;

        let heir = Client::of(builder(store)).await;
        heir.get(&format!("{run}/join")).await;
        let state = heir.get("/threads/a/state?subgraphs=true").await;
        assert_eq!(
            state["tasks"][0]["state"]["next"],
            json!(["write"]),
            "after {calls} calls"
        );
        if survived {
            break;
        }
    }
}

/// While a node blocks its OS thread, the runtime renews the thread's lease, and nothing renews the lock.
#[tokio::test(start_paused = true)]
async fn a_run_whose_lock_has_lapsed_under_a_blocking_node_is_left_alone() {
    struct NoLockRenewal;
    #[async_trait]
    impl Hook for NoLockRenewal {
        async fn intercept(&self, call: Call<'_>, store: &dyn Store) -> Result<Reply, StoreError> {
            match call {
                // A renewal that only checks the lease shows whether it was taken.
                Call::Renew(lease) if lease.thread().as_str().starts_with("graph-server/") => store
                    .write(lease, Default::default())
                    .await
                    .map(|()| Reply::Done),
                _ => call.send(store).await,
            }
        }
    }
    static STARTS: AtomicUsize = AtomicUsize::new(0);
    #[derive(State, Clone, Default)]
    struct Sum {
        total: f64,
    }
    async fn compute(_: &Sum) -> Result<()> {
        STARTS.fetch_add(1, Relaxed);
        sleep(Duration::from_secs(100)).await;
        Ok(())
    }
    graph! { Slow<Sum> { nodes { compute } START -> compute -> END; } }

    let store = MemoryStore::new();
    let blocked =
        Client::of(Server::builder(Hooked::new(store.clone(), NoLockRenewal)).graph("slow", Slow))
            .await;
    let other = Client::of(Server::builder(store.clone()).graph("slow", Slow)).await;
    let run = blocked.start("a", &order("slow", json!({}))).await;
    sleep(Duration::from_secs(50)).await;
    assert!(
        !store
            .is_leased(&ThreadId::new("graph-server/jobs/a").unwrap())
            .await
            .unwrap()
    );
    assert_eq!(
        other
            .post("/threads/a/runs", &order("slow", json!({})))
            .await
            .0,
        409
    );
    assert_eq!(other.post("/threads/a/state", &json!({})).await.0, 409);
    other.get(&format!("{run}/join")).await;
    assert_eq!(
        (other.get(&run).await["status"].take(), STARTS.load(Relaxed)),
        ("success".into(), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_client_that_stops_reading_gives_up_its_place() {
    let client = Client::limited(|limits| limits.followers = 1).await;
    let nap = |seconds| order("sleeper", json!({ "amount": seconds }));
    let unread = client.open("/threads/a/runs/stream", &nap(1)).await;
    assert_eq!(client.post("/threads/b/runs/wait", &nap(1)).await.0, 429);
    sleep(Duration::from_secs(61)).await;
    let reader = client.open("/threads/b/runs/stream", &nap(200)).await;
    assert_eq!(reader.status(), 200);
    assert!(to_bytes(unread.into_body(), usize::MAX).await.is_err());

    let late = async {
        sleep(Duration::from_secs(100)).await;
        client.post("/threads/c/runs/wait", &nap(1)).await.0
    };
    let (read, late) = tokio::join!(events(reader), late);
    assert_eq!((names(&read).pop(), late), (Some("end"), 429));
}

#[tokio::test]
async fn a_page_of_history_ends_early_when_it_is_large() {
    let client = Client::new().await;
    let input = json!({ "topic": "x".repeat(3 << 20), "amount": 7 });
    client.start("a", &order("looper", input)).await;
    crate::company::until(async || client.get("/threads/a/runs").await[0]["status"] == "success")
        .await;
    let first = client
        .open("/threads/a/history", &json!({ "limit": 1000 }))
        .await;
    let next = first.headers()["x-pagination-next"]
        .to_str()
        .unwrap()
        .to_owned();
    assert!(to_bytes(first.into_body(), 40 << 20).await.is_ok());
    let rest = client
        .ok(
            "POST",
            "/threads/a/history",
            json!({ "before": next, "select": ["metadata"] }),
        )
        .await;
    assert_eq!((&*next, rest.as_array().unwrap().len()), ("3", 2));
}

/// `.ci/checks/server.sh` also runs this with serde_json's `arbitrary_precision` on.
#[tokio::test]
async fn numbers_reach_a_state_and_an_answer() {
    #[derive(State, Clone, Default)]
    struct Sums {
        whole: u64,
        below: i8,
        part: f64,
        any: Value,
    }
    async fn add(sums: &Sums, ctx: &Context) -> Result<Update<Sums>> {
        Ok(Sums::update().part(sums.part + ctx.ask::<f64>("more", json!({ "up to": 3 })).await?))
    }
    graph! { Adder<Sums> { nodes { add } START -> add -> END; } }

    let client = Client::of(Server::builder(MemoryStore::new()).graph("adder", Adder)).await;
    let input = json!({ "whole": u64::MAX, "below": -3, "part": 0.25, "any": [1, { "x": 2.5 }] });
    let limited = with(
        order("adder", input.clone()),
        json!({ "config": { "recursion_limit": 5 } }),
    );
    let asked = client.ok("POST", "/threads/a/runs/wait", limited).await;
    assert_eq!(asked["__interrupt__"][0]["value"], json!({ "up to": 3 }));
    let answer = json!({ "assistant_id": "adder", "command": { "resume": 1.5 } });
    assert_eq!(
        client.ok("POST", "/threads/a/runs/wait", answer).await,
        with(input, json!({ "part": 1.75 }))
    );
}

/// Ends the leases of a thread whose server has been killed, as time would.
pub async fn expire_leases(store: &dyn Store, thread: &str) {
    for id in [thread.into(), format!("graph-server/jobs/{thread}")] {
        let lease = Lease::new(ThreadId::new(id).unwrap(), Duration::from_secs(1));
        store.acquire(&lease, Claim::TakeOver).await.unwrap();
        store.release(&lease).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn a_response_that_the_server_breaks_does_not_cancel_its_run() {
    let store = MemoryStore::new();
    let first = Client::of(builder(store.clone())).await;
    let nap = with(
        order("sleeper", json!({ "amount": 100 })),
        json!({ "on_disconnect": "cancel" }),
    );
    let waiting = first.open("/threads/a/runs/wait", &nap).await;
    let queued = first.start("a", &turn("queued", 0, "enqueue")).await;
    first.server.shutdown().await;
    assert!(to_bytes(waiting.into_body(), usize::MAX).await.is_err());
    let log = json!(["plan", "nap", "write", "queued", "plan", "nap", "write"]);
    assert_eq!(
        Client::of(builder(store))
            .await
            .get(&format!("{queued}/join"))
            .await["log"],
        log
    );
}
