//! The routes of LangGraph's HTTP API.

mod assistants;
mod extract;
mod follow;
mod listing;
mod run_request;
mod runs;
mod state;
mod threads;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::Request,
    http::{Method, StatusCode, Uri},
    middleware::{Next, from_fn},
    response::Response,
    routing::{any, get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    app::App,
    catalog::ThreadName,
    problem::{Problem, Result},
};

type Shared = axum::extract::State<Arc<App>>;
type Reply = Result<Json<Value>>;

#[derive(Deserialize)]
struct AtThread {
    thread_id: ThreadName,
}

pub(crate) fn router(app: Arc<App>) -> Router {
    let info = json!({ "version": env!("CARGO_PKG_VERSION"), "flags": { "strict_resume": true } });
    // Routes stand in for a fallback, which axum can neither nest under `/{tenant}` nor merge with another.
    let unknown = any(async |method, uri| unsupported(StatusCode::NOT_FOUND, method, uri));
    Router::new()
        .route("/assistants/{assistant_id}/{*rest}", unknown.clone())
        .route("/threads/{thread_id}/{*rest}", unknown.clone())
        .route("/runs/{*rest}", unknown.clone())
        .route("/store/{*rest}", unknown)
        .route("/ok", get(Json(json!({ "ok": true }))))
        .route("/info", get(Json(info)))
        .merge(assistants::routes())
        .merge(threads::routes())
        .merge(state::routes())
        .merge(runs::routes())
        .route("/assistants", post(fixed_assistants))
        .method_not_allowed_fallback(async |method, uri| {
            unsupported(StatusCode::METHOD_NOT_ALLOWED, method, uri)
        })
        .route_layer(from_fn(finish_despite_disconnect))
        .with_state(app)
}

fn unsupported(status: StatusCode, method: Method, uri: Uri) -> Problem {
    Problem::new(
        status,
        format_args!("not supported: {method} {}", uri.path()),
    )
}

async fn fixed_assistants() -> Problem {
    Problem::unsupported("creating assistants; they are the graphs that the program registers")
}

/// Finishes a request even if its client vanishes, so that no change stops halfway or keeps a lease.
async fn finish_despite_disconnect(request: Request, next: Next) -> Result<Response> {
    tokio::spawn(next.run(request))
        .await
        .map_err(Problem::internal)
}
