//! LangGraph's store, which is the caller's part of the server's memory.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{get, post},
};
use graph_memory::{Document, Is, Listing, Memory, MemoryError, Put, Search};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply,
    caller::Caller,
    extract::{Body, Flag, NoQuery, Query},
    listing::Limit,
};
use crate::{
    app::App,
    catalog::Timestamp,
    json::Fields,
    problem::{Problem, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/store/items", get(read).put(put).delete(delete))
        .route("/store/items/search", post(search))
        .route("/store/namespaces", post(namespaces))
}

impl From<MemoryError> for Problem {
    fn from(error: MemoryError) -> Self {
        match error {
            MemoryError::Invalid(why) => Self::invalid(why),
            MemoryError::Store(cause) => cause.into(),
            other => Self::internal(other),
        }
    }
}

fn memory(caller: &Caller) -> Result<Memory> {
    let memory = caller
        .memory
        .as_ref()
        .ok_or_else(|| Problem::unsupported("the store"))?;
    Ok(caller.identity.part_of(memory))
}

/// As in LangGraph, reading an item starts its time to live again, unless the request says otherwise.
async fn describe(memory: &Memory, item: &Document, refresh: Option<Flag>) -> Result<Value> {
    if item.expires_at().is_some() && refresh.is_none_or(|flag| flag.0) {
        memory.refresh(item.namespace(), item.key()).await?;
    }
    Ok(json!({
        "namespace": item.namespace().labels(),
        "key": item.key(),
        "value": item.value::<Value>()?,
        "created_at": Timestamp::from(item.created_at()).to_string(),
        "updated_at": Timestamp::from(item.updated_at()).to_string(),
    }))
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected false or a list of fields")]
enum Index {
    All(bool),
    Fields(Vec<String>),
}

#[derive(Deserialize)]
struct Item {
    namespace: Vec<String>,
    key: String,
    value: Fields,
    index: Option<Index>,
    /// In minutes.
    ttl: Option<f64>,
}

async fn put(caller: Caller, _: NoQuery, Body(item): Body<Item>) -> Result<StatusCode> {
    let memory = memory(&caller)?;
    // A request that reads an item joins the labels with periods.
    if item
        .namespace
        .iter()
        .any(|label| label.is_empty() || label.contains('.'))
    {
        return Err(Problem::invalid(
            "a label of a namespace cannot be empty or hold a period",
        ));
    }
    let mut put = Put::new(item.namespace, item.key, item.value);
    put = match item.index {
        Some(Index::All(false)) => put.unindexed(),
        Some(Index::Fields(paths)) if paths.iter().all(|path| path != "$") => {
            // A list is indexed whole, whichever of its items the path names.
            let index = |put: Put, path: &String| {
                put.index(path.split('[').next().unwrap_or(path).split('.'))
            };
            paths.iter().fold(put.unindexed(), index)
        }
        _ => put,
    };
    if let Some(minutes) = item.ttl {
        let ttl = Duration::try_from_secs_f64(minutes * 60.0);
        put = put.ttl(ttl.map_err(|_| Problem::invalid("`ttl` must be a number of minutes"))?);
    }
    memory.write([put]).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize)]
struct Read {
    namespace: String,
    #[serde(default)]
    key: String,
    refresh_ttl: Option<Flag>,
}

async fn read(caller: Caller, Query(read): Query<Read>) -> Reply {
    let memory = memory(&caller)?;
    match memory
        .get(Vec::from_iter(read.namespace.split('.')), &read.key)
        .await?
    {
        Some(item) => describe(&memory, &item, read.refresh_ttl).await.map(Json),
        None => Ok(Json(Value::Null)),
    }
}

#[derive(Deserialize)]
struct Place {
    namespace: Vec<String>,
    key: String,
}

async fn delete(caller: Caller, _: NoQuery, Body(at): Body<Place>) -> Result<StatusCode> {
    memory(&caller)?.delete(at.namespace, &at.key).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wanted {
    namespace_prefix: Vec<String>,
    filter: Fields,
    query: String,
    limit: Limit,
    offset: usize,
    refresh_ttl: Option<Flag>,
}

/// Adds LangGraph's filter for the object at `path`, in which a key is a field or a comparison.
fn filter(search: Search, path: &[&str], conditions: &Fields) -> Result<Search> {
    conditions.iter().try_fold(search, |search, (name, value)| {
        let is = match (name.as_str(), value) {
            ("$eq", _) => Is::Equal,
            ("$ne", _) => Is::NotEqual,
            ("$lt", _) => Is::Below,
            ("$lte", _) => Is::AtMost,
            ("$gt", _) => Is::Above,
            ("$gte", _) => Is::AtLeast,
            _ if name.starts_with('$') => {
                return Err(Problem::unsupported(format_args!("`{name}` in a filter")));
            }
            (field, Value::Object(within)) => {
                return filter(search, &[path, &[field]].concat(), within);
            }
            (field, _) => return Ok(search.filter([path, &[field]].concat(), Is::Equal, value)),
        };
        Ok(search.filter(path, is, value))
    })
}

async fn search(caller: Caller, _: NoQuery, Body(wanted): Body<Wanted>) -> Reply {
    let (memory, mut items) = (memory(&caller)?, Vec::new());
    let mut search = Search::under(wanted.namespace_prefix)
        .limit(wanted.limit.0)
        .offset(wanted.offset);
    if !wanted.query.is_empty() {
        search = search.query(wanted.query);
    }
    for found in memory.search(filter(search, &[], &wanted.filter)?).await? {
        let mut item = describe(&memory, &found, wanted.refresh_ttl).await?;
        item["score"] = found.score().into();
        items.push(item);
    }
    Ok(Json(json!({ "items": items })))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Namespaces {
    prefix: Vec<String>,
    suffix: Vec<String>,
    max_depth: Option<usize>,
    limit: Option<Limit>,
    offset: usize,
}

async fn namespaces(caller: Caller, _: NoQuery, Body(wanted): Body<Namespaces>) -> Reply {
    if wanted
        .prefix
        .iter()
        .chain(&wanted.suffix)
        .any(|label| label == "*")
    {
        return Err(Problem::unsupported("`*` in a namespace"));
    }
    let listing = Listing::under(wanted.prefix)
        .suffix(wanted.suffix)
        .depth(wanted.max_depth.unwrap_or(usize::MAX));
    let listing = listing
        .offset(wanted.offset)
        .limit(wanted.limit.map_or(100, |limit| limit.0));
    let found = memory(&caller)?.namespaces(listing).await?;
    Ok(Json(
        json!({ "namespaces": Vec::from_iter(found.iter().map(|namespace| namespace.labels())) }),
    ))
}
