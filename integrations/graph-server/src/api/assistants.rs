//! Assistants: one for each registered graph, and those that clients create as named settings of a graph.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::StatusCode,
    response::{AppendHeaders, IntoResponse},
    routing::{get, post},
};
use futures_util::TryStreamExt;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Reply,
    caller::Caller,
    extract::{Body, Flag, NoQuery, Path, Query},
    listing::{Limit, Select, SortOrder, has_fields, sort},
    threads::IfExists,
};
use crate::{
    app::App,
    catalog::{self, AssistantEntry, AssistantVersion, Metadata, Timestamp},
    json::Fields,
    plan::Config,
    problem::{Problem, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/assistants", post(create))
        .route("/assistants/search", post(search))
        .route("/assistants/count", post(count))
        .route(
            "/assistants/{assistant_id}",
            get(read).patch(update).delete(delete),
        )
        .route("/assistants/{assistant_id}/versions", post(versions))
        .route("/assistants/{assistant_id}/latest", post(set_latest))
}

#[derive(Deserialize)]
pub(super) struct AtAssistant {
    assistant_id: String,
}

impl AtAssistant {
    pub async fn find(&self, caller: &Caller) -> Result<AssistantEntry> {
        caller.assistant(&caller.owner(), &self.assistant_id).await
    }

    async fn find_created(&self, caller: &Caller) -> Result<AssistantEntry> {
        let assistant = self.find(caller).await?;
        match assistant.created_id() {
            Some(_) => Ok(assistant),
            None => Err(Problem::unsupported(
                "changing a graph's own assistant; create another one for the graph",
            )),
        }
    }

    /// Stores what `change` makes of the assistant.
    async fn change(
        &self,
        caller: &Caller,
        change: impl Fn(&mut AssistantEntry) -> Result<()> + Send + Sync,
    ) -> Reply {
        let AssistantEntry { id, owner, .. } = self.find_created(caller).await?;
        let changed = caller.catalog.put_assistant(&owner, id, |stored| {
            let mut assistant =
                stored.ok_or_else(|| Problem::not_found(format_args!("assistant {id}")))?;
            change(&mut assistant)?;
            assistant.updated_at = Timestamp::now();
            Ok(assistant)
        });
        Ok(Json(describe(caller, &changed.await?)))
    }
}

fn describe_version(app: &App, assistant: &AssistantEntry, version: &AssistantVersion) -> Value {
    json!({
        "assistant_id": app.dialect.assistant_id(&version.graph, assistant.created_id()),
        "graph_id": version.graph,
        "name": version.name,
        "description": version.description,
        "config": version.config,
        "context": version.context,
        "metadata": version.metadata,
        "version": version.number,
        "created_at": version.created_at.to_string(),
    })
}

fn describe(app: &App, assistant: &AssistantEntry) -> Value {
    let mut described = describe_version(app, assistant, &assistant.current);
    described["created_at"] = assistant.created_at.to_string().into();
    described["updated_at"] = assistant.updated_at.to_string().into();
    described
}

/// The parts of a version that a request gives.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    graph_id: Option<String>,
    name: Option<String>,
    description: Option<String>,
    config: Option<Config>,
    context: Option<Fields>,
    metadata: Metadata,
    // These are only for a new assistant.
    assistant_id: Option<Uuid>,
    if_exists: IfExists,
}

impl Given {
    /// The version that follows `old`. As in LangGraph, `configurable` and `context` mirror each other.
    fn after(&self, old: &AssistantVersion, number: u32) -> Result<AssistantVersion> {
        let mut config = self.config.clone().unwrap_or_else(|| old.config.clone());
        let configured = self
            .config
            .as_ref()
            .map(|config| config.configurable.clone().unwrap_or_default());
        let context = match (configured, self.context.clone()) {
            (None, None) => old.context.clone(),
            (configured, context) => configured.into_iter().chain(context).flatten().collect(),
        };
        config.configurable = Some(context.clone()).filter(|context| !context.is_empty());
        Ok(AssistantVersion {
            number,
            graph: self.graph_id.clone().unwrap_or_else(|| old.graph.clone()),
            name: self.name.clone().unwrap_or_else(|| old.name.clone()),
            description: self.description.clone().or_else(|| old.description.clone()),
            config,
            context,
            metadata: old.metadata.merged(self.metadata.clone())?,
            created_at: Timestamp::now(),
        })
    }
}

async fn create(caller: Caller, _: NoQuery, Body(given): Body<Given>) -> Reply {
    let graph = given
        .graph_id
        .as_ref()
        .ok_or_else(|| Problem::invalid("`graph_id` is missing"))?;
    let mut new = caller.own_assistant(&caller.owner(), graph)?;
    let blank = AssistantVersion {
        name: "Untitled".into(),
        description: None,
        metadata: Metadata::default(),
        ..new.current
    };
    new.current = given.after(&blank, 1)?;
    (new.created_at, new.updated_at) = (new.current.created_at, new.current.created_at);
    new.id = given.assistant_id.unwrap_or_else(Uuid::now_v7);
    let keep = |existing| match given.if_exists {
        IfExists::DoNothing => Ok(existing),
        IfExists::Raise => Err(Problem::conflict(format_args!(
            "the assistant {} exists",
            new.id
        ))),
    };
    let assistant = match caller.assistant(&new.owner, &new.id.to_string()).await {
        Ok(existing) => keep(existing)?,
        Err(_) => {
            caller
                .catalog
                .put_assistant(&new.owner, new.id, |stored| {
                    stored.map_or(Ok(new.clone()), keep)
                })
                .await?
        }
    };
    Ok(Json(describe(&caller, &assistant)))
}

async fn read(caller: Caller, Path(at): Path<AtAssistant>, _: NoQuery) -> Reply {
    Ok(Json(describe(&caller, &at.find(&caller).await?)))
}

async fn update(
    caller: Caller,
    Path(at): Path<AtAssistant>,
    _: NoQuery,
    Body(given): Body<Given>,
) -> Reply {
    given
        .graph_id
        .iter()
        .try_for_each(|graph| caller.graph(graph).map(drop))?;
    let change = |assistant: &mut AssistantEntry| {
        assistant.versions = assistant.versions.saturating_add(1);
        assistant.current = given.after(&assistant.current, assistant.versions)?;
        Ok(())
    };
    at.change(&caller, change).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Deleting {
    delete_threads: Flag,
}

async fn delete(
    caller: Caller,
    Path(at): Path<AtAssistant>,
    Query(deleting): Query<Deleting>,
) -> Result<StatusCode> {
    if deleting.delete_threads.0 {
        return Err(Problem::unsupported("`delete_threads`"));
    }
    caller
        .catalog
        .delete_assistant(&at.find_created(&caller).await?)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Versions {
    metadata: Fields,
    limit: Limit,
    offset: usize,
}

async fn versions(
    caller: Caller,
    Path(at): Path<AtAssistant>,
    _: NoQuery,
    Body(page): Body<Versions>,
) -> Reply {
    let assistant = at.find(&caller).await?;
    let versions = caller.catalog.versions(&assistant).await?;
    let described = versions
        .iter()
        .map(|version| describe_version(&caller, &assistant, version));
    let matches = described.filter(|version| has_fields(&version["metadata"], &page.metadata));
    Ok(Json(matches.skip(page.offset).take(page.limit.0).collect()))
}

#[derive(Deserialize)]
struct Latest {
    version: u32,
}

async fn set_latest(
    caller: Caller,
    Path(at): Path<AtAssistant>,
    _: NoQuery,
    Body(latest): Body<Latest>,
) -> Reply {
    let versions = caller
        .catalog
        .versions(&at.find_created(&caller).await?)
        .await?;
    let version = versions
        .into_iter()
        .find(|version| version.number == latest.version);
    let version =
        version.ok_or_else(|| Problem::not_found(format_args!("version {}", latest.version)))?;
    let change = |assistant: &mut AssistantEntry| {
        assistant.current = version.clone();
        Ok(())
    };
    at.change(&caller, change).await
}

#[derive(Clone, Copy, Default, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    AssistantId,
    GraphId,
    Name,
    #[default]
    CreatedAt,
    UpdatedAt,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    metadata: Fields,
    graph_id: Option<String>,
    name: String,
    limit: Limit,
    offset: usize,
    sort_by: SortBy,
    sort_order: Option<SortOrder>,
    select: Select,
}

impl Search {
    async fn matches(&self, caller: &Caller) -> Result<Vec<Value>> {
        let graphs = caller
            .graphs
            .keys()
            .filter(|&name| self.graph_id.as_ref().is_none_or(|wanted| wanted == name));
        let (graphs, owner) = (Vec::from_iter(graphs.cloned()), caller.owner());
        let own = graphs
            .iter()
            .map(|graph| caller.own_assistant(&owner, graph));
        let mut all = own.collect::<Result<Vec<_>>>()?;
        all.extend(
            caller
                .catalog
                .assistants(catalog::Query::new(owner, graphs))
                .try_collect::<Vec<_>>()
                .await?,
        );
        all.retain(|assistant| {
            assistant
                .current
                .name
                .to_lowercase()
                .contains(&self.name.to_lowercase())
        });
        let mut found = Vec::from_iter(all.iter().map(|assistant| describe(caller, assistant)));
        found.retain(|assistant| has_fields(&assistant["metadata"], &self.metadata));
        let usual = if caller.dialect.lists_newest_first() {
            SortOrder::Desc
        } else {
            SortOrder::Asc
        };
        sort(&mut found, &self.sort_by, self.sort_order.unwrap_or(usual));
        Ok(found)
    }
}

async fn search(
    caller: Caller,
    _: NoQuery,
    Body(search): Body<Search>,
) -> Result<impl IntoResponse> {
    let found = search.matches(&caller).await?;
    let end = search.offset.saturating_add(search.limit.0);
    let next = (end < found.len()).then_some(("x-pagination-next", end));
    let page = found.into_iter().take(end).skip(search.offset);
    let page: Value = page
        .map(|assistant| search.select.apply(assistant))
        .collect::<Result<_>>()?;
    Ok((AppendHeaders(next), Json(page)))
}

async fn count(caller: Caller, _: NoQuery, Body(search): Body<Search>) -> Reply {
    Ok(Json(search.matches(&caller).await?.len().into()))
}
