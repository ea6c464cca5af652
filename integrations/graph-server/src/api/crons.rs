//! Crons, which start runs on a schedule.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::StatusCode,
    routing::{get, post},
};
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Reply,
    caller::Caller,
    extract::{Body, BodyWithNulls, NoQuery, Path, fields},
    listing::{Limit, Moment, Select, SortOrder, has_fields, sort},
    run_request::RunRequest,
};
use crate::{
    app::App,
    catalog::{CronEntry, Job, Metadata, Query, ThreadName, Timestamp},
    json::Fields,
    plan::Start,
    problem::{Problem, Result},
};

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/runs/crons", post(create))
        .route("/threads/{thread_id}/runs/crons", post(create))
        .route("/runs/crons/search", post(search))
        .route("/runs/crons/count", post(count))
        .route(
            "/runs/crons/{cron_id}",
            get(read).patch(update).delete(delete),
        )
}

/// The job for one of a cron's runs, and whether it may create its thread.
pub(crate) async fn job_of(app: &Arc<App>, cron: &CronEntry) -> Result<(Job, bool)> {
    let mut body = cron.payload.clone();
    body.entry("multitask_strategy").or_insert("enqueue".into());
    if let Some(choice) = body
        .remove("on_run_completed")
        .filter(|_| cron.thread.is_none())
    {
        body.insert("on_completion".into(), choice);
    }
    let metadata = cron
        .metadata
        .merged(Metadata::of("cron_id", &cron.id.to_string()))?;
    body.insert("metadata".into(), json!(metadata));
    let caller = Caller {
        app: app.clone(),
        identity: cron.identity.clone(),
    };
    let request: RunRequest = fields(Value::from(body), app.dialect)?;
    request.into_job(&caller, cron.thread.clone()).await
}

fn describe(app: &App, cron: &CronEntry) -> Value {
    let text = |time: Option<Timestamp>| time.map(|time| time.to_string());
    json!({
        "cron_id": cron.id,
        "assistant_id": app.dialect.assistant_id(&cron.graph, cron.assistant),
        "thread_id": cron.thread,
        "on_run_completed": cron.thread.is_none().then(|| cron.payload.get("on_run_completed").cloned().unwrap_or("delete".into())),
        "schedule": cron.schedule,
        "timezone": cron.timezone,
        "end_time": text(cron.end_time),
        "next_run_date": text(cron.next),
        "enabled": cron.is_enabled,
        "payload": cron.payload,
        "metadata": cron.metadata,
        "user_id": Some(cron.identity.owner()).filter(|owner| !owner.is_empty()),
        "created_at": cron.created_at.to_string(),
        "updated_at": cron.updated_at.to_string(),
    })
}

/// Lays a request over a cron, and refuses it unless the cron's runs could start.
async fn configure(caller: &Caller, mut cron: CronEntry, mut given: Fields) -> Result<CronEntry> {
    #[derive(Deserialize)]
    struct Timing {
        schedule: Option<String>,
        timezone: Option<String>,
        end_time: Option<Moment>,
        enabled: Option<bool>,
        #[serde(default)]
        metadata: Metadata,
    }
    if given.get("end_time").is_some_and(Value::is_null) {
        cron.end_time = None;
    }
    given.retain(|_, value| !value.is_null());
    let timing = ["schedule", "timezone", "end_time", "enabled", "metadata"]
        .iter()
        .filter_map(|name| given.remove_entry(*name));
    let timing: Timing = fields(Value::from_iter(timing), caller.dialect)?;
    cron.schedule = timing.schedule.unwrap_or(cron.schedule);
    cron.timezone = timing.timezone.or(cron.timezone);
    cron.end_time = timing.end_time.map(|end| end.0).or(cron.end_time);
    cron.is_enabled = timing.enabled.unwrap_or(cron.is_enabled);
    cron.metadata = cron.metadata.merged(timing.metadata)?;
    cron.payload.extend(given);
    (cron.identity, cron.updated_at) = (caller.identity.clone(), Timestamp::now());
    cron.next = cron.next_after(cron.updated_at)?;

    let (Job { run, plan, .. }, _) = job_of(caller, &cron).await?;
    let graph = caller.graph(&run.graph)?;
    graph.check(&plan)?;
    match plan.start {
        Start::Input(input) => drop(graph.read(input, None)?),
        Start::Resume(_) if cron.thread.is_none() => {
            return Err(Problem::invalid("a cron without a thread needs `input`"));
        }
        Start::Resume(_) => {}
    }
    if cron.thread.is_some() {
        caller.catalog.thread(&run.thread).await?.bind(&run.graph)?;
    }
    Ok(CronEntry {
        graph: run.graph,
        assistant: run.assistant,
        ..cron
    })
}

#[derive(Deserialize)]
struct MaybeAtThread {
    thread_id: Option<ThreadName>,
}

async fn create(
    caller: Caller,
    Path(at): Path<MaybeAtThread>,
    _: NoQuery,
    Body(given): Body<Fields>,
) -> Reply {
    let now = Timestamp::now();
    let blank = CronEntry {
        id: Uuid::now_v7(),
        identity: caller.identity.clone(),
        graph: String::new(),
        assistant: None,
        thread: at.thread_id,
        schedule: String::new(),
        timezone: None,
        end_time: None,
        is_enabled: true,
        payload: Fields::new(),
        metadata: Metadata::default(),
        next: None,
        fired: None,
        created_at: now,
        updated_at: now,
    };
    let cron = configure(&caller, blank, given).await?;
    caller
        .catalog
        .change_cron(&caller.owner(), cron.id, |_| Ok(Some(cron.clone())))
        .await?;
    Ok(Json(describe(&caller, &cron)))
}

#[derive(Deserialize)]
struct AtCron {
    cron_id: Uuid,
}

impl AtCron {
    fn missing(&self) -> Problem {
        Problem::not_found(format_args!("cron {}", self.cron_id))
    }

    async fn find(&self, caller: &Caller) -> Result<CronEntry> {
        caller
            .catalog
            .cron(&caller.owner(), self.cron_id)
            .await?
            .ok_or_else(|| self.missing())
    }
}

async fn read(caller: Caller, Path(at): Path<AtCron>, _: NoQuery) -> Reply {
    Ok(Json(describe(&caller, &at.find(&caller).await?)))
}

async fn update(
    caller: Caller,
    Path(at): Path<AtCron>,
    _: NoQuery,
    BodyWithNulls(given): BodyWithNulls,
) -> Reply {
    let before = at.find(&caller).await?;
    let cron = configure(&caller, before.clone(), fields(given, caller.dialect)?).await?;
    let replace = |stored: Option<CronEntry>| match stored.ok_or_else(|| at.missing())? {
        stored if stored.updated_at == before.updated_at => Ok(Some(CronEntry {
            fired: stored.fired,
            ..cron.clone()
        })),
        _ => Err(Problem::conflict(
            "another request has just changed the cron",
        )),
    };
    caller
        .catalog
        .change_cron(&caller.owner(), cron.id, replace)
        .await?;
    Ok(Json(describe(&caller, &cron)))
}

async fn delete(caller: Caller, Path(at): Path<AtCron>, _: NoQuery) -> Result<StatusCode> {
    let remove = |stored: Option<CronEntry>| stored.map(|_| None).ok_or_else(|| at.missing());
    caller
        .catalog
        .change_cron(&caller.owner(), at.cron_id, remove)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    CronId,
    AssistantId,
    ThreadId,
    #[default]
    CreatedAt,
    UpdatedAt,
    NextRunDate,
    EndTime,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    assistant_id: Option<String>,
    thread_id: Option<ThreadName>,
    enabled: Option<bool>,
    metadata: Fields,
    limit: Limit,
    offset: usize,
    sort_by: SortBy,
    sort_order: Option<SortOrder>,
    select: Select,
}

impl Search {
    async fn matches(&self, caller: &Caller) -> Result<Vec<Value>> {
        let query = Query::new(caller.owner(), caller.graphs.keys().cloned().collect());
        let mut crons: Vec<_> = caller.catalog.crons(query).try_collect().await?;
        if let Some(id) = &self.assistant_id {
            let wanted = caller.assistant(&caller.owner(), id).await?;
            crons.retain(|cron| {
                cron.assistant == wanted.created_id()
                    && (cron.assistant.is_some() || cron.graph == wanted.current.graph)
            });
        }
        crons.retain(|cron| {
            (self.thread_id.is_none() || self.thread_id == cron.thread)
                && self.enabled.is_none_or(|wanted| wanted == cron.is_enabled)
        });
        let mut found = Vec::from_iter(crons.iter().map(|cron| describe(caller, cron)));
        found.retain(|cron| has_fields(&cron["metadata"], &self.metadata));
        sort(
            &mut found,
            &self.sort_by,
            self.sort_order.unwrap_or(SortOrder::Desc),
        );
        Ok(found)
    }
}

async fn search(caller: Caller, _: NoQuery, Body(search): Body<Search>) -> Reply {
    let page = search
        .matches(&caller)
        .await?
        .into_iter()
        .skip(search.offset)
        .take(search.limit.0);
    page.map(|cron| search.select.apply(cron))
        .collect::<Result<_>>()
        .map(Json)
}

async fn count(caller: Caller, _: NoQuery, Body(search): Body<Search>) -> Reply {
    Ok(Json(search.matches(&caller).await?.len().into()))
}
