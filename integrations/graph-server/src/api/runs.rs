//! Runs: starting, following, listing and cancelling them.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    AtThread, Reply, Shared,
    extract::{Body, NoQuery, Path, Query},
    follow::{self, Follower},
    listing::{Limit, Select},
    run_request::RunRequest,
};
use crate::{
    app::App,
    catalog::{RunEntry, RunStatus, ThreadName},
    event_log::{EventFilter, Mode},
    problem::{Problem, Result},
    registry::RunHandle,
    runs::{self, NewRun},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/runs", post(create))
        .route("/runs/stream", post(stream))
        .route("/runs/wait", post(wait))
        .route("/threads/{thread_id}/runs", get(list).post(create))
        .route("/threads/{thread_id}/runs/stream", post(stream))
        .route("/threads/{thread_id}/runs/wait", post(wait))
        .route(
            "/threads/{thread_id}/runs/crons",
            any(async || Problem::unsupported("crons")),
        )
        .route(
            "/threads/{thread_id}/runs/{run_id}",
            get(read).delete(delete),
        )
        .route("/threads/{thread_id}/runs/{run_id}/join", get(join))
        .route(
            "/threads/{thread_id}/runs/{run_id}/stream",
            get(join_stream),
        )
        .route("/threads/{thread_id}/runs/{run_id}/cancel", post(cancel))
}

#[derive(Deserialize)]
struct MaybeAtThread {
    thread_id: Option<ThreadName>,
}

#[derive(Deserialize)]
struct AtRun {
    thread_id: ThreadName,
    run_id: Uuid,
}

fn describe(run: &RunEntry) -> Value {
    json!({
        "run_id": run.id,
        "thread_id": run.thread,
        "assistant_id": run.graph,
        "status": run.status,
        "error": run.failure,
        "metadata": run.metadata,
        "multitask_strategy": "reject",
        "created_at": run.created_at.to_string(),
        "updated_at": run.updated_at.to_string(),
    })
}

async fn create(
    app: Shared,
    Path(at): Path<MaybeAtThread>,
    _: NoQuery,
    Body(request): Body<RunRequest>,
) -> Result<impl IntoResponse> {
    if request.cancels_on_disconnect() {
        return Err(Problem::unsupported(
            "`on_disconnect` = `cancel` for a run in the background",
        ));
    }
    let run = runs::admit(&app, request.into_new_run(at.thread_id)?)
        .await?
        .run;
    Ok((
        [(header::CONTENT_LOCATION, follow::location(&run))],
        Json(describe(&run)),
    ))
}

/// Starts a run only if there is room for its client to follow it.
async fn admit_followed(
    app: &Arc<App>,
    new_run: NewRun,
    cancels: bool,
) -> Result<(Follower, RunHandle)> {
    let mut follower = Follower::new(app)?;
    let handle = runs::admit(app, new_run).await?;
    if cancels {
        follower.cancel_on_disconnect(&handle);
    }
    Ok((follower, handle))
}

async fn stream(
    app: Shared,
    Path(at): Path<MaybeAtThread>,
    _: NoQuery,
    Body(request): Body<RunRequest>,
) -> Result<Response> {
    let cancels = request.cancels_on_disconnect();
    let (follower, handle) =
        admit_followed(&app, request.into_new_run(at.thread_id)?, cancels).await?;
    let view = &handle.events.view;
    Ok(follower.stream(
        &handle.run,
        view,
        handle.events.log.cursor(view.clone(), None),
    ))
}

async fn wait(
    app: Shared,
    Path(at): Path<MaybeAtThread>,
    _: NoQuery,
    Body(request): Body<RunRequest>,
) -> Result<Response> {
    let (cancels, has_stream_mode) = (request.cancels_on_disconnect(), request.has_stream_mode());
    let mut new_run = request.into_new_run(at.thread_id)?;
    if !has_stream_mode {
        // Nobody is there to read the whole state after each step.
        new_run.view.modes = vec![Mode::Updates];
    }
    let (follower, handle) = admit_followed(&app, new_run, cancels).await?;
    Ok(follower.wait(&handle.run, follow::output_here(handle.clone())))
}

async fn join(app: Shared, Path(at): Path<AtRun>, _: NoQuery) -> Result<Response> {
    let follower = Follower::new(&app)?;
    if let Some(handle) = app.runs.live(&at.thread_id, at.run_id) {
        return Ok(follower.wait(&handle.run, follow::output_here(handle.clone())));
    }
    let run = app.catalog.run(&at.thread_id, at.run_id).await?;
    Ok(follower.wait(&run, follow::output_elsewhere(app.0, run.clone())))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct JoinStream {
    stream_mode: Vec<Mode>,
    stream_subgraphs: Option<bool>,
    cancel_on_disconnect: bool,
}

async fn join_stream(
    app: Shared,
    Path(at): Path<AtRun>,
    Query(query): Query<JoinStream>,
    headers: HeaderMap,
) -> Result<Response> {
    let mut follower = Follower::new(&app)?;
    let run = app.catalog.run(&at.thread_id, at.run_id).await?;
    let events = app.runs.events(&run.thread, run.id);
    let asked = events
        .as_ref()
        .map(|events| events.view.clone())
        .unwrap_or_default();
    let view = EventFilter {
        modes: if query.stream_mode.is_empty() {
            asked.modes.clone()
        } else {
            query.stream_mode
        },
        subgraphs: query.stream_subgraphs.unwrap_or(asked.subgraphs),
    };
    let Some(events) = events else {
        if query.cancel_on_disconnect && run.status == RunStatus::Running {
            return Err(not_here());
        }
        return Ok(follower.stream_elsewhere(app.0, run, &view));
    };
    if let Some(mode) = view
        .modes
        .iter()
        .find(|mode| mode.is_costly() && !asked.modes.contains(mode))
    {
        return Err(Problem::invalid(format_args!(
            "the run was not started with the stream mode {}",
            json!(mode)
        )));
    }
    if let Some(handle) = app
        .runs
        .live(&run.thread, run.id)
        .filter(|_| query.cancel_on_disconnect)
    {
        follower.cancel_on_disconnect(&handle);
    }
    let after = headers
        .get("last-event-id")
        .map(|id| id.to_str().unwrap_or_default());
    Ok(follower.stream(&run, &view, events.log.cursor(view.clone(), after)))
}

fn not_here() -> Problem {
    Problem::conflict(
        "this process cannot cancel the run: another has it, or it is about to be picked up",
    )
}

async fn read(app: Shared, Path(at): Path<AtRun>, _: NoQuery) -> Reply {
    Ok(Json(describe(
        &app.catalog.run(&at.thread_id, at.run_id).await?,
    )))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct List {
    limit: Limit,
    offset: usize,
    status: Option<RunStatus>,
    select: Select,
}

async fn list(app: Shared, Path(at): Path<AtThread>, Query(list): Query<List>) -> Reply {
    app.catalog.thread(&at.thread_id).await?;
    let enough = if list.status.is_some() {
        usize::MAX
    } else {
        list.offset.saturating_add(list.limit.0)
    };
    let runs = app
        .catalog
        .runs(&at.thread_id, enough.min(i32::MAX as usize))
        .await?;
    let matches = runs
        .iter()
        .filter(|run| list.status.is_none_or(|status| run.status == status));
    let page = matches.skip(list.offset).take(list.limit.0);
    page.map(|run| list.select.apply(describe(run)))
        .collect::<Result<_>>()
        .map(Json)
}

async fn delete(app: Shared, Path(at): Path<AtRun>, _: NoQuery) -> Result<StatusCode> {
    let run = app.catalog.run(&at.thread_id, at.run_id).await?;
    if run.status == RunStatus::Running {
        return Err(Problem::conflict("the run is under way: cancel it first"));
    }
    app.catalog.delete_run(&run).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Interrupt,
}

#[derive(Default, Deserialize)]
enum Wait {
    #[serde(rename = "1", alias = "true")]
    Yes,
    #[default]
    #[serde(rename = "0", alias = "false")]
    No,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Cancel {
    wait: Wait,
    #[serde(rename = "action")]
    _action: Option<Action>,
}

async fn cancel(
    app: Shared,
    Path(at): Path<AtRun>,
    Query(cancel): Query<Cancel>,
) -> Result<StatusCode> {
    let Some(handle) = app.runs.live(&at.thread_id, at.run_id) else {
        return Err(
            match app.catalog.run(&at.thread_id, at.run_id).await?.status {
                RunStatus::Running => not_here(),
                _ => Problem::conflict("the run has ended already"),
            },
        );
    };
    handle.cancel.cancel();
    match cancel.wait {
        Wait::Yes => follow::output_here(handle)
            .await
            .map(|_| StatusCode::NO_CONTENT),
        Wait::No => Ok(StatusCode::ACCEPTED),
    }
}
