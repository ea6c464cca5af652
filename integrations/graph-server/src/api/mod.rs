//! The routes of LangGraph's HTTP API.

mod assistants;
mod caller;
mod checkpoint;
mod commands;
mod crons;
mod extract;
mod follow;
mod graphs;
mod listing;
mod presenter;
mod run_request;
mod runs;
mod search;
mod state;
mod store;
mod studio;
mod threads;

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::Request,
    http::{Method, StatusCode, Uri},
    middleware::{Next, from_fn},
    response::Response,
    routing::{any, get},
};
use serde_json::{Value, json};

use crate::{
    app::App,
    problem::{Problem, Result},
};

pub(crate) use crons::job_of;

type Reply = Result<Json<Value>>;

pub(crate) fn router(app: Arc<App>) -> Router {
    let info = json!({ "version": env!("CARGO_PKG_VERSION"), "flags": { "strict_resume": true } });
    // Routes stand in for a fallback, which axum can neither nest under `/{tenant}` nor merge with another.
    let unknown = any(async |method, uri| unsupported(StatusCode::NOT_FOUND, method, uri));
    let unknown_in_store = match app.memory {
        Some(_) => unknown.clone(),
        None => any(async || {
            let detail =
                "not supported: the store, since the server was built without `.memory(..)`";
            Problem::new(StatusCode::NOT_FOUND, detail)
        }),
    };
    Router::new()
        .route("/assistants/{assistant_id}/{*rest}", unknown.clone())
        .route("/threads/{thread_id}/{*rest}", unknown.clone())
        .route("/runs/{*rest}", unknown)
        .route("/store/{*rest}", unknown_in_store)
        .route("/ok", get(Json(json!({ "ok": true }))))
        .route("/info", get(Json(info)))
        .merge(assistants::routes())
        .merge(graphs::routes())
        .merge(threads::routes())
        .merge(search::routes())
        .merge(state::routes())
        .merge(studio::routes())
        .merge(runs::routes())
        .merge(commands::routes())
        .merge(crons::routes())
        .merge(
            app.memory
                .as_ref()
                .map_or_else(Router::new, |_| store::routes()),
        )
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

/// Finishes a request even if its client vanishes, so that no change stops halfway or keeps a lease.
async fn finish_despite_disconnect(request: Request, next: Next) -> Result<Response> {
    tokio::spawn(next.run(request))
        .await
        .map_err(Problem::internal)
}
