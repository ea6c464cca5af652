//! Threads: creating, labelling, copying and deleting them.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Reply,
    caller::{AtThread, Caller},
    extract::{Body, NoQuery},
};
use crate::{
    app::App,
    catalog::{Metadata, ThreadEntry, ThreadName, ThreadStatus},
    problem::{Problem, Result},
    runs,
    snapshot::Snapshot,
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/threads", post(create))
        .route(
            "/threads/{thread_id}",
            get(read).patch(update).delete(delete),
        )
        .route("/threads/{thread_id}/copy", post(copy))
}

pub(super) fn metadata(app: &App, thread: &ThreadEntry) -> Value {
    let mut metadata = thread.metadata.clone().into_map();
    if let Some(graph) = &thread.graph {
        metadata.insert("graph_id".into(), json!(graph));
        metadata.insert(
            "assistant_id".into(),
            app.dialect.assistant_id(graph, thread.assistant).into(),
        );
    }
    metadata.into()
}

pub(super) async fn describe(app: &App, thread: &ThreadEntry) -> Result<Value> {
    let has_job = app.catalog.has_job(&thread.id).await?;
    let head = app.head(thread).await?;
    let status = if has_job {
        ThreadStatus::Busy
    } else {
        ThreadStatus::of(head.as_ref())
    };
    Ok(listed(app, thread, status, head))
}

pub(super) fn listed(
    app: &App,
    thread: &ThreadEntry,
    status: ThreadStatus,
    head: Option<Snapshot>,
) -> Value {
    let asking = head
        .iter()
        .flat_map(|head| &head.tasks)
        .filter(|task| !task.questions.is_empty());
    let interrupts: Map<_, _> = asking
        .map(|task| (task.id.clone(), json!(task.questions)))
        .collect();
    let changed = head
        .as_ref()
        .map_or(thread.created_at, |head| head.created_at);
    let thread = json!({
        "thread_id": thread.id.name,
        "created_at": thread.created_at.to_string(),
        "updated_at": thread.updated_at.to_string(),
        "metadata": metadata(app, thread),
        "config": {},
        "context": {},
        "status": status,
        "values": head.map(|head| head.values()),
        "interrupts": interrupts,
    });
    app.dialect.extend(
        thread,
        || json!({ "state_updated_at": changed.to_string() }),
    )
}

/// Adds to the metadata, in which `graph_id` ties the thread to a graph.
fn label(app: &App, thread: &mut ThreadEntry, metadata: Metadata) -> Result<()> {
    if let Some(graph) = metadata.get("graph_id") {
        let graph = graph
            .as_str()
            .ok_or_else(|| Problem::invalid("`graph_id` must be text"))?;
        app.graph(graph)?;
        thread.bind(graph)?;
    }
    thread.metadata = thread.metadata.merged(metadata)?;
    Ok(())
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum IfExists {
    #[default]
    Raise,
    DoNothing,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Create {
    thread_id: Option<ThreadName>,
    metadata: Metadata,
    if_exists: IfExists,
}

async fn create(caller: Caller, _: NoQuery, Body(create): Body<Create>) -> Reply {
    let mut new = ThreadEntry::new(caller.key(create.thread_id.unwrap_or_else(ThreadName::random)));
    label(&caller, &mut new, create.metadata)?;
    // Another program may have run a thread of this id.
    let head = caller.head(&new).await.unwrap_or_default();
    new.status = Some(ThreadStatus::of(head.as_ref()));
    let thread = caller
        .catalog
        .put_thread(&new.id, |existing| match existing {
            None => Ok(new.clone()),
            Some(existing) if create.if_exists == IfExists::DoNothing => Ok(existing),
            Some(_) => Err(Problem::conflict(format_args!(
                "the thread {:?} exists",
                new.id.name.as_str()
            ))),
        });
    describe(&caller, &thread.await?).await.map(Json)
}

async fn read(caller: Caller, AtThread(thread): AtThread, _: NoQuery) -> Reply {
    describe(&caller, &caller.catalog.thread(&thread).await?)
        .await
        .map(Json)
}

#[derive(Deserialize)]
struct Update {
    #[serde(default)]
    metadata: Metadata,
}

async fn update(
    caller: Caller,
    AtThread(thread): AtThread,
    _: NoQuery,
    headers: HeaderMap,
    Body(update): Body<Update>,
) -> Result<Response> {
    let thread = caller
        .catalog
        .update_thread(&thread, |thread| {
            label(&caller, thread, update.metadata.clone())
        })
        .await?;
    if headers
        .get("prefer")
        .is_some_and(|prefer| prefer == "return=minimal")
    {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(Json(describe(&caller, &thread).await?).into_response())
}

async fn copy(caller: Caller, AtThread(thread): AtThread, _: NoQuery) -> Reply {
    let ThreadEntry {
        graph,
        assistant,
        metadata,
        ..
    } = caller.catalog.thread(&thread).await?;
    let mut copy = ThreadEntry {
        graph,
        assistant,
        metadata,
        ..ThreadEntry::new(caller.key(ThreadName::random()))
    };
    caller.copy_checkpoints(&thread, &copy.id).await?;
    copy.status = Some(ThreadStatus::of(caller.head(&copy).await?.as_ref()));
    let copy = caller
        .catalog
        .put_thread(&copy.id, |_| Ok(copy.clone()))
        .await?;
    describe(&caller, &copy).await.map(Json)
}

async fn delete(caller: Caller, AtThread(thread): AtThread, _: NoQuery) -> Result<StatusCode> {
    if caller.dialect.cancels_to_delete() {
        runs::cancel_all(&caller, &thread).await?;
    }
    let deleting = async {
        caller
            .delete_thread(&caller.catalog.thread(&thread).await?)
            .await
    };
    caller.catalog.while_idle(&thread, deleting).await?;
    Ok(StatusCode::NO_CONTENT)
}
