//! Takes a job that has waited, or whose process has stopped, and works out what it has still to do.
//!
//! An input must not be applied twice, and a pause must not be passed.

use graph_runtime::store::StoreError;

use super::{end, prepare::prepare};
use crate::{
    app::App,
    catalog::{Job, RunStatus},
    plan::{Ending, Failure, START, Start},
    problem::{Problem, Result},
    snapshot::{Phase, Snapshot},
};

/// A run that kills every process that takes it must not keep the server down.
const MAX_CRASHES: u32 = 5;

/// Returns the job's ending if its graph need not run. The caller has the thread's lock.
pub(super) async fn take(app: &App, job: &mut Job) -> Result<Option<Ending>> {
    // The queue may have changed since the caller looked, before it had the lock.
    let first = app.catalog.queue(&job.run.thread).await?.into_iter().next();
    *job = first
        .filter(|first| first.run.id == job.run.id && first.attempts == job.attempts)
        .ok_or(StoreError::Busy)?;
    match remaining_work(app, job).await {
        // An upgrade may have made the thread unreadable, and it must not stay busy for ever.
        Err(problem) if !problem.may_pass() => Ok(Some(problem.into())),
        other => other,
    }
}

async fn remaining_work(app: &App, job: &mut Job) -> Result<Option<Ending>> {
    let (catalog, graph, thread) = (
        &app.catalog,
        app.graph(&job.run.graph)?,
        job.run.thread.clone(),
    );
    let was_running = job.run.status == RunStatus::Running;
    if catalog.find_thread(&thread).await?.is_none() {
        return Ok(Some(Ending::Cancelled));
    }
    if let ended @ Some(_) = catalog.ended_run(&thread, job.run.id).await? {
        return Ok(Some(end::ending_of(ended)));
    }
    let mut head = graph.snapshot(&thread, None).await?;
    if head
        .as_ref()
        .is_some_and(|head| head.phase == Phase::Running)
    {
        return Err(Problem::busy());
    }
    let newest = head.as_ref().map_or(START, |head| head.id);
    let origin = *job.origin.get_or_insert(newest);
    job.run.status = RunStatus::Running;
    job.crashes += u32::from(was_running);
    job.attempts += 1;
    catalog.save_job(job, job.attempts - 1).await?;

    if job.cancel.is_some() {
        return Ok(Some(Ending::Cancelled));
    }
    if job.crashes > MAX_CRASHES {
        let failure =
            Failure::of_server(format!("the server died {} times in this run", job.crashes));
        return Ok(Some(Ending::Failed(failure)));
    }
    if job.order.is_some() {
        // An earlier process made the order's edit, and died before it could note that.
        if newest != origin {
            graph.rewind(&thread, origin).await?;
            head = graph.snapshot(&thread, None).await?;
        }
        prepare(&**graph, job, head).await?;
        return catalog.save_job(job, job.attempts).await.map(|()| None);
    }
    let Some(head) = head.filter(|head| was_running && has_begun(job, head)) else {
        return Ok(None);
    };
    Ok(match (head.phase, head.error) {
        (Phase::Stopped, _) => {
            job.plan.start = Start::Resume(Default::default());
            None
        }
        (_, Some(error)) => Some(Ending::Failed(Failure::of_server(error))),
        (_, None) => Some(Ending::Success),
    })
}

fn has_begun(job: &Job, head: &Snapshot) -> bool {
    let Start::Resume(answers) = &job.plan.start else {
        return Some(head.id) != job.base;
    };
    Some(head.id) != job.base
        || !head.has_open(answers.keys())
        || (answers.is_empty()
            && job
                .progress
                .as_ref()
                .is_some_and(|progress| *progress != head.progress()))
}
