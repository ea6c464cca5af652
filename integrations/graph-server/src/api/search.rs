//! Finds threads. The catalog goes by owner, graph, dates and perhaps status, and the rest is checked here.

use std::{future::ready, ops::RangeInclusive, sync::Arc};

use axum::{Json, Router, routing::post};
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Reply,
    caller::Caller,
    extract::{Body, NoQuery},
    listing::{Limit, Moment, Select, SortOrder, has_fields},
    threads::{describe, listed, metadata},
};
use crate::{
    app::App,
    catalog::{Query, Sort, ThreadEntry, ThreadName, ThreadStatus},
    json::Fields,
    problem::Result,
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/threads/search", post(search))
        .route("/threads/count", post(count))
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    ThreadId,
    #[default]
    CreatedAt,
    UpdatedAt,
}

fn between(after: Option<Moment>, before: Option<Moment>) -> RangeInclusive<i64> {
    after.map_or(0, |after| after.0.micros())
        ..=before.map_or(i64::MAX, |before| before.0.micros() - 1)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    ids: Option<Vec<ThreadName>>,
    metadata: Fields,
    values: Fields,
    status: Option<ThreadStatus>,
    limit: Limit,
    offset: usize,
    sort_by: SortBy,
    sort_order: Option<SortOrder>,
    select: Select,
    // LangGraph does not have the rest.
    /// It must be in the thread's id, its metadata or its state, in either case.
    text: String,
    created_after: Option<Moment>,
    created_before: Option<Moment>,
    updated_after: Option<Moment>,
    updated_before: Option<Moment>,
}

impl Search {
    fn query(&self, caller: &Caller) -> Query {
        // Other servers may keep threads of other graphs in the same store.
        let mut graphs = Vec::from_iter(caller.graphs.keys().cloned());
        match self.metadata.get("graph_id") {
            Some(wanted) => graphs.retain(|graph| graph == wanted),
            None => graphs.push(String::new()),
        }
        Query {
            status: self.status,
            created: between(self.created_after, self.created_before),
            updated: between(self.updated_after, self.updated_before),
            sort: match self.sort_by {
                SortBy::ThreadId => Sort::Id,
                SortBy::CreatedAt => Sort::Created,
                SortBy::UpdatedAt => Sort::Updated,
            },
            ascending: self.sort_order == Some(SortOrder::Asc),
            expected: self.offset.saturating_add(self.limit.0),
            ..Query::new(caller.owner(), graphs)
        }
    }

    fn needs_state(&self, app: &App) -> bool {
        let knows_status = self.ids.is_none() && app.catalog.is_database();
        !self.values.is_empty() || !self.text.is_empty() || (self.status.is_some() && !knows_status)
    }

    async fn matches<'a>(
        &'a self,
        caller: &'a Caller,
    ) -> Result<BoxStream<'a, Result<ThreadEntry>>> {
        let query = self.query(caller);
        let threads = match &self.ids {
            Some(names) => {
                let keys = Vec::from_iter(names.iter().map(|name| caller.key(name.clone())));
                stream::iter(caller.catalog.threads_among(keys, &query).await?)
                    .map(Ok)
                    .boxed()
            }
            None => caller.catalog.threads(query),
        };
        let labelled = threads
            .try_filter(|thread| ready(has_fields(&metadata(caller, thread), &self.metadata)));
        let matches =
            async |thread| Ok(self.matches_state(caller, &thread).await.then_some(thread));
        Ok(labelled.try_filter_map(matches).boxed())
    }

    async fn matches_state(&self, app: &App, thread: &ThreadEntry) -> bool {
        if !self.needs_state(app) {
            return true;
        }
        let (thread, text) = (
            describe_in_list(app, thread).await,
            self.text.to_lowercase(),
        );
        self.status
            .is_none_or(|status| thread["status"] == json!(status))
            && has_fields(&thread["values"], &self.values)
            && (text.is_empty()
                || ["thread_id", "metadata", "values"]
                    .iter()
                    .any(|part| mentions(&thread[part], &text)))
    }
}

fn mentions(value: &Value, lower_case: &str) -> bool {
    match value {
        Value::String(text) => text.to_lowercase().contains(lower_case),
        Value::Array(items) => items.iter().any(|item| mentions(item, lower_case)),
        Value::Object(fields) => fields.values().any(|field| mentions(field, lower_case)),
        _ => false,
    }
}

/// Describes a thread that cannot be read by its error, so that it does not fail the whole list.
async fn describe_in_list(app: &App, thread: &ThreadEntry) -> Value {
    describe(app, thread).await.unwrap_or_else(|problem| {
        let mut unreadable = listed(app, thread, ThreadStatus::Error, None);
        unreadable["error"] = problem.detail.into();
        unreadable
    })
}

async fn search(caller: Caller, _: NoQuery, Body(search): Body<Search>) -> Reply {
    let (mut found, mut page, mut skipped) = (search.matches(&caller).await?, Vec::new(), 0);
    while page.len() < search.limit.0
        && let Some(thread) = found.try_next().await?
    {
        if skipped < search.offset {
            skipped += 1;
            continue;
        }
        let described = describe_in_list(&caller, &thread).await;
        match ThreadStatus::deserialize(&described["status"]) {
            // A crash or another program has left the catalog behind the thread.
            Ok(actual) if search.status.is_some_and(|wanted| wanted != actual) => {
                caller.catalog.set_status(&thread.id, actual).await?
            }
            _ => page.push(search.select.apply(described)?),
        }
    }
    Ok(Json(page.into()))
}

async fn count(caller: Caller, _: NoQuery, Body(search): Body<Search>) -> Reply {
    let has_only_columns =
        search.ids.is_none() && search.metadata.keys().all(|key| key == "graph_id");
    let count = match has_only_columns && !search.needs_state(&caller) {
        true => caller.catalog.count_threads(search.query(&caller)).await?,
        false => {
            search
                .matches(&caller)
                .await?
                .try_fold(0, |count, _| ready(Ok(count + 1)))
                .await?
        }
    };
    Ok(Json(count.into()))
}
