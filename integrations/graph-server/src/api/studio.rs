//! What the studio reads of a thread, beyond LangGraph's API.

use std::sync::Arc;

use axum::{Json, Router, http::StatusCode, routing::get};
use serde_json::json;

use super::{
    Reply,
    caller::{AtThread, Caller},
    extract::NoQuery,
};
use crate::{Limits, app::App, plan::START, problem::Problem, snapshot::Snapshot};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/threads/{thread_id}/version", get(version))
        .route("/threads/{thread_id}/forks", get(forks))
        .route("/threads/{thread_id}/transcript", get(transcript))
}

async fn version(caller: Caller, AtThread(thread): AtThread, _: NoQuery) -> Reply {
    let head = match caller.graph_of(&caller.catalog.thread(&thread).await?)? {
        Some(graph) => graph.snapshot(&thread, None).await?,
        None => None,
    };
    Ok(Json(json!({ "version": Snapshot::version(head.as_ref()) })))
}

/// Lists the checkpoints that do not follow the one before them, oldest first. They give the whole tree.
async fn forks(caller: Caller, AtThread(thread): AtThread, _: NoQuery) -> Reply {
    let graph = caller.graph_of(&caller.catalog.thread(&thread).await?)?;
    let (mut forks, mut oldest) = (Vec::new(), None);
    while let Some(graph) = graph {
        let mut page = graph.outlines(&thread, oldest, Limits::PAGE).await?;
        page.retain(|it| it.id != START);
        let Some(last) = page.last() else { break };
        oldest = Some(last.id);
        forks.extend(page.into_iter().filter(|it| it.parent != Some(it.id - 1)));
    }
    // The oldest begins the first branch, even if those before it have been pruned.
    let forks = forks.iter().rev().filter(|it| Some(it.id) != oldest);
    Ok(Json(
        forks
            .map(|it| json!({ "checkpoint": it.id, "parent": it.parent }))
            .collect(),
    ))
}

async fn transcript(caller: Caller, AtThread(thread): AtThread, _: NoQuery) -> Reply {
    let graph = caller.graph_of(&caller.catalog.thread(&thread).await?)?;
    let graph =
        graph.ok_or_else(|| Problem::not_found("transcript of a thread that has never run"))?;
    if graph.wire().hides_fields() {
        let detail = "a transcript would show the fields that this server hides";
        return Err(Problem::new(StatusCode::FORBIDDEN, detail));
    }
    Ok(Json(
        json!({ "transcript": graph.transcript(&thread).await? }),
    ))
}
