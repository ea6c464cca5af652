//! Assistants: one for each registered graph, with the graph's name as its id.

use std::sync::Arc;

use axum::{
    Json, Router,
    response::{AppendHeaders, IntoResponse},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{
    Reply, Shared,
    extract::{Body, NoQuery, Path, Query},
    listing::{Limit, Select, SortOrder, has_fields},
};
use crate::{
    app::App,
    hosted::drawing,
    problem::{Problem, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/assistants/search", post(search))
        .route("/assistants/count", post(count))
        .route("/assistants/{assistant_id}", get(read))
        .route("/assistants/{assistant_id}/graph", get(graph))
        .route("/assistants/{assistant_id}/schemas", get(schemas))
}

#[derive(Deserialize)]
struct AtAssistant {
    assistant_id: String,
}

fn describe(app: &App, name: &str) -> Result<Value> {
    Ok(json!({
        "assistant_id": name,
        "graph_id": name,
        "name": name,
        "description": drawing::description(app.graph(name)?.topology()),
        "config": {},
        "context": {},
        "metadata": { "created_by": "system" },
        "version": 1,
        "created_at": app.started_at.to_string(),
        "updated_at": app.started_at.to_string(),
    }))
}

/// Assistants differ only in their names, so all these give one order.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    AssistantId,
    GraphId,
    Name,
    CreatedAt,
    UpdatedAt,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Search {
    metadata: Map<String, Value>,
    graph_id: Option<String>,
    name: String,
    limit: Limit,
    offset: usize,
    #[serde(rename = "sort_by")]
    _sort_by: Option<SortBy>,
    sort_order: Option<SortOrder>,
    select: Select,
}

impl Search {
    fn matches(&self, app: &App) -> Result<Vec<Value>> {
        let names = (app.graphs.keys())
            .filter(|&name| self.graph_id.as_ref().is_none_or(|wanted| wanted == name))
            .filter(|name| name.to_lowercase().contains(&self.name.to_lowercase()));
        let mut found: Vec<_> = names
            .map(|name| describe(app, name))
            .collect::<Result<_>>()?;
        found.retain(|assistant| has_fields(&assistant["metadata"], &self.metadata));
        if self.sort_order == Some(SortOrder::Desc) {
            found.reverse();
        }
        Ok(found)
    }
}

async fn search(app: Shared, _: NoQuery, Body(search): Body<Search>) -> Result<impl IntoResponse> {
    let found = search.matches(&app)?;
    let end = search.offset.saturating_add(search.limit.0);
    let next = (end < found.len()).then_some(("x-pagination-next", end));
    let page = found.into_iter().take(end).skip(search.offset);
    let page: Value = page
        .map(|assistant| search.select.apply(assistant))
        .collect::<Result<_>>()?;
    Ok((AppendHeaders(next), Json(page)))
}

async fn count(app: Shared, _: NoQuery, Body(search): Body<Search>) -> Reply {
    Ok(Json(search.matches(&app)?.len().into()))
}

async fn read(app: Shared, Path(at): Path<AtAssistant>, _: NoQuery) -> Reply {
    describe(&app, &at.assistant_id).map(Json)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Depth {
    xray: Option<String>,
}

async fn graph(app: Shared, Path(at): Path<AtAssistant>, Query(depth): Query<Depth>) -> Reply {
    let depth = match depth.xray.as_deref() {
        None | Some("false") => 0,
        Some("true") => usize::MAX,
        Some(levels) => levels
            .parse()
            .map_err(|_| Problem::invalid("`xray` must be a boolean or a depth"))?,
    };
    Ok(Json(drawing::draw(
        app.graph(&at.assistant_id)?.topology(),
        depth,
    )))
}

async fn schemas(app: Shared, Path(at): Path<AtAssistant>, _: NoQuery) -> Reply {
    let schema = app.graph(&at.assistant_id)?.schema()?;
    Ok(Json(json!({
        "graph_id": at.assistant_id,
        "input_schema": schema,
        "output_schema": schema,
        "state_schema": schema,
        "config_schema": null,
        "context_schema": null,
    })))
}
