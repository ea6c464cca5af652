//! `hand-written-server PORT [DATABASE]` sends the kinds of event that ours does, with the four commits that a
//! stored run needs: its acceptance, its input, its reply and its end. Nobody can rejoin or cancel a run.

use std::{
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
use chats::table::Table;
use harness::{
    Result,
    talk::{SERVED_TOKENS, TOKEN},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::mpsc};
use uuid::Uuid;

#[derive(Clone)]
struct Database(Arc<Mutex<Table>>);

impl Database {
    async fn with<T: Send + 'static>(
        &self,
        thread: &str,
        work: impl FnOnce(&Table, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (table, thread) = (self.0.clone(), thread.to_owned());
        tokio::task::spawn_blocking(move || work(&*table.lock().map_err(|_| "poisoned")?, &thread))
            .await?
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let port = arguments.next().ok_or("expected PORT [DATABASE]")?;
    let path = &arguments.next().unwrap_or_else(|| ":memory:".into());
    let routes = Router::new()
        .route("/ok", get(async || ()))
        .route("/threads", post(create))
        .route("/threads/{thread}/runs/stream", post(stream))
        .with_state(Database(Arc::new(Table::open(FilePath::new(path))?.into())));
    let listener = TcpListener::bind(("127.0.0.1", port.parse()?)).await?;
    Ok(axum::serve(
        listener.tap_io(|socket| _ = socket.set_nodelay(true)),
        routes,
    )
    .await?)
}

async fn create(State(database): State<Database>) -> impl IntoResponse {
    let id = Uuid::now_v7().to_string();
    match database
        .with(&id, |table, thread| table.set_status(thread, "idle"))
        .await
    {
        Ok(()) => Ok(Json(json!({ "thread_id": id }))),
        Err(_) => Err(StatusCode::INTERNAL_SERVER_ERROR),
    }
}

async fn stream(
    State(database): State<Database>,
    Path(thread): Path<String>,
    Json(mut body): Json<Value>,
) -> impl IntoResponse {
    let (events, mut sent) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let send = |name, data: Value| {
            _ = events.send(Event::default().event(name).data(data.to_string()))
        };
        if let Err(error) = run(database, &thread, body["input"]["messages"][0].take(), send).await
        {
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
    database: Database,
    thread: &str,
    mut question: Value,
    send: impl Fn(&'static str, Value),
) -> Result<()> {
    let [run, asked, answered] = [(); 3].map(|()| Uuid::now_v7().to_string());
    question["id"] = json!(asked);
    let begin = move |table: &Table, thread: &str| {
        table.set_status(thread, "busy")?;
        table.add(thread, &question)?;
        table.messages::<Value>(thread)
    };
    let mut messages = database.with(thread, begin).await?;
    send("metadata", json!({ "run_id": run, "attempt": 1 }));
    send("values", json!({ "messages": messages }));
    for _ in 0..SERVED_TOKENS {
        let chunk = json!({ "type": "AIMessageChunk", "id": answered, "content": TOKEN });
        let origin = json!({ "run_id": run, "thread_id": thread, "langgraph_node": "model" });
        send("messages", json!([chunk, origin]));
    }
    let answer = json!({ "type": "ai", "id": answered, "content": TOKEN.repeat(SERVED_TOKENS) });
    messages.push(answer.clone());
    let end = move |table: &Table, thread: &str| {
        table.add(thread, &answer)?;
        table.set_status(thread, "idle")
    };
    database.with(thread, end).await?;
    send("values", json!({ "messages": messages }));
    Ok(())
}
