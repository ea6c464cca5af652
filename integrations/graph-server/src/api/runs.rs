//! Runs: starting, following, listing and cancelling them.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Reply,
    caller::{AtThread, Caller},
    extract::{Body, Flag, NoQuery, Path, Query},
    follow::{self, Follower},
    listing::{Limit, Select},
    run_request::RunRequest,
};
use crate::{
    Dialect,
    app::App,
    catalog::{Cancel, RunEntry, RunStatus, ThreadName},
    event_log::{EventFilter, EventId, Mode},
    problem::{Problem, Result},
    registry::RunHandle,
    runs,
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

impl AtRun {
    async fn run(self, caller: &Caller) -> Result<RunEntry> {
        caller
            .catalog
            .run(&caller.key(self.thread_id), self.run_id)
            .await
    }
}

fn describe(dialect: Dialect, run: &RunEntry) -> Value {
    json!({
        "run_id": run.id,
        "thread_id": run.thread.name,
        "assistant_id": dialect.assistant_id(&run.graph, run.assistant),
        "status": run.status,
        "error": run.failure,
        "metadata": run.metadata,
        "multitask_strategy": run.strategy,
        "created_at": run.created_at.to_string(),
        "updated_at": run.updated_at.to_string(),
    })
}

async fn create(
    caller: Caller,
    Path(at): Path<MaybeAtThread>,
    _: NoQuery,
    Body(request): Body<RunRequest>,
) -> Result<impl IntoResponse> {
    if request.cancels_on_disconnect() {
        caller
            .dialect
            .ignore("`on_disconnect` = `cancel` for a run in the background")?;
    }
    let (job, may_create) = request.into_job(&caller, at.thread_id).await?;
    let run = runs::admit(&caller, job, may_create).await?.run;
    Ok((
        [(header::CONTENT_LOCATION, follow::location(&run))],
        Json(describe(caller.dialect, &run)),
    ))
}

/// Starts a run only if there is room for its client to follow it. `modes` are for a request that names none.
async fn admit_followed(
    caller: &Caller,
    at: MaybeAtThread,
    request: RunRequest,
    modes: [Mode; 1],
) -> Result<(Follower, RunHandle)> {
    let (cancels, has_modes) = (request.cancels_on_disconnect(), request.has_stream_mode());
    let (mut job, may_create) = request.into_job(caller, at.thread_id).await?;
    if !has_modes {
        job.view.modes = modes.into();
    }
    let mut follower = Follower::new(caller)?;
    let handle = runs::admit(caller, job, may_create).await?;
    if cancels {
        follower.cancel_on_disconnect(&handle.run);
    }
    Ok((follower, handle))
}

async fn stream(
    caller: Caller,
    Path(at): Path<MaybeAtThread>,
    _: NoQuery,
    Body(request): Body<RunRequest>,
) -> Result<Response> {
    let (follower, RunHandle { run, events, .. }) =
        admit_followed(&caller, at, request, [Mode::Values]).await?;
    Ok(follower.stream(
        &run,
        &events.view.clone(),
        Some(events),
        EventId::parse(None),
    ))
}

async fn wait(
    caller: Caller,
    Path(at): Path<MaybeAtThread>,
    _: NoQuery,
    Body(request): Body<RunRequest>,
) -> Result<Response> {
    // Nobody is there to read the whole state after each step.
    let (follower, handle) = admit_followed(&caller, at, request, [Mode::Updates]).await?;
    Ok(follower.wait(&handle.run.clone(), Some(handle)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Join {
    cancel_on_disconnect: Flag,
}

impl Join {
    fn follower(&self, app: &Arc<App>, run: &RunEntry) -> Result<Follower> {
        let mut follower = Follower::new(app)?;
        if self.cancel_on_disconnect.0 {
            check_reach(app, run)?;
            follower.cancel_on_disconnect(run);
        }
        Ok(follower)
    }
}

/// Without a database, only the process that is executing a run can cancel it.
fn check_reach(app: &App, run: &RunEntry) -> Result<()> {
    let is_elsewhere =
        run.status == RunStatus::Running && app.runs.events(&run.thread, run.id).is_none();
    if is_elsewhere && !app.catalog.is_database() {
        Err(Problem::not_here())
    } else {
        Ok(())
    }
}

async fn join(caller: Caller, Path(at): Path<AtRun>, Query(join): Query<Join>) -> Result<Response> {
    let handle = caller
        .runs
        .live(&caller.key(at.thread_id.clone()), at.run_id);
    let run = match &handle {
        Some(handle) => RunEntry::clone(&handle.run),
        None => at.run(&caller).await?,
    };
    Ok(join.follower(&caller, &run)?.wait(&run, handle))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JoinStream {
    stream_mode: Vec<Mode>,
    stream_subgraphs: Option<Flag>,
    cancel_on_disconnect: Flag,
    /// A client that rejoins repeats the checkpoint that it started the run from.
    checkpoint_id: String,
}

async fn join_stream(
    caller: Caller,
    Path(at): Path<AtRun>,
    Query(query): Query<JoinStream>,
    headers: HeaderMap,
) -> Result<Response> {
    let run = at.run(&caller).await?;
    let events = caller.runs.events(&run.thread, run.id);
    let known = match &events {
        Some(events) => Some(events.view.clone()),
        None => caller.catalog.view_of(&run).await?,
    };
    let asked = known.clone().unwrap_or_default();
    let view = EventFilter {
        modes: if query.stream_mode.is_empty() {
            asked.modes.clone()
        } else {
            query.stream_mode
        },
        subgraphs: query
            .stream_subgraphs
            .map_or(asked.subgraphs, |flag| flag.0),
    };
    let is_lacking =
        |mode: &&Mode| known.is_some() && mode.is_costly() && !asked.modes.contains(mode);
    if let Some(mode) = view.modes.iter().find(is_lacking) {
        let lack = format_args!(
            "the run was not started with the stream mode {}",
            json!(mode)
        )
        .to_string();
        caller
            .dialect
            .ignore(&lack)
            .map_err(|_| Problem::invalid(lack))?;
    }
    let follower = Join {
        cancel_on_disconnect: query.cancel_on_disconnect,
    }
    .follower(&caller, &run)?;
    let after = headers
        .get("last-event-id")
        .map(|id| id.to_str().unwrap_or_default());
    Ok(follower.stream(&run, &view, events, EventId::parse(after)))
}

async fn read(caller: Caller, Path(at): Path<AtRun>, _: NoQuery) -> Reply {
    Ok(Json(describe(caller.dialect, &at.run(&caller).await?)))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct List {
    limit: Limit,
    offset: usize,
    status: Option<RunStatus>,
    select: Select,
}

async fn list(caller: Caller, AtThread(thread): AtThread, Query(list): Query<List>) -> Reply {
    caller.catalog.thread(&thread).await?;
    let enough = match list.status {
        Some(status) if status.is_open() => 0,
        Some(_) => usize::MAX,
        None => list.offset.saturating_add(list.limit.0),
    };
    let runs = caller.catalog.runs(&thread, enough).await?;
    let matches = runs
        .iter()
        .filter(|run| list.status.is_none_or(|status| run.status == status));
    let page = matches.skip(list.offset).take(list.limit.0);
    page.map(|run| list.select.apply(describe(caller.dialect, run)))
        .collect::<Result<_>>()
        .map(Json)
}

async fn delete(caller: Caller, Path(at): Path<AtRun>, _: NoQuery) -> Result<StatusCode> {
    let run = at.run(&caller).await?;
    if run.status.is_open() {
        return Err(Problem::conflict("the run is under way: cancel it first"));
    }
    caller.catalog.delete_run(&run).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cancelling {
    wait: Flag,
    action: Cancel,
}

async fn cancel(
    caller: Caller,
    Path(at): Path<AtRun>,
    Query(cancelling): Query<Cancelling>,
) -> Result<StatusCode> {
    let run = at.run(&caller).await?;
    check_reach(&caller, &run)?;
    if !runs::cancel(&caller, &run, cancelling.action).await? {
        return Err(Problem::conflict("the run has ended already"));
    }
    match cancelling.wait {
        Flag(true) => runs::ended(&caller, &run)
            .await
            .map(|_| StatusCode::NO_CONTENT),
        Flag(false) => Ok(StatusCode::ACCEPTED),
    }
}
