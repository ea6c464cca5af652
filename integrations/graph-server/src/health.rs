//! The routes that a load balancer or an orchestrator probes. They need no credentials, and reveal nothing.

use std::{sync::Arc, time::Duration};

use axum::{Json, Router, extract::State, http::StatusCode, routing::get};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::app::App;

const PATIENCE: Duration = Duration::from_secs(2);

pub(crate) fn router(app: Arc<App>) -> Router {
    Router::new()
        .route("/ok/live", get(Json(json!({ "ok": true }))))
        .route("/ok/ready", get(ready))
        .with_state(app)
}

async fn ready(State(app): State<Arc<App>>) -> (StatusCode, Json<Value>) {
    let is_ready = !app.runs.is_shutting_down()
        && matches!(timeout(PATIENCE, app.catalog.probe()).await, Ok(Ok(true)));
    let status = if is_ready {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };
    (status, Json(json!({ "ok": is_ready })))
}
