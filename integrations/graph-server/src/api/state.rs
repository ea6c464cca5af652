//! A thread's state and history, and edits to them.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::header,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply,
    caller::{AtThread, Caller},
    checkpoint::Checkpoint,
    extract::{Body, Flag, NoQuery, Path, Query},
    listing::{Limit, Select, has_fields},
    presenter::Presenter,
};
use crate::{
    Limits,
    app::App,
    catalog::{ThreadEntry, ThreadStatus},
    dialect::checkpoint_number,
    json::Fields,
    plan::{Edit, START},
    problem::{Problem, Result},
    snapshot::Snapshot,
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/threads/{thread_id}/state", get(read).post(edit))
        .route("/threads/{thread_id}/state/checkpoint", post(read_posted))
        .route("/threads/{thread_id}/state/{checkpoint_id}", get(read))
        .route(
            "/threads/{thread_id}/history",
            get(history_by_query).post(history_posted),
        )
}

#[derive(Deserialize)]
struct AtCheckpoint {
    checkpoint_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Read {
    checkpoint: Checkpoint,
    subgraphs: Flag,
    select: Select,
}

async fn read(
    caller: Caller,
    AtThread(thread): AtThread,
    Path(at): Path<AtCheckpoint>,
    Query(mut read): Query<Read>,
) -> Reply {
    if let Some(id) = at.checkpoint_id {
        let unknown = || Problem::not_found(format_args!("checkpoint {id:?}"));
        read.checkpoint.id = Some(checkpoint_number(&id).ok_or_else(unknown)?);
    }
    state(&caller, &caller.catalog.thread(&thread).await?, &read)
        .await
        .map(Json)
}

async fn read_posted(
    caller: Caller,
    AtThread(thread): AtThread,
    _: NoQuery,
    Body(read): Body<Read>,
) -> Reply {
    state(&caller, &caller.catalog.thread(&thread).await?, &read)
        .await
        .map(Json)
}

async fn state(app: &App, thread: &ThreadEntry, read: &Read) -> Result<Value> {
    let Checkpoint { id, namespace } = &read.checkpoint;
    let snapshot = match app.graph_of(thread)? {
        Some(graph) => graph
            .snapshot(&thread.id, *id)
            .await?
            .map(|it| it.shown(graph.wire())),
        None => None,
    };
    let presenter = Presenter {
        thread,
        dialect: app.dialect,
        subgraphs: read.subgraphs.0,
        is_head: id.is_none(),
    };
    let graphs = snapshot.iter().flat_map(Snapshot::graphs);
    let state = match (
        Vec::from_iter(graphs)
            .into_iter()
            .find(|graph| graph.is_at(namespace)),
        id,
    ) {
        (Some(graph), _) => presenter.state(graph),
        (None, _) if !namespace.is_empty() => {
            return Err(Problem::unsupported(format_args!(
                "the state of {namespace:?}, which is not a subgraph that is under way; one that has ended is not kept"
            )));
        }
        (None, Some(id)) => return Err(Problem::not_found(format_args!("checkpoint {id}"))),
        (None, None) => presenter.never_run(),
    };
    read.select.apply(state)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct History {
    limit: Limit,
    before: Checkpoint,
    checkpoint: Checkpoint,
    metadata: Fields,
    select: Select,
}

async fn history_by_query(
    caller: Caller,
    AtThread(thread): AtThread,
    Query(page): Query<History>,
) -> Result<Response> {
    history(&caller, &caller.catalog.thread(&thread).await?, page).await
}

async fn history_posted(
    caller: Caller,
    AtThread(thread): AtThread,
    _: NoQuery,
    Body(page): Body<History>,
) -> Result<Response> {
    history(&caller, &caller.catalog.thread(&thread).await?, page).await
}

/// Each state is made into text before the next is read, so that a page takes no more memory than its size.
async fn history(app: &App, thread: &ThreadEntry, page: History) -> Result<Response> {
    let History {
        limit: Limit(limit),
        before,
        checkpoint,
        metadata,
        select,
    } = page;
    if checkpoint.id.is_some() || !checkpoint.namespace.is_empty() {
        let read = Read {
            checkpoint,
            select,
            subgraphs: Flag(false),
        };
        return Ok(Json([state(app, thread, &read).await?]).into_response());
    }
    let is_whole = ["values", "tasks", "interrupts"]
        .iter()
        .any(|field| select.wants(field));
    let presenter = Presenter {
        thread,
        dialect: app.dialect,
        subgraphs: false,
        is_head: false,
    };
    let (mut states, mut bytes, mut before, mut rest) = (Vec::new(), 0, before.id, None);
    'pages: while let Some(graph) = app.graph_of(thread)? {
        let wanted = if metadata.is_empty() {
            limit
        } else {
            Limits::PAGE
        };
        let outlines = graph.outlines(&thread.id, before, wanted).await?;
        let is_last = outlines.len() < wanted;
        for outline in outlines {
            if bytes >= Limits::HISTORY_BYTES {
                rest = before.map(|id| ("x-pagination-next", app.dialect.checkpoint_id(id)));
                break 'pages;
            }
            before = Some(outline.id);
            let snapshot = match has_fields(&presenter.metadata(&outline), &metadata) {
                true if is_whole => graph.snapshot(&thread.id, before).await?,
                matches => matches.then_some(outline),
            };
            let Some(snapshot) = snapshot else { continue };
            let state = select
                .apply(presenter.state(&snapshot.shown(graph.wire())))?
                .to_string();
            bytes += state.len();
            states.push(state);
            if states.len() == limit {
                break 'pages;
            }
        }
        if is_last {
            break;
        }
    }
    let json = [(header::CONTENT_TYPE, "application/json")];
    Ok((
        json,
        axum::response::AppendHeaders(rest),
        format!("[{}]", states.join(",")),
    )
        .into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Update {
    values: Fields,
    as_node: Option<String>,
    /// Whether the next step is chosen again from the edited state. LangGraph does not have this.
    reroute: bool,
    checkpoint: Checkpoint,
    checkpoint_id: Checkpoint,
    /// The edit is refused unless this is the thread's newest checkpoint. LangGraph does not have this.
    if_checkpoint: Checkpoint,
    /// The same for the thread's version, which also changes within a step.
    if_version: Option<String>,
}

async fn edit(
    caller: Caller,
    AtThread(thread): AtThread,
    _: NoQuery,
    Body(update): Body<Update>,
) -> Reply {
    let editing = async {
        let at = Checkpoint::among([update.checkpoint, update.checkpoint_id])?;
        let graph = caller.graph_of(&caller.catalog.thread(&thread).await?)?;
        let graph = graph.ok_or_else(|| {
            Problem::invalid("the thread has no graph yet; create it with a `graph_id`")
        })?;
        if let Some(expected) = update.if_checkpoint.id
            && graph
                .outlines(&thread, None, 1)
                .await?
                .pop()
                .map_or(START, |newest| newest.id)
                != expected
        {
            return Err(Problem::stale());
        }
        if let Some(expected) = update.if_version
            && expected != Snapshot::version(graph.snapshot(&thread, None).await?.as_ref())
        {
            return Err(Problem::outdated());
        }
        let values = graph.read(update.values, graph.snapshot(&thread, at).await?.as_ref())?;
        let id = graph
            .edit(
                &thread,
                Edit {
                    values,
                    at,
                    as_node: update.as_node,
                    reroute: update.reroute,
                },
            )
            .await?;
        let status = ThreadStatus::of(graph.snapshot(&thread, None).await?.as_ref());
        Ok((id, caller.touch(&thread, status).await?))
    };
    let (id, thread) = caller.catalog.while_idle(&thread, editing).await?;
    let presenter = Presenter {
        thread: &thread,
        dialect: caller.dialect,
        subgraphs: false,
        is_head: false,
    };
    let checkpoint = presenter.checkpoint(&[], Some(id));
    let more =
        || json!({ "configurable": checkpoint, "checkpoint_id": checkpoint["checkpoint_id"] });
    Ok(Json(
        caller
            .dialect
            .extend(json!({ "checkpoint": checkpoint }), more),
    ))
}
