//! `engine-only-server PORT` runs our server's graph on a thread in memory, and writes events of the same size by
//! hand. It has no catalog, queue or event log, so it is the least that a server around the engine could cost.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{Path, State},
    response::IntoResponse,
    routing::post,
    serve::ListenerExt,
};
use chats::Talker;
use graph_agents::{Agent, AgentEvent, Chat, Message, ReAct, Role};
use graph_runtime::{
    WithDeps,
    prelude::*,
    store::{MemoryStore, Store},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};
use uuid::Uuid;

const EMPTY_FIELDS: &str = r#""name":null,"additional_kwargs":{},"response_metadata":{}"#;
const EMPTY_CHUNK_FIELDS: &str = r#""tool_calls":[],"invalid_tool_calls":[],"tool_call_chunks":[],"usage_metadata":null,"chunk_position":null"#;

struct App {
    graph: WithDeps<ReAct>,
    store: Arc<dyn Store>,
}

#[tokio::main]
async fn main() -> Result<()> {
    let port = std::env::args().nth(1).ok_or("expected PORT")?;
    let app = App {
        graph: ReAct.with(Agent::new("guide", Talker)),
        store: Arc::new(MemoryStore::new()),
    };
    let create = async || Json(json!({ "thread_id": Uuid::now_v7().to_string() }));
    let routes = Router::new()
        .route("/threads", post(create))
        .route("/threads/{thread}/runs/stream", post(stream))
        .with_state(Arc::new(app));
    let listener = TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
    Ok(axum::serve(listener, routes).await?)
}

async fn stream(
    State(app): State<Arc<App>>,
    Path(thread): Path<String>,
    Json(body): Json<Value>,
) -> impl IntoResponse {
    let (frames, mut sent) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let send = |name, data| _ = frames.send(format!("event: {name}\ndata: {data}\n\n"));
        let question = body["input"]["messages"][0]["content"].as_str();
        if let Err(error) = run(&app, &thread, question.unwrap_or_default(), send).await {
            send("error", json!(error.to_string()).to_string());
        }
    });
    let frames = futures_util::stream::poll_fn(move |cx| {
        (sent.poll_recv(cx)).map(|frame| frame.map(Ok::<_, Infallible>))
    });
    let headers = [("content-type", "text/event-stream")];
    (headers, Body::from_stream(frames))
}

async fn run(
    app: &App,
    thread: &str,
    question: &str,
    send: impl Fn(&'static str, String),
) -> Result<()> {
    let [run, task, reply] = [(); 3].map(|()| Uuid::now_v7().to_string());
    send(
        "metadata",
        json!({ "run_id": run, "attempt": 1 }).to_string(),
    );
    let namespace = format!("model:{task}");
    let origin = json!({
        "run_id": run, "thread_id": thread, "task_id": task, "attempt": 1,
        "langgraph_node": "model", "langgraph_step": 1, "graph_id": "chat", "assistant_id": run,
        "langgraph_checkpoint_ns": namespace, "checkpoint_ns": namespace,
    })
    .to_string();
    let turn = app
        .graph
        .thread(&app.store, thread)?
        .invoke(Chat::say(question));
    let mut events = turn.topics(Topics::CUSTOM | Topics::STATE).stream();
    while let Some(event) = events.next().await {
        if let EventKind::Custom { payload, .. } = &event.kind
            && let Some(AgentEvent::Token { text, .. }) = payload.get()
        {
            let text = serde_json::to_string(text)?;
            let chunk = format!(
                r#"[{{"type":"AIMessageChunk","id":"{reply}","content":{text},{EMPTY_FIELDS},{EMPTY_CHUNK_FIELDS}}},{origin}]"#
            );
            send("messages", chunk);
        } else if let EventKind::State { state, .. } = &event.kind {
            let chat: &Chat = state.get().ok_or("expected a chat")?;
            let messages = Vec::from_iter(chat.messages.iter().map(|it| shown(it, &reply)));
            send(
                "values",
                format!(r#"{{"messages":[{}]}}"#, messages.join(",")),
            );
        }
    }
    events.finish().await?.done().ok_or("it paused")?;
    Ok(())
}

fn shown(message: &Message, id: &str) -> String {
    let kind = if message.role() == Role::User {
        "human"
    } else {
        "ai"
    };
    let text = json!(message.text());
    format!(r#"{{"type":"{kind}","id":"{id}","content":{text},{EMPTY_FIELDS}}}"#)
}
