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
    let (mut forks, mut before) = (Vec::new(), None);
    while let Some(graph) = graph {
        let page = graph.outlines(&thread, before, Limits::PAGE).await?;
        let is_fork = |it: &&Snapshot| it.id > it.parent.unwrap_or(START) + 1;
        let found = page.iter().filter(is_fork);
        forks.extend(found.map(|it| json!({ "checkpoint": it.id, "parent": it.parent })));
        match page.get(Limits::PAGE - 1) {
            Some(last) => before = Some(last.id),
            None => break,
        }
    }
    forks.reverse();
    Ok(Json(forks.into()))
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
