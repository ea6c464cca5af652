//! Picks up the jobs that no live process is working on.

use std::{sync::Arc, time::Duration};

use super::execute;
use crate::{app::App, catalog::QueueName, problem::Result};

/// One look at the start would not do: a dead process's leases take a while to lapse, and other
/// servers that share the store may die later.
const INTERVAL: Duration = Duration::from_secs(2);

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
    let queues = app.catalog.queues().await.unwrap_or_else(|problem| {
        tracing::warn!("could not list unfinished runs: {}", problem.detail);
        Vec::new()
    });
    for queue in queues {
        if let Err(problem) = pick_up(&app, &queue).await {
            tracing::warn!(%queue, "could not pick up a run: {}", problem.detail);
        }
    }
}

/// Another process may be about to give one of these jobs its turn. Then both wait, and only one gets it.
async fn pick_up(app: &Arc<App>, queue: &QueueName) -> Result<()> {
    if app.catalog.is_queue_held(queue).await? {
        return Ok(());
    }
    for job in app.catalog.jobs(queue).await? {
        let is_due = job.cancel.is_some() || job.due.is_none_or(|due| due.remaining().is_zero());
        if is_due
            && app.graphs.contains_key(&job.run.graph)
            && app.runs.events(&job.run.thread, job.run.id).is_none()
        {
            execute::spawn(app, app.runs.slot()?, job, None);
        }
    }
    Ok(())
}
