//! `hand-written-server PORT [DATABASE]` sends the kinds of event that ours does. In a database it makes the four
//! commits that a run needs: its acceptance, its input, its reply and its end. Nobody can rejoin or cancel a run.

use std::{
    collections::HashMap,
    convert::Infallible,
    path::Path as FilePath,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::{IntoResponse, Sse, sse::Event},
    routing::{get, post},
    serve::ListenerExt,
};
use chats::table::{SharedTable, Table};
use harness::{
    Result,
    talk::{SERVED_TOKENS, TOKEN},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};
use uuid::Uuid;

#[derive(Clone)]
enum Chats {
    InMemory(Arc<Mutex<HashMap<String, Vec<Value>>>>),
    Stored(SharedTable),
}

impl Chats {
    async fn create(&self, thread: &str) -> Result<()> {
        match self {
            Self::InMemory(_) => Ok(()),
            Self::Stored(table) => {
                table
                    .with(thread, |table, id| table.set_status(id, "idle"))
                    .await
            }
        }
    }

    /// Returns the thread's messages, of which `question` is the last.
    async fn begin_turn(&self, thread: &str, question: Value) -> Result<Vec<Value>> {
        match self {
            Self::InMemory(chats) => {
                let mut chats = chats.lock().map_err(|_| "poisoned")?;
                let chat = chats.entry(thread.into()).or_default();
                chat.push(question);
                Ok(chat.clone())
            }
            Self::Stored(table) => {
                let begin = move |table: &Table, id: &str| {
                    table.set_status(id, "busy")?;
                    table.add(id, &question)?;
                    table.messages(id)
                };
                table.with(thread, begin).await
            }
        }
    }

    async fn end_turn(&self, thread: &str, answer: Value) -> Result<()> {
        match self {
            Self::InMemory(chats) => {
                let mut chats = chats.lock().map_err(|_| "poisoned")?;
                chats.entry(thread.into()).or_default().push(answer);
                Ok(())
            }
            Self::Stored(table) => {
                let end = move |table: &Table, id: &str| {
                    table.add(id, &answer)?;
                    table.set_status(id, "idle")
                };
                table.with(thread, end).await
            }
        }
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let port = arguments.next().ok_or("expected PORT [DATABASE]")?;
    let chats = match arguments.next() {
        Some(path) => Chats::Stored(SharedTable::open(FilePath::new(&path))?),
        None => Chats::InMemory(Arc::default()),
    };
    let routes = Router::new()
        .route("/ok", get(async || ()))
        .route("/threads", post(create))
        .route("/threads/{thread}/runs/stream", post(stream))
        .with_state(chats);
    let listener = TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    Ok(axum::serve(
        listener.tap_io(|socket| _ = socket.set_nodelay(true)),
        routes,
    )
    .await?)
}

async fn create(State(chats): State<Chats>) -> impl IntoResponse {
    let id = Uuid::now_v7().to_string();
    match chats.create(&id).await {
        Ok(()) => Ok(Json(json!({ "thread_id": id }))),
        Err(_) => Err(StatusCode::INTERNAL_SERVER_ERROR),
    }
}

async fn stream(
    State(chats): State<Chats>,
    Path(thread): Path<String>,
    Json(mut body): Json<Value>,
) -> impl IntoResponse {
    let (events, mut sent) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let send = |name, data: Value| {
            _ = events.send(Event::default().event(name).data(data.to_string()))
        };
        if let Err(error) = run(chats, &thread, body["input"]["messages"][0].take(), send).await {
            send("error", json!(error.to_string()));
        }
    });
    let events = move |cx: &mut std::task::Context<'_>| {
        sent.poll_recv(cx)
            .map(|event| event.map(Ok::<_, Infallible>))
    };
    Sse::new(futures_util::stream::poll_fn(events))
}

async fn run(
    chats: Chats,
    thread: &str,
    mut question: Value,
    send: impl Fn(&'static str, Value),
) -> Result<()> {
    let [run, asked, answered] = [(); 3].map(|()| Uuid::now_v7().to_string());
    question["id"] = json!(asked);
    let mut messages = chats.begin_turn(thread, question).await?;
    send("metadata", json!({ "run_id": run, "attempt": 1 }));
    send("values", json!({ "messages": messages }));
    for _ in 0..SERVED_TOKENS {
        let chunk = json!({ "type": "AIMessageChunk", "id": answered, "content": TOKEN });
        let origin = json!({ "run_id": run, "thread_id": thread, "langgraph_node": "model" });
        send("messages", json!([chunk, origin]));
    }
    let answer = json!({ "type": "ai", "id": answered, "content": TOKEN.repeat(SERVED_TOKENS) });
    messages.push(answer.clone());
    chats.end_turn(thread, answer).await?;
    send("values", json!({ "messages": messages }));
    Ok(())
}
