//! Short ways to chat with the graphs of `chat_graphs`, through the router.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::{
    chat_graphs::builder,
    client::{Client, Event, events, order},
};

/// Adds the fields of `more` to a request.
pub fn with(mut request: Value, more: Value) -> Value {
    let more = more.as_object().unwrap().clone();
    request.as_object_mut().unwrap().extend(more);
    request
}

pub fn saying(graph: &str, messages: impl Into<Value>) -> Value {
    order(graph, json!({ "messages": messages.into() }))
}

/// One field of each object in a list.
pub fn each(list: &Value, key: &str) -> Value {
    let list = list.as_array().unwrap_or_else(|| panic!("{list}"));
    list.iter().map(|item| item[key].clone()).collect()
}

pub fn texts(state: &Value) -> Value {
    each(&state["messages"], "content")
}

/// A client whose own methods use the thread `t`.
pub struct ChatClient(pub Client);

impl Deref for ChatClient {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}

impl ChatClient {
    pub async fn new() -> Self {
        Self(Client::of(builder()).await)
    }

    pub async fn ok(&self, path: &str, body: &Value) -> Value {
        let (status, body) = self.post(path, body).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    pub async fn run(&self, request: &Value) -> Value {
        self.ok("/threads/t/runs/wait", request).await
    }

    pub async fn say(&self, messages: impl Into<Value>) -> Value {
        self.run(&saying("chat", messages)).await
    }

    /// The reason why a run is refused.
    pub async fn refusal(&self, request: &Value) -> String {
        let (status, body) = self.post("/threads/t/runs/wait", request).await;
        assert_eq!(status, 422, "{body}");
        body["detail"].as_str().unwrap().into()
    }

    /// The events of a run, without its opening `metadata`.
    pub async fn stream(&self, request: Value, mode: &str) -> Vec<Event> {
        let request = with(request, json!({ "stream_mode": mode }));
        let response = self.open("/threads/t/runs/stream", &request).await;
        events(response).await.split_off(1)
    }

    pub async fn values(&self) -> Value {
        self.get("/threads/t/state").await["values"].take()
    }
}
