//! The shape of an assistant's graph: its drawing, its schemas and its subgraphs.

use std::sync::Arc;

use axum::{Json, Router, routing::get};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply,
    assistants::AtAssistant,
    caller::Caller,
    extract::{Flag, NoQuery, Path, Query},
};
use crate::{app::App, hosted::drawing, problem::Problem};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/assistants/{assistant_id}/graph", get(graph))
        .route("/assistants/{assistant_id}/schemas", get(schemas))
        .route("/assistants/{assistant_id}/subgraphs", get(subgraphs))
        .route(
            "/assistants/{assistant_id}/subgraphs/{namespace}",
            get(subgraphs),
        )
}

#[derive(Deserialize)]
struct Depth {
    xray: Option<String>,
}

async fn graph(caller: Caller, Path(at): Path<AtAssistant>, Query(depth): Query<Depth>) -> Reply {
    let depth = match depth.xray.as_deref() {
        None | Some("false") => 0,
        Some("true") => usize::MAX,
        Some(levels) => levels
            .parse()
            .map_err(|_| Problem::invalid("`xray` must be a boolean or a depth"))?,
    };
    let graph = caller.graph(&at.find(&caller).await?.current.graph)?;
    Ok(Json(drawing::draw(graph.topology(), depth)))
}

fn describe(graph: &str, state: &Value, context: Option<Value>) -> Value {
    json!({
        "graph_id": graph,
        "input_schema": state,
        "output_schema": state,
        "state_schema": state,
        "config_schema": context,
        "context_schema": context,
    })
}

async fn schemas(caller: Caller, Path(at): Path<AtAssistant>, _: NoQuery) -> Reply {
    let name = at.find(&caller).await?.current.graph;
    let graph = caller.graph(&name)?;
    Ok(Json(describe(
        &name,
        &graph.schema()?,
        graph.context_schema(),
    )))
}

#[derive(Deserialize)]
struct AtNamespace {
    namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subgraphs {
    recurse: Flag,
}

/// A topology does not know a subgraph's types, so its state is only said to be an object.
async fn subgraphs(
    caller: Caller,
    Path(at): Path<AtAssistant>,
    Path(only): Path<AtNamespace>,
    Query(wanted): Query<Subgraphs>,
) -> Reply {
    let graph = caller.graph(&at.find(&caller).await?.current.graph)?;
    let mut found = drawing::subgraphs(graph.topology());
    found.retain(|(namespace, _)| {
        let below = only
            .namespace
            .as_ref()
            .map_or(Some(namespace.as_str()), |only| {
                namespace.strip_prefix(only)
            });
        match (below, &only.namespace) {
            (Some(below), Some(_)) => {
                below.is_empty() || (wanted.recurse.0 && below.starts_with('|'))
            }
            (below, _) => below.is_some_and(|below| wanted.recurse.0 || !below.contains('|')),
        }
    });
    let state = json!({ "type": "object" });
    Ok(Json(
        found
            .into_iter()
            .map(|(namespace, graph)| (namespace, describe(graph.name(), &state, None)))
            .collect(),
    ))
}
