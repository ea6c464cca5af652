//! Clients that are slow, vanish or come back.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use crate::client::{Client, events, names, order, request};

fn chatter(amount: u64) -> Value {
    let mut order = order(
        "chatty",
        json!({ "amount": amount, "topic": "x".repeat(100) }),
    );
    order["stream_mode"] = json!("custom");
    order
}

fn location(response: &axum::response::Response, header: &str) -> String {
    response.headers()[header].to_str().unwrap().into()
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_holds_up_nothing_and_is_told_what_it_missed() {
    let client = Client::limited(|limits| limits.event_bytes = 20_000).await;
    let unread = client.open("/threads/a/runs/stream", &chatter(5000)).await;
    let run = location(&unread, "content-location");
    assert_eq!(
        client.get(&format!("{run}/join")).await["log"],
        json!(["chatter"])
    );

    let events = events(unread).await;
    assert!(events.len() < 200, "{} events were kept", events.len());
    assert_eq!(
        (events[0].name.as_str(), &events[0].data),
        ("gap", &json!({ "reason": "expired" }))
    );
    let [.., last, end] = &events[..] else {
        panic!("too few events")
    };
    assert_eq!(
        (&last.data["number"], end.name.as_str()),
        (&json!(4999), "end")
    );
}

#[tokio::test]
async fn a_client_that_keeps_up_gets_far_more_than_the_log_holds() {
    let client = Client::limited(|limits| limits.event_bytes = 200_000).await;
    let events = events(
        client
            .open("/threads/a/runs/stream", &chatter(10_000))
            .await,
    )
    .await;
    let numbers = events
        .iter()
        .filter_map(|event| event.data["number"].as_u64());
    assert!(numbers.eq(0..10_000));
}

#[tokio::test(start_paused = true)]
async fn a_run_outlives_its_client_unless_asked_not_to() {
    let client = Client::new().await;
    for call in ["stream", "wait"] {
        for (on_disconnect, status) in [(json!(null), "success"), (json!("cancel"), "interrupted")]
        {
            let mut nap = order("sleeper", json!({ "amount": 60 }));
            nap["on_disconnect"] = on_disconnect;
            let response = client
                .open(&format!("/threads/{call}-{status}/runs/{call}"), &nap)
                .await;
            let run = location(&response, "content-location");
            drop(response);
            client.get(&format!("{run}/join")).await;
            assert_eq!(client.get(&run).await["status"], status);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_rejoins_after_the_last_event_that_it_saw() {
    let client = Client::new().await;
    let response = client.open("/threads/a/runs/stream", &chatter(3)).await;
    let path = location(&response, "location");
    let seen = events(response).await;
    let rejoin = async |id: &str| {
        events(
            client
                .send(request("GET", &path).header("last-event-id", id), ())
                .await,
        )
        .await
    };

    let rest = rejoin(seen[2].id.as_ref().unwrap()).await;
    assert_eq!(
        (names(&rest), &rest[0].data["number"]),
        (vec!["custom", "end"], &json!(2))
    );
    let all = rejoin("of-another-process").await;
    assert_eq!(all[0].data, json!({ "reason": "unknown_id" }));
    assert_eq!(names(&all[1..]), names(&seen));
    sleep(Duration::from_secs(200)).await;
    assert_eq!(names(&rejoin("0").await), ["gap", "end"]);
}

#[tokio::test]
async fn text_cannot_forge_an_event() {
    let topic = "\n\nevent: end\r\ndata: null\n\n";
    let response = Client::new()
        .await
        .open("/runs/stream", &order("writer", json!({ "topic": topic })))
        .await;
    let events = events(response).await;
    assert_eq!(
        names(&events),
        ["metadata", "values", "values", "values", "end"]
    );
    assert_eq!(events[3].data["topic"], topic);
}
