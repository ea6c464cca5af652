//! Picks up the jobs that no live process is working on.

use std::sync::Arc;

use axum::http::StatusCode;

use super::task;
use crate::{app::App, catalog::QueueName, problem::Result};

pub(crate) async fn pick_up_all(app: &Arc<App>) -> Result<()> {
    for queue in app.catalog.queues().await? {
        match pick_up(app, &queue).await {
            Err(problem)
                if problem.status == StatusCode::TOO_MANY_REQUESTS || problem.may_pass() =>
            {
                return Err(problem);
            }
            Err(problem) => tracing::warn!(%queue, "could not pick up a run: {}", problem.detail),
            Ok(()) => {}
        }
    }
    Ok(())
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
            task::spawn(app, app.runs.slot()?, job, None);
        }
    }
    Ok(())
}
