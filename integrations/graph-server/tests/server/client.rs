//! Calls a router directly, so that tests can run on paused time.

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, request},
    response::Response,
};
use graph_runtime::store::MemoryStore;
use graph_server::{Limits, Server, ServerBuilder};
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::graphs;

pub struct Client {
    pub server: Server,
    pub router: Router,
}

pub fn request(method: &str, path: &str) -> request::Builder {
    Request::builder()
        .method(method)
        .uri(path)
        .header("host", "localhost:2024")
}

pub async fn text(response: Response) -> String {
    let bytes = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    String::from_utf8(bytes.into()).unwrap()
}

pub async fn reply(response: Response) -> (u16, Value) {
    let status = response.status().as_u16();
    (
        status,
        serde_json::from_str(&text(response).await).unwrap_or_default(),
    )
}

pub struct Event {
    pub name: String,
    pub data: Value,
    pub id: Option<String>,
}

pub async fn events(response: Response) -> Vec<Event> {
    let event = |frame: &str| {
        let field = |name| frame.lines().find_map(|line| line.strip_prefix(name));
        Some(Event {
            name: field("event: ")?.into(),
            data: serde_json::from_str(field("data: ")?).unwrap(),
            id: field("id: ").map(Into::into),
        })
    };
    text(response)
        .await
        .split("\n\n")
        .filter_map(event)
        .collect()
}

pub fn names(events: &[Event]) -> Vec<&str> {
    events.iter().map(|event| event.name.as_str()).collect()
}

/// The body of a run that creates its thread.
pub fn order(graph: &str, input: Value) -> Value {
    json!({ "assistant_id": graph, "input": input, "if_not_exists": "create" })
}

impl Client {
    pub async fn new() -> Self {
        Self::limited(|_| {}).await
    }

    pub async fn limited(change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        change(&mut limits);
        Self::of(graphs::builder(MemoryStore::new()).limits(limits)).await
    }

    pub async fn of(builder: ServerBuilder) -> Self {
        let server = builder.start().await.unwrap();
        Self {
            router: server.router(),
            server,
        }
    }

    pub async fn send(&self, request: request::Builder, body: impl Into<Body>) -> Response {
        self.router
            .clone()
            .oneshot(request.body(body.into()).unwrap())
            .await
            .unwrap()
    }

    pub async fn open(&self, path: &str, body: &Value) -> Response {
        self.send(request("POST", path), body.to_string()).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        reply(self.open(path, body).await).await
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, body) = reply(self.send(request("GET", path), ()).await).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    /// Starts a run in the background, and gives its path.
    pub async fn start(&self, thread: &str, order: &Value) -> String {
        let (status, run) = self.post(&format!("/threads/{thread}/runs"), order).await;
        assert_eq!(status, 200, "{run}");
        format!("/threads/{thread}/runs/{}", run["run_id"].as_str().unwrap())
    }
}
