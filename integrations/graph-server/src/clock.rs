//! The server's own work, which it does at intervals: picking up runs, firing crons and waking threads.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use tokio::time::sleep;
use uuid::{Builder, Uuid};

use crate::{
    api,
    app::App,
    catalog::{CronEntry, Firing, ThreadName, Timestamp},
    problem::{Problem, Result},
    runs,
};

/// One look at the start would not do: a dead process's leases take a while to lapse, and other servers
/// that share the store may die later.
const RECOVERY: Duration = Duration::from_secs(2);
const TIMERS: Duration = Duration::from_secs(1);
const EXPIRY: Duration = Duration::from_secs(30);
const AT_ONCE: usize = 16;

pub(crate) fn start(app: &Arc<App>) {
    every(app, RECOVERY, "pick up unfinished runs", |app| async move {
        runs::pick_up_all(&app).await
    });
    every(app, TIMERS, "wake threads", wake_all);
    every(app, TIMERS, "fire crons", fire_all);
    if app.catalog.is_database() {
        every(app, EXPIRY, "delete old events", |app| async move {
            app.catalog.expire_events().await
        });
    }
}

/// Repeats `work` until the server shuts down or is dropped.
fn every<F>(app: &Arc<App>, interval: Duration, what: &'static str, work: fn(Arc<App>) -> F)
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let app = Arc::downgrade(app);
    tokio::spawn(async move {
        while let Some(app) = app.upgrade().filter(|app| !app.runs.is_shutting_down()) {
            report(what, work(app).await);
            sleep(interval).await;
        }
    });
}

/// A conflict only means that another server was first.
fn report(what: &str, result: Result<()>) {
    if let Some(problem) = result
        .err()
        .filter(|problem| problem.status != StatusCode::CONFLICT)
    {
        tracing::warn!("could not {what}: {}", problem.detail);
    }
}

async fn wake_all(app: Arc<App>) -> Result<()> {
    let (alarms, app) = (stream::iter(app.catalog.due_alarms().await?), &app);
    alarms
        .for_each_concurrent(AT_ONCE, |alarm| async move {
            report("wake a thread", runs::wake(app, &alarm).await)
        })
        .await;
    Ok(())
}

async fn fire_all(app: Arc<App>) -> Result<()> {
    let (crons, app) = (stream::iter(app.catalog.due_crons().await?), &app);
    let fire = |cron: CronEntry| async move {
        if app.graphs.contains_key(&cron.graph) {
            report(
                "fire a cron",
                app.catalog.with_cron_lock(&cron, fire(app, &cron)).await,
            );
        }
    };
    crons.for_each_concurrent(AT_ONCE, fire).await;
    Ok(())
}

/// The id of the run for one of a cron's times, which is the same on every server.
fn run_id(cron: Uuid, time: Timestamp) -> Uuid {
    let [random @ .., _, _, _, _, _, _] =
        Uuid::new_v5(&cron, &time.micros().to_le_bytes()).into_bytes();
    Builder::from_unix_timestamp_millis(time.micros().unsigned_abs() / 1000, &random).into_uuid()
}

/// Starts the run for the cron's present time, unless an earlier try did, and then moves the cron on. Of the
/// times that passed while no server was up, only the first gets a run.
async fn fire(app: &Arc<App>, seen: &CronEntry) -> Result<()> {
    let (catalog, owner, Some(time)) = (&app.catalog, seen.identity.to_owner(), seen.next) else {
        return Ok(());
    };
    let id = run_id(seen.id, time);
    let name = seen.thread.clone().unwrap_or_else(|| ThreadName::of(id));
    // A run marks its cron before its job is removed, so reads in this order cannot miss it.
    let is_started = catalog
        .job(&name.clone().of_owner(owner.clone()), id)
        .await?
        .is_some();
    let Some(cron) = catalog
        .cron(&owner, seen.id)
        .await?
        .filter(|cron| cron.is_enabled && cron.next == seen.next)
    else {
        return Ok(());
    };
    if !is_started && cron.fired < Some(time) {
        let starting = async {
            let (mut job, may_create) = api::job_of(app, &cron).await?;
            (job.run.id, job.run.thread.name, job.firing) = (
                id,
                name,
                Some(Firing {
                    cron: cron.id,
                    time,
                }),
            );
            runs::admit(app, job, may_create).await
        };
        match starting.await {
            Err(problem)
                if problem.status.is_server_error()
                    || problem.status == StatusCode::TOO_MANY_REQUESTS =>
            {
                return Err(problem);
            }
            // Its thread or its assistant has been deleted.
            Err(Problem {
                status: StatusCode::NOT_FOUND,
                ..
            }) => {
                return catalog
                    .change_cron(&owner, cron.id, |_| Ok(None))
                    .await
                    .map(drop);
            }
            Err(problem) => {
                tracing::warn!(cron = %cron.id, "a cron's run was refused: {}", problem.detail)
            }
            Ok(_) => {}
        }
    }
    let advance = |stored: Option<CronEntry>| match stored {
        Some(cron) if cron.next == seen.next => Ok(Some(CronEntry {
            next: cron.next_after(Timestamp::now())?,
            ..cron
        })),
        other => Ok(other),
    };
    catalog
        .change_cron(&owner, cron.id, advance)
        .await
        .map(drop)
}
