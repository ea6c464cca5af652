//! Requests that are too large, too deep, too many or malformed.

use std::{convert::Infallible, future::pending, time::Duration};

use axum::body::Body;
use futures_util::stream;
use graph_runtime::store::MemoryStore;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::timeout,
};

use crate::{
    client::{Client, order, reply, request},
    graphs::builder,
};

#[tokio::test]
async fn a_large_body_is_refused_without_being_read_to_its_end() {
    let client = Client::limited(|limits| limits.body_bytes = 1000).await;
    let padded = |bytes: usize| format!("{{}}{}", " ".repeat(bytes - 2));
    let endless = Body::from_stream(stream::repeat(Ok::<_, Infallible>("    ")));
    for (body, status) in [
        (padded(1000).into(), 200),
        (padded(1001).into(), 413),
        (endless, 413),
    ] {
        assert_eq!(
            client
                .send(request("POST", "/threads"), body)
                .await
                .status(),
            status
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_never_arrives_is_given_up() {
    let silent = Body::from_stream(stream::pending::<Result<String, Infallible>>());
    assert_eq!(
        Client::new()
            .await
            .send(request("POST", "/threads"), silent)
            .await
            .status(),
        408
    );
}

#[tokio::test]
async fn headers_that_never_end_are_given_up() {
    let server = builder(MemoryStore::new()).listen(0).await.unwrap();
    let mut client = TcpStream::connect(server.address()).await.unwrap();
    tokio::spawn(server.serve_until(pending::<()>()));
    let one_and_a_half = b"GET /ok HTTP/1.1\r\nhost: localhost\r\n\r\nGET /ok HTTP/1.1\r\nhos";
    client.write_all(one_and_a_half).await.unwrap();
    assert_eq!(client.read_u8().await.unwrap(), b'H');

    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(80)).await;
    tokio::time::resume();
    let mut rest = String::new();
    let closed = timeout(Duration::from_secs(60), client.read_to_string(&mut rest));
    closed.await.unwrap().unwrap();
    assert!(rest.ends_with(r#"{"ok":true}"#), "{rest}");
}

#[tokio::test]
async fn a_field_can_be_selected_of_threads_that_lack_it() {
    let client = Client::new().await;
    client.post("/threads", &json!({})).await;
    let run = order("writer", json!({ "topic": "owls" }));
    client.post("/threads/a/runs/wait", &run).await;
    let search = json!({ "select": ["values.topic"] });
    let found = json!([{ "values": { "topic": "owls" } }, { "values": {} }]);
    assert_eq!(client.post("/threads/search", &search).await, (200, found));
}

#[tokio::test]
async fn nesting_is_limited_and_brackets_in_text_do_not_count() {
    let client = Client::new().await;
    let nested = |levels: usize| {
        let (open, close) = ("[".repeat(levels - 2), "]".repeat(levels - 2));
        format!(
            r#"{{"metadata": {{"text": "\"{}", "deep": {open}{close}}}}}"#,
            "[".repeat(100)
        )
    };
    for (levels, status) in [(64, 200), (65, 422), (1_000_000, 422)] {
        assert_eq!(
            client
                .send(request("POST", "/threads"), nested(levels))
                .await
                .status(),
            status
        );
    }
    assert_eq!(
        client.post("/threads/count", &json!({})).await,
        (200, json!(1))
    );
}

#[tokio::test(start_paused = true)]
async fn runs_past_the_limit_are_refused_until_one_ends() {
    let client = Client::limited(|limits| limits.runs = 2).await;
    let nap = order("sleeper", json!({ "amount": 60 }));
    let first = client.start("a", &nap).await;
    client.start("b", &nap).await;
    let (status, problem) = client.post("/threads/c/runs", &nap).await;
    assert_eq!(
        (status, &problem["detail"]),
        (429, &json!("the server is at its limit of 2 runs at once"))
    );
    client.get(&format!("{first}/join")).await;
    client.start("c", &nap).await;
}

#[tokio::test(start_paused = true)]
async fn followers_past_the_limit_are_refused_before_their_run_starts() {
    let client = Client::limited(|limits| limits.followers = 1).await;
    let nap = order("sleeper", json!({ "amount": 60 }));
    let first = client.open("/threads/a/runs/stream", &nap).await;
    assert_eq!(client.post("/threads/b/runs/wait", &nap).await.0, 429);
    drop(first);
    assert_eq!(
        client.post("/threads/b/runs/wait", &nap).await.1["log"],
        json!(["plan", "nap", "write"])
    );
}

#[tokio::test]
async fn bad_requests_name_their_fault_and_leave_nothing_behind() {
    let client = Client::new().await;
    let run = |input: Value| order("writer", input).to_string();
    let thread = |fields: Value| fields.to_string();
    for (path, body, status, words) in [
        ("/threads", "{".into(), 400, "not JSON"),
        ("/threads", "{} {}".into(), 400, "not JSON"),
        (
            "/threads?color=red",
            "{}".into(),
            422,
            "not supported: `color`",
        ),
        (
            "/threads",
            thread(json!({ "thread_id": "graph-server/jobs/a" })),
            422,
            "reserved",
        ),
        (
            "/threads",
            thread(json!({ "thread_id": "x".repeat(513) })),
            422,
            "512 bytes",
        ),
        (
            "/threads",
            thread(json!({ "metadata": { "a": "x".repeat(70_000) } })),
            422,
            "65536 bytes",
        ),
        (
            "/threads",
            thread(json!({ "metadata": { "graph_id": "nobody" } })),
            404,
            "\"writer\"",
        ),
        (
            "/threads/search",
            thread(json!({ "limit": 1001 })),
            422,
            "1 to 1000",
        ),
        (
            "/threads/graph-server%2Fthreads%2Fa/runs",
            run(json!({})),
            422,
            "reserved",
        ),
        (
            "/threads/a/runs",
            run(json!({ "topik": "owls" })),
            422,
            "`topik`",
        ),
        (
            "/threads/a/runs",
            run(json!({ "topic": 7 })),
            422,
            "`topic`",
        ),
        ("/threads/a/runs", run(json!("owls")), 422, "`input`"),
        ("/threads/a/runs", run(Value::Null), 422, "needs `input`"),
        ("/threads/a/runs", "{}".into(), 422, "`assistant_id`"),
    ] {
        let (actual, problem) = reply(client.send(request("POST", path), body).await).await;
        assert_eq!(actual, status, "{problem}");
        assert!(
            problem["detail"].as_str().unwrap().contains(words),
            "{problem}"
        );
    }
    assert_eq!(
        client.post("/threads/count", &json!({})).await,
        (200, json!(0))
    );
}
