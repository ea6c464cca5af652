//! Cancels runs. The cancel is stored before it is acknowledged, so a crash does not undo it.

use super::end;
use crate::{
    app::App,
    catalog::{Cancel, RunEntry, ThreadKey},
    problem::Result,
};

/// Returns false if the run had ended.
pub(crate) async fn cancel(app: &App, run: &RunEntry, how: Cancel) -> Result<bool> {
    let Some(job) = app.catalog.cancel_job(&run.thread, run.id, how).await? else {
        return Ok(false);
    };
    match app.runs.live(&run.thread, run.id) {
        Some(handle) => handle.cancel.cancel(),
        None if job.origin.is_none() => _ = end::withdraw(app, job).await?,
        // The process that has the run, or that picks it up, finds the mark.
        None => {}
    }
    Ok(true)
}

/// Cancels a thread's runs, and waits until they have ended.
pub(crate) async fn cancel_all(app: &App, thread: &ThreadKey) -> Result<()> {
    // The last goes first, so that none gets a turn.
    for job in app.catalog.queue(thread).await?.into_iter().rev() {
        cancel(app, &job.run, Cancel::Interrupt).await?;
        end::ended(app, &job.run).await?;
    }
    Ok(())
}
