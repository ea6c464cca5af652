//! Servers that share a database, any of which can follow or cancel any run.

use axum::response::Response;
use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::{
    client::{Client, Event, events, names, order, request},
    company::{Base, on_catalogs, until, with},
    faults::expire_leases,
    queue::{napping, turn},
};

on_catalogs! {
    [sqlite, postgres]
    another_server_streams_the_same_events,
    another_server_cancels_and_queues,
    a_server_where_a_run_still_waits_accepts_its_later_event_ids,
    a_stream_goes_on_when_its_run_is_taken_over,
    steps_whose_events_a_crash_lost_are_reported,
    another_server_has_the_threads_feed,
}

async fn join(client: &Client, path: &str, after: &str) -> Vec<Event> {
    events(
        client
            .send(request("GET", path).header("last-event-id", after), ())
            .await,
    )
    .await
}

fn told(events: &[Event]) -> Vec<(&str, &Value)> {
    events
        .iter()
        .map(|event| (&*event.name, &event.data))
        .collect()
}

fn header(response: &Response, name: &str) -> String {
    response.headers()[name].to_str().unwrap().into()
}

async fn another_server_streams_the_same_events(base: Base) {
    let (first, second) = (base.serve().await, base.serve().await);
    for (graph, last) in [
        ("writer", "values"),
        ("asker", "values"),
        ("broken", "error"),
    ] {
        let modes = json!({ "stream_mode": ["values", "updates", "custom", "messages-tuple"] });
        let response = first
            .open(
                &format!("/threads/{graph}/runs/stream"),
                &with(order(graph, json!({})), modes),
            )
            .await;
        let path = format!("{}/stream", header(&response, "content-location"));
        let (own, live) = tokio::join!(events(response), join(&second, &path, "-1"));
        assert_eq!(names(&own)[own.len() - 2..], [last, "end"]);
        assert_eq!(told(&live), told(&own));
        assert_eq!(
            told(&join(&second, &path, own[2].id.as_ref().unwrap()).await),
            told(&own[3..])
        );
        assert_eq!(
            names(&join(&second, &path, "nonsense").await)[..2],
            ["gap", "metadata"]
        );
    }
}

/// A client has such an id when it comes from the server that has taken the run.
async fn a_server_where_a_run_still_waits_accepts_its_later_event_ids(base: Base) {
    let server = base.serve().await;
    let run = napping(&server, "a").await;
    let queued = server
        .open("/threads/a/runs/stream", &turn("two", 0, "enqueue"))
        .await;
    let path = format!("{}/stream", header(&queued, "content-location"));
    let rejoined = server
        .send(request("GET", &path).header("last-event-id", "1-2"), ())
        .await;
    server.post(&format!("{run}/cancel"), &json!({})).await;
    assert_eq!(
        told(&events(rejoined).await),
        told(&events(queued).await[2..])
    );
}

async fn another_server_cancels_and_queues(base: Base) {
    let (first, second) = (base.serve().await, base.serve().await);
    let run = napping(&first, "a").await;
    let queued = second
        .open("/threads/a/runs/stream", &turn("two", 0, "enqueue"))
        .await;
    assert_eq!(
        second
            .post(&format!("{run}/cancel?wait=1"), &json!({}))
            .await
            .0,
        204
    );
    assert_eq!(first.get(&run).await["status"], "interrupted");
    assert_eq!(
        names(&events(queued).await),
        ["metadata", "values", "values", "values", "values", "end"]
    );

    napping(&first, "b").await;
    let output = second
        .ok("POST", "/threads/b/runs/wait", turn("new", 0, "rollback"))
        .await;
    assert_eq!(output["log"], json!(["new", "plan", "nap", "write"]));
}

fn updated(events: &[Event]) -> Vec<&str> {
    let updates = events.iter().filter(|event| event.name == "updates");
    updates
        .flat_map(|event| event.data.as_object().unwrap().keys().map(String::as_str))
        .collect()
}

async fn a_stream_goes_on_when_its_run_is_taken_over(base: Base) {
    let (first, _second) = (base.serve().await, base.serve().await);
    let stream = first
        .open(
            "/threads/a/runs/stream",
            &with(
                turn("one", 1, "reject"),
                json!({ "stream_mode": "updates" }),
            ),
        )
        .await;
    until(async || first.log("a").await == json!(["one", "plan"])).await;
    expire_leases(&*base.store(), "a").await;
    let events = events(stream).await;
    let mut nodes = updated(&events);
    nodes.dedup();
    assert_eq!(nodes, ["plan", "nap", "write"]);
    assert!(!names(&events).contains(&"gap") && !names(&events).contains(&"error"));
}

/// The first server is killed as soon as it has sent a step's update, which is before it saves that.
async fn steps_whose_events_a_crash_lost_are_reported(base: Base) {
    let doomed = base.clone();
    let serve = move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            let nap = with(
                turn("one", 1, "reject"),
                json!({ "stream_mode": ["updates", "values"] }),
            );
            let response = doomed
                .serve()
                .await
                .open("/threads/a/runs/stream", &nap)
                .await;
            let (path, mut body) = (
                header(&response, "location"),
                response.into_body().into_data_stream(),
            );
            while !String::from_utf8_lossy(&body.next().await.unwrap().unwrap())
                .contains("event: updates")
            {}
            path
        })
    };
    let path = tokio::task::spawn_blocking(serve).await.unwrap();
    expire_leases(&*base.store(), "a").await;
    let events = join(&base.serve().await, &path, "1-1").await;
    assert_eq!(updated(&events), ["plan", "nap", "write"]);
    let plan = events.iter().find(|event| event.name == "updates").unwrap();
    assert_eq!(
        plan.data,
        json!({ "plan": { "plan": "about ", "log": ["plan"] } })
    );
    let lengths = events
        .iter()
        .filter_map(|event| Some(event.data["log"].as_array()?.len()));
    assert_eq!(
        Vec::from_iter(lengths.collect::<std::collections::BTreeSet<_>>()),
        [1, 2, 3, 4]
    );
}

async fn another_server_has_the_threads_feed(base: Base) {
    let (first, second) = (base.serve().await, base.serve().await);
    let subscribe = async || {
        second
            .open(
                "/threads/a/stream/events",
                &json!({ "channels": ["lifecycle", "updates"] }),
            )
            .await
    };
    let read = async |response: Response, runs| {
        let (mut body, mut text) = (response.into_body().into_data_stream(), String::new());
        while text.matches("completed").count() < runs {
            text += &String::from_utf8_lossy(&body.next().await.unwrap().unwrap());
        }
        Vec::from_iter(
            text.lines()
                .filter_map(|line| line.strip_prefix("event: "))
                .map(String::from),
        )
    };
    let early = subscribe().await;
    let start = json!({ "id": 1, "method": "run.start", "params": { "assistant_id": "writer", "input": {} } });
    let one_run = ["lifecycle", "updates", "updates", "lifecycle"];
    first.ok("POST", "/threads/a/commands", start.clone()).await;
    assert_eq!(read(early, 1).await, one_run);
    first.ok("POST", "/threads/a/commands", start).await;
    assert_eq!(read(subscribe().await, 1).await, one_run);
}
