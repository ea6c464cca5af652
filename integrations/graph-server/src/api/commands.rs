//! LangGraph's thread protocol: commands to a thread, and subscriptions to its feed.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    caller::{AtThread, Caller},
    extract::{Body, NoQuery, fields},
    follow::Follower,
    run_request::RunRequest,
};
use crate::{
    app::App,
    catalog::ThreadKey,
    event_log::Mode,
    feed::Subscription,
    json::Fields,
    problem::{Problem, Result},
    runs,
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/threads/{thread_id}/commands", post(command))
        .route("/threads/{thread_id}/stream/events", post(subscribe))
}

/// A client may subscribe before the command that creates its thread.
async fn subscribe(
    caller: Caller,
    AtThread(thread): AtThread,
    _: NoQuery,
    Body(wanted): Body<Subscription>,
) -> Result<Response> {
    let (follower, feed) = (Follower::new(&caller)?, caller.runs.feed(&thread));
    runs::load_feed(&caller, &thread, &feed).await?;
    Ok(follower.subscribe(thread, feed, wanted))
}

#[derive(Deserialize)]
struct Command {
    #[serde(default)]
    id: Value,
    method: String,
    #[serde(default)]
    params: Fields,
}

async fn command(
    caller: Caller,
    AtThread(thread): AtThread,
    _: NoQuery,
    Body(command): Body<Command>,
) -> Response {
    let (
        Command {
            id,
            method,
            mut params,
        },
        feed,
    ) = (command, caller.runs.feed(&thread));
    params.retain(|_, value| !value.is_null());
    let seq = feed.seq();
    let result = match method.as_str() {
        "run.start" => start(&caller, thread, params, true).await,
        "input.respond" => respond(&caller, thread, params).await.map(|_| json!({})),
        _ => {
            return refusal(
                id,
                "unknown_command",
                &Problem::unsupported(format_args!("the command {method:?}")),
            );
        }
    };
    match result {
        Ok(result) => Json(json!({ "type": "success", "id": id, "result": result, "meta": { "applied_through_seq": seq } })).into_response(),
        Err(problem) if problem.status.is_server_error() || problem.status == StatusCode::TOO_MANY_REQUESTS => problem.into_response(),
        Err(problem) => refusal(id, "invalid_argument", &problem),
    }
}

/// The protocol reports a command's failure in the body of a successful response.
fn refusal(id: Value, code: &str, problem: &Problem) -> Response {
    Json(json!({ "type": "error", "id": id, "error": code, "message": problem.detail }))
        .into_response()
}

async fn start(
    caller: &Caller,
    thread: ThreadKey,
    params: Fields,
    may_create: bool,
) -> Result<Value> {
    let request: RunRequest = fields(Value::from(params), caller.dialect)?;
    let (mut job, _) = request.into_job(caller, Some(thread.name)).await?;
    (job.feeds, job.view.modes) = (true, vec![Mode::Updates]);
    let (thread, feed) = (job.run.thread.clone(), caller.runs.feed(&job.run.thread));
    runs::load_feed(caller, &thread, &feed).await?;
    let handle = runs::admit(caller, job, may_create).await?;
    // The client may subscribe at another server. If this fails, the run saves its feed a moment later.
    _ = runs::save_feed(caller, &thread, &feed).await;
    Ok(json!({ "run_id": handle.run.id }))
}

#[derive(Deserialize)]
struct Answer {
    interrupt_id: String,
    #[serde(default)]
    response: Value,
}

/// Starts a run that answers one question or several, with the thread's latest assistant.
async fn respond(caller: &Caller, thread: ThreadKey, mut params: Fields) -> Result<Value> {
    let answers = params
        .remove("responses")
        .unwrap_or_else(|| json!([params]));
    let answers = Vec::<Answer>::deserialize(answers).map_err(Problem::invalid)?;
    let resume = Fields::from_iter(
        answers
            .into_iter()
            .map(|answer| (answer.interrupt_id, answer.response)),
    );
    let command = json!({ "resume": resume, "update": params.remove("update"), "goto": params.remove("goto") });
    let entry = caller.catalog.thread(&thread).await?;
    let assistant = entry.assistant.map(|id| id.to_string()).or(entry.graph);
    let assistant = assistant.ok_or_else(|| Problem::invalid("the thread has no open question"))?;
    params.retain(|name, _| !matches!(name.as_str(), "interrupt_id" | "response" | "namespace"));
    params.extend([
        ("command".into(), command),
        ("assistant_id".into(), assistant.into()),
        ("strict_resume".into(), true.into()),
    ]);
    start(caller, thread, params, false).await
}
