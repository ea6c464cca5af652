//! Threads: creating, finding, labelling and deleting them.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    AtThread, Reply, Shared,
    extract::{Body, NoQuery, Path},
    listing::{Limit, Select, SortOrder, has_fields},
};
use crate::{
    app::App,
    catalog::{Metadata, ThreadEntry, ThreadName},
    hosted::Phase,
    problem::{Problem, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/threads", post(create))
        .route("/threads/search", post(search))
        .route("/threads/count", post(count))
        .route(
            "/threads/{thread_id}",
            get(read).patch(update).delete(delete),
        )
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Idle,
    Busy,
    Interrupted,
    Error,
}

fn metadata(thread: &ThreadEntry) -> Value {
    let mut metadata = thread.metadata.clone().into_map();
    if let Some(graph) = &thread.graph {
        metadata.extend(["graph_id", "assistant_id"].map(|key| (key.into(), json!(graph))));
    }
    metadata.into()
}

async fn describe(app: &App, thread: &ThreadEntry) -> Result<Value> {
    let has_job = app.catalog.job(&thread.id).await?.is_some();
    let head = app.head(thread).await?;
    let status = match head.as_ref().map(|head| head.phase) {
        _ if has_job => Status::Busy,
        Some(Phase::Running) => Status::Busy,
        Some(Phase::Paused | Phase::Stopped) => Status::Interrupted,
        Some(Phase::Failed) => Status::Error,
        Some(Phase::Done | Phase::Closed) | None => Status::Idle,
    };
    let asking = head
        .iter()
        .flat_map(|head| &head.tasks)
        .filter(|task| !task.questions.is_empty());
    let interrupts: Map<_, _> = asking
        .map(|task| (task.id.clone(), json!(task.questions)))
        .collect();
    Ok(listed(
        thread,
        status,
        head.map(|head| head.values),
        interrupts,
    ))
}

fn listed(
    thread: &ThreadEntry,
    status: Status,
    values: Option<Map<String, Value>>,
    interrupts: Map<String, Value>,
) -> Value {
    json!({
        "thread_id": thread.id,
        "created_at": thread.created_at.to_string(),
        "updated_at": thread.updated_at.to_string(),
        "metadata": metadata(thread),
        "config": {},
        "context": {},
        "status": status,
        "values": values,
        "interrupts": interrupts,
    })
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

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum IfExists {
    #[default]
    Raise,
    DoNothing,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Create {
    thread_id: Option<ThreadName>,
    metadata: Metadata,
    if_exists: IfExists,
}

async fn create(app: Shared, _: NoQuery, Body(create): Body<Create>) -> Reply {
    let mut new = ThreadEntry::new(create.thread_id.unwrap_or_else(ThreadName::random));
    label(&app, &mut new, create.metadata)?;
    let id = new.id.clone();
    let thread = app.catalog.put_thread(&id, |existing| match existing {
        None => Ok(new),
        Some(existing) if create.if_exists == IfExists::DoNothing => Ok(existing),
        Some(_) => Err(Problem::conflict(format_args!(
            "the thread {:?} exists",
            id.as_str()
        ))),
    });
    describe(&app, &thread.await?).await.map(Json)
}

async fn read(app: Shared, Path(at): Path<AtThread>, _: NoQuery) -> Reply {
    describe(&app, &app.catalog.thread(&at.thread_id).await?)
        .await
        .map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    metadata: Metadata,
}

async fn update(
    app: Shared,
    Path(at): Path<AtThread>,
    _: NoQuery,
    headers: HeaderMap,
    Body(update): Body<Update>,
) -> Result<Response> {
    let thread = app
        .catalog
        .update_thread(&at.thread_id, |thread| label(&app, thread, update.metadata))
        .await?;
    if headers
        .get("prefer")
        .is_some_and(|prefer| prefer == "return=minimal")
    {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    Ok(Json(describe(&app, &thread).await?).into_response())
}

async fn delete(app: Shared, Path(at): Path<AtThread>, _: NoQuery) -> Result<StatusCode> {
    let deleting = async {
        app.delete_thread(&app.catalog.thread(&at.thread_id).await?)
            .await
    };
    app.catalog.while_idle(&at.thread_id, deleting).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    ThreadId,
    #[default]
    CreatedAt,
    UpdatedAt,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Search {
    ids: Option<Vec<ThreadName>>,
    metadata: Map<String, Value>,
    values: Map<String, Value>,
    status: Option<Status>,
    limit: Limit,
    offset: usize,
    sort_by: SortBy,
    sort_order: Option<SortOrder>,
    select: Select,
}

impl Search {
    /// The first `enough` matches, in order. A thread's state is read only if a filter needs it.
    async fn matches(&self, app: &App, enough: usize) -> Result<Vec<ThreadEntry>> {
        let mut threads = app.catalog.threads(self.ids.clone()).await?;
        // Other servers may keep threads of other graphs in the same store.
        threads.retain(|thread| {
            app.graph_of(thread).is_ok() && has_fields(&metadata(thread), &self.metadata)
        });
        threads.sort_by(|a, b| a.id.cmp(&b.id));
        threads.dedup_by(|a, b| a.id == b.id);
        match self.sort_by {
            SortBy::ThreadId => {}
            SortBy::CreatedAt => threads.sort_by_key(|thread| thread.created_at),
            SortBy::UpdatedAt => threads.sort_by_key(|thread| thread.updated_at),
        }
        if self.sort_order != Some(SortOrder::Asc) {
            threads.reverse();
        }
        let mut found = Vec::new();
        for thread in threads {
            if found.len() == enough {
                break;
            }
            if self.matches_state(app, &thread).await {
                found.push(thread);
            }
        }
        Ok(found)
    }

    async fn matches_state(&self, app: &App, thread: &ThreadEntry) -> bool {
        if self.status.is_none() && self.values.is_empty() {
            return true;
        }
        let thread = describe_in_list(app, thread).await;
        self.status
            .is_none_or(|status| thread["status"] == json!(status))
            && has_fields(&thread["values"], &self.values)
    }
}

/// Describes a thread that cannot be read by its error, so that it does not fail the whole list.
async fn describe_in_list(app: &App, thread: &ThreadEntry) -> Value {
    describe(app, thread).await.unwrap_or_else(|problem| {
        let mut unreadable = listed(thread, Status::Error, None, Map::new());
        unreadable["error"] = problem.detail.into();
        unreadable
    })
}

async fn search(app: Shared, _: NoQuery, Body(search): Body<Search>) -> Reply {
    let found = search
        .matches(&app, search.offset.saturating_add(search.limit.0))
        .await?;
    let mut page = Vec::new();
    for thread in found.iter().skip(search.offset) {
        page.push(search.select.apply(describe_in_list(&app, thread).await)?);
    }
    Ok(Json(page.into()))
}

async fn count(app: Shared, _: NoQuery, Body(search): Body<Search>) -> Reply {
    Ok(Json(search.matches(&app, usize::MAX).await?.len().into()))
}
