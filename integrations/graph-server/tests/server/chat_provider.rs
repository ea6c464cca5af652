//! A provider whose reply has some text and two tool calls, each of which arrives in pieces.

use axum::Router;
use graph_agents::Provider;
use serde_json::json;
use tokio::net::TcpListener;

/// Starts a server that gives that reply in OpenAI's format, and lasts as long as the test.
pub async fn start() -> Provider {
    let mut deltas = vec![json!({ "content": "Checking" })];
    for (index, place) in ["Oslo", "Rome"].into_iter().enumerate() {
        let opening = json!({ "name": "weather", "arguments": r#"{"what":"# });
        let rest = json!({ "arguments": format!(r#""{place}"}}"#) });
        deltas.extend([
            json!({ "tool_calls": [{ "index": index, "id": place, "function": opening }] }),
            json!({ "tool_calls": [{ "index": index, "function": rest }] }),
        ]);
    }
    let choices = deltas.into_iter().map(|delta| json!({ "delta": delta }));
    let events = choices
        .chain([json!({ "delta": {}, "finish_reason": "tool_calls" })])
        .map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] })));
    let reply = (
        [("content-type", "text/event-stream")],
        String::from_iter(events),
    );

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(reply)).into_future());
    Provider::builder("any").url(url).build().unwrap()
}
