//! Waits until a job is first in its thread's queue, its time has come, and the server has room for it.

use std::time::Duration;

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{
    sync::OwnedSemaphorePermit,
    time::{sleep, timeout},
};

use super::{end, take::take};
use crate::{
    app::App,
    catalog::{Cancel, Job, Lock, Topic},
    outcome::Outcome,
    plan::Ending,
    problem::{Problem, Result},
    registry::RunHandle,
};

const RETRY: Duration = Duration::from_millis(250);
/// A job is read again after this long, since another process may have cancelled it.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// The right to execute a job and to end it.
pub(super) struct Turn {
    pub lock: Lock,
    pub _worker: Option<OwnedSemaphorePermit>,
    /// It is set if nothing is left for the graph to do.
    pub ending: Option<Ending>,
}

/// A wait for room on the server, which keeps its place in the line while the job is read again.
type InLine<'a> = BoxFuture<'a, Option<OwnedSemaphorePermit>>;

pub(super) enum Waited {
    Turn(Turn),
    /// It was cancelled before its turn.
    Withdrawn(Box<Outcome>),
    /// Another process has taken it or ended it.
    Elsewhere,
}

/// Keeps `job` up to date as it waits. A shutdown leaves the job to other processes.
pub(super) async fn wait(app: &App, job: &mut Job, handle: &RunHandle) -> Result<Waited> {
    let mut in_line = None;
    while !app.runs.is_shutting_down() {
        match look(app, job, handle, &mut in_line).await {
            Ok(Some(waited)) => return Ok(waited),
            Ok(None) => {}
            Err(problem) => {
                if problem.status.is_server_error() {
                    tracing::warn!(run = %job.run.id, "a run is held up: {}", problem.detail);
                }
                sleep(RETRY).await;
            }
        }
    }
    Err(Problem::shutting_down())
}

/// Returns `None` once it has waited for something that may have changed matters.
async fn look<'a>(
    app: &'a App,
    job: &mut Job,
    handle: &RunHandle,
    in_line: &mut Option<InLine<'a>>,
) -> Result<Option<Waited>> {
    let (catalog, run) = (&app.catalog, &*handle.run);
    if handle.cancel.is_cancelled() && job.cancel.is_none() {
        catalog
            .cancel_job(&run.thread, run.id, Cancel::Interrupt)
            .await?;
    }
    let freed = catalog.signals.wait(Topic::Queue(&run.thread.stored()));
    let mut queue = catalog.queue(&run.thread).await?;
    let is_untaken =
        |queued: &Job| queued.run.id == run.id && queued.attempts + 1 == handle.events.log.attempt;
    let Some(place) = queue.iter().position(is_untaken) else {
        return Ok(Some(Waited::Elsewhere));
    };
    *job = queue.swap_remove(place);
    if job.cancel.is_some() && job.origin.is_none() {
        return Ok(Some(Waited::Withdrawn(
            end::withdraw(app, job.clone()).await?.into(),
        )));
    }
    let delay = job
        .due
        .map(|due| due.remaining())
        .filter(|delay| !delay.is_zero());
    let before = place
        .checked_sub(1)
        .and_then(|place| app.runs.live(&run.thread, queue[place].run.id));
    drop(queue);
    let is_cancelled = job.cancel.is_some();
    let waiting = async {
        let waited = in_line.take().filter(|_| place == 0 && !is_cancelled);
        match (before, delay) {
            (Some(before), _) => _ = timeout(LONGEST_WAIT, before.output()).await,
            (_, Some(delay)) => sleep(delay.min(LONGEST_WAIT)).await,
            _ if place > 0 || catalog.is_held(&run.thread).await? => {
                drop(waited);
                freed.await;
            }
            _ if is_cancelled => return Ok(Some(None)),
            _ => {
                let mut worker = waited.unwrap_or_else(|| app.runs.worker().boxed());
                match timeout(LONGEST_WAIT, &mut worker).await {
                    Ok(worker) => return Ok(Some(worker)),
                    Err(_) => *in_line = Some(worker),
                }
            }
        }
        Result::<_>::Ok(None)
    };
    let worker = tokio::select! {
        worker = waiting => worker?,
        () = handle.cancel.cancelled(), if !is_cancelled => None,
        () = app.runs.closing() => None,
    };
    let Some(_worker) = worker else {
        return Ok(None);
    };
    let Some(lock) = catalog.lock(&run.thread).await? else {
        return Ok(None);
    };
    match lock.keep_during(take(app, job)).await {
        Ok(ending) => Ok(Some(Waited::Turn(Turn {
            lock,
            _worker,
            ending,
        }))),
        Err(problem) => {
            lock.release().await;
            Err(problem)
        }
    }
}
