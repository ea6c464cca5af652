//! Picks up the jobs of processes that have stopped or died.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use futures_util::TryFutureExt;

use super::drive;
use crate::{
    app::App,
    catalog::{Hold, Job, ThreadName},
    hosted::{Ending, Failure, Phase, Start},
    problem::Result,
};

/// A dead process's leases take a while to lapse, and other servers may share the store.
const INTERVAL: Duration = Duration::from_secs(2);
/// A run that kills every process that takes it must not keep the server down.
const MAX_CRASHES: u32 = 5;

/// Sweeps until the server shuts down or is dropped.
pub(crate) fn start_sweeping(app: &Arc<App>) {
    let app = Arc::downgrade(app);
    tokio::spawn(async move {
        while let Some(app) = app.upgrade().filter(|app| !app.runs.tasks.is_closed()) {
            sweep(app).await;
            tokio::time::sleep(INTERVAL).await;
        }
    });
}

async fn sweep(app: Arc<App>) {
    let threads = app
        .catalog
        .threads_with_jobs()
        .await
        .unwrap_or_else(|problem| {
            tracing::warn!("could not list unfinished runs: {}", problem.detail);
            Vec::new()
        });
    for thread in threads {
        if !app.runs.table().live.contains_key(&thread)
            && let Err(problem) = pick_up(&app, &thread).await
            && problem.status != StatusCode::CONFLICT
        {
            tracing::warn!(%thread, "could not pick up a run: {}", problem.detail);
        }
    }
}

async fn pick_up(app: &Arc<App>, thread: &ThreadName) -> Result<()> {
    // Looking first keeps the sweep from making a thread busy whose run has just ended.
    let job = app.catalog.job(thread).await?;
    if !job.is_some_and(|job| app.graphs.contains_key(&job.run.graph)) {
        return Ok(());
    }
    let slot = app.runs.slot()?;
    let hold = app.catalog.seize(thread).await?;
    match hold.keep_during(what_is_left(app, &hold, thread)).await {
        Ok(Some(job)) => drop(drive::spawn(app, slot, hold, job)),
        other => {
            hold.release().await;
            other?;
        }
    }
    Ok(())
}

/// The job less what it has done already: an input must not be applied twice, nor a pause passed.
async fn what_is_left(app: &App, hold: &Hold, thread: &ThreadName) -> Result<Option<Job>> {
    let Some(mut job) = app.catalog.job(thread).await? else {
        return Ok(None);
    };
    let settle = |job, ending| drive::file(app, hold, job, ending).map_ok(|()| None);
    let is_deleted = app.catalog.find_thread(thread).await?.is_none();
    if is_deleted || app.catalog.ended_run(thread, job.run.id).await?.is_some() {
        return drive::clear(app, hold, &job).await.map(|()| None);
    }
    let head = match app.graph(&job.run.graph)?.snapshot(thread, None).await {
        // An upgrade may have made the thread unreadable, and it must not stay busy for ever.
        Err(problem) if problem.status != StatusCode::SERVICE_UNAVAILABLE => {
            return settle(job, Ending::Failed(Failure::of_server(problem.detail))).await;
        }
        head => head?,
    };
    if head
        .as_ref()
        .is_some_and(|head| head.phase == Phase::Running)
    {
        return Ok(None);
    }
    job.crashes += 1;
    if job.crashes > MAX_CRASHES {
        let failure =
            Failure::of_server(format!("the server died {} times in this run", job.crashes));
        return settle(job, Ending::Failed(failure)).await;
    }
    hold.put_job(&job).await?;

    let Some(head) = head else {
        return Ok(Some(job));
    };
    let is_open = |id: &String| head.questions().any(|question| question.id == *id);
    let has_begun = Some(head.id) != job.base
        || matches!(&job.plan.start, Start::Resume(answers) if !answers.keys().all(is_open));
    if !has_begun {
        return Ok(Some(job));
    }
    let ending = match (head.phase, head.error) {
        (Phase::Stopped, _) => {
            job.plan.start = Start::Resume(Default::default());
            return Ok(Some(job));
        }
        (_, Some(error)) => Ending::Failed(Failure::of_server(error)),
        (_, None) => Ending::Settled,
    };
    settle(job, ending).await
}
