//! Picks up the jobs of processes that have stopped or died.

use std::{sync::Arc, time::Duration};

use axum::http::StatusCode;
use futures_util::TryFutureExt;

use super::execute;
use crate::{
    app::App,
    catalog::{Job, ThreadLock, ThreadName},
    hosted::Phase,
    plan::{Ending, Failure, Start},
    problem::Result,
};

/// One look at the start would not do: a dead process's leases take a while to lapse, and other
/// servers that share the store may die later.
const INTERVAL: Duration = Duration::from_secs(2);
/// A run that kills every process that takes it must not keep the server down.
const MAX_CRASHES: u32 = 5;

/// Looks for abandoned jobs at intervals, until the server shuts down or is dropped.
pub(crate) fn start_recovery(app: &Arc<App>) {
    let app = Arc::downgrade(app);
    tokio::spawn(async move {
        while let Some(app) = app.upgrade().filter(|app| !app.runs.is_shutting_down()) {
            pick_up_all(app).await;
            tokio::time::sleep(INTERVAL).await;
        }
    });
}

async fn pick_up_all(app: Arc<App>) {
    let threads = app
        .catalog
        .threads_with_jobs()
        .await
        .unwrap_or_else(|problem| {
            tracing::warn!("could not list unfinished runs: {}", problem.detail);
            Vec::new()
        });
    for thread in threads {
        if !app.runs.has_run_on(&thread)
            && let Err(problem) = pick_up(&app, &thread).await
            && problem.status != StatusCode::CONFLICT
        {
            tracing::warn!(%thread, "could not pick up a run: {}", problem.detail);
        }
    }
}

async fn pick_up(app: &Arc<App>, thread: &ThreadName) -> Result<()> {
    // The job is read before the lock is taken, so that a thread whose run has just ended is not
    // made busy for nothing.
    let job = app.catalog.job(thread).await?;
    if !job.is_some_and(|job| app.graphs.contains_key(&job.run.graph)) {
        return Ok(());
    }
    let slot = app.runs.slot()?;
    let lock = app.catalog.lock(thread).await?;
    match lock.keep_during(remaining_work(app, &lock, thread)).await {
        Ok(Some(job)) => drop(execute::spawn(app, slot, lock, job)),
        other => {
            lock.release().await;
            other?;
        }
    }
    Ok(())
}

/// Returns what the job has still to do, or none if it cannot or need not run now. An input must not
/// be applied twice, and a pause must not be passed.
async fn remaining_work(app: &App, lock: &ThreadLock, thread: &ThreadName) -> Result<Option<Job>> {
    let Some(mut job) = app.catalog.job(thread).await? else {
        return Ok(None);
    };
    let end = |job, ending| execute::record_end(app, lock, job, ending).map_ok(|()| None);
    let is_deleted = app.catalog.find_thread(thread).await?.is_none();
    if is_deleted || app.catalog.ended_run(thread, job.run.id).await?.is_some() {
        return execute::clean_up(app, lock, &job).await.map(|()| None);
    }
    let head = match app.graph(&job.run.graph)?.snapshot(thread, None).await {
        // An upgrade may have made the thread unreadable, and it must not stay busy for ever.
        Err(problem) if problem.status != StatusCode::SERVICE_UNAVAILABLE => {
            return end(job, Ending::Failed(Failure::of_server(problem.detail))).await;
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
        return end(job, Ending::Failed(failure)).await;
    }
    lock.put_job(&job).await?;

    let Some(head) = head else {
        return Ok(Some(job));
    };
    let is_open = |id: &String| head.answerable().any(|question| question.id == *id);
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
        (_, None) => Ending::Success,
    };
    end(job, ending).await
}
