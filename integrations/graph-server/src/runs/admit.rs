//! Accepts a run, or refuses it before anything has changed.

use std::sync::Arc;

use super::{cancel, prepare, task, turn::Turn};
use crate::{
    Limits,
    app::App,
    catalog::{Cancel, Job, RunStatus, ThreadEntry},
    plan::Strategy,
    problem::{Problem, Result},
    registry::RunHandle,
};

/// Stores the job and starts its task. With `may_create`, its thread need not exist yet.
pub(crate) async fn admit(app: &Arc<App>, mut job: Job, may_create: bool) -> Result<RunHandle> {
    app.graph(&job.run.graph)?.check(&job.plan)?;
    let slot = app.runs.slot()?;
    let Some(lock) = app.catalog.lock_idle(&job.run.thread).await? else {
        if job.run.strategy == Strategy::Reject {
            return Err(Problem::busy());
        }
        let earlier = enqueue(app, &mut job, may_create).await?;
        let (how, handle) = (
            displaces(job.run.strategy),
            task::spawn(app, slot, job, None),
        );
        for (job, how) in earlier.iter().rev().filter_map(|job| Some((job, how?))) {
            cancel(app, &job.run, how).await?;
        }
        return Ok(handle);
    };
    let worker = app.runs.try_worker().filter(|_| job.due.is_none());
    if worker.is_some() {
        (job.run.status, job.attempts) = (RunStatus::Running, 1);
    }
    let accepting = async {
        match job.due {
            Some(_) => enqueue(app, &mut job, may_create).await.map(drop),
            None => accept(app, &mut job, may_create).await,
        }
    };
    let turn = match (lock.keep_during(accepting).await, worker) {
        (Ok(()), worker @ Some(_)) => Some(Turn {
            lock,
            _worker: worker,
            ending: None,
        }),
        (accepted, _) => {
            lock.release().await;
            accepted.map(|()| None)?
        }
    };
    Ok(task::spawn(app, slot, job, turn))
}

/// What a strategy does to the runs that came before.
fn displaces(strategy: Strategy) -> Option<Cancel> {
    match strategy {
        Strategy::Reject | Strategy::Enqueue => None,
        Strategy::Interrupt => Some(Cancel::Interrupt),
        Strategy::Rollback => Some(Cancel::Rollback),
    }
}

/// Accepts a job for a thread that is idle, and that the caller has locked.
async fn accept(app: &App, job: &mut Job, may_create: bool) -> Result<()> {
    let (graph, is_bound) = (
        app.graph(&job.run.graph)?,
        is_bound(app, job, may_create).await?,
    );
    let head = graph.snapshot(&job.run.thread, None).await?;
    prepare::prepare(&**graph, job, head).await?;
    store(app, job, is_bound).await
}

/// Accepts a job that must wait, and returns those that were there before it.
async fn enqueue(app: &App, job: &mut Job, may_create: bool) -> Result<Vec<Job>> {
    let is_bound = is_bound(app, job, may_create).await?;
    let earlier = app.catalog.queue(&job.run.thread).await?;
    if earlier.len() > Limits::QUEUE {
        return Err(Problem::too_many(
            Limits::QUEUE,
            "runs waiting on one thread",
        ));
    }
    prepare::check(&**app.graph(&job.run.graph)?, job).await?;
    store(app, job, is_bound).await?;
    Ok(earlier)
}

/// Whether the thread's entry names the job's graph and assistant already. Fails if it cannot.
async fn is_bound(app: &App, Job { run, .. }: &Job, may_create: bool) -> Result<bool> {
    let known = match may_create {
        true => app.catalog.find_thread(&run.thread).await?,
        false => Some(app.catalog.thread(&run.thread).await?),
    };
    let Some(mut thread) = known else {
        return Ok(false);
    };
    let is_bound = thread.graph.is_some() && thread.assistant == run.assistant;
    thread.bind(&run.graph).map(|()| is_bound)
}

async fn store(app: &App, job: &Job, is_bound: bool) -> Result<()> {
    let run = &job.run;
    if !is_bound {
        let bind = |thread: Option<ThreadEntry>| {
            let mut thread = thread.unwrap_or_else(|| ThreadEntry::new(run.thread.clone()));
            thread.assistant = run.assistant;
            thread.bind(&run.graph).map(|()| thread)
        };
        app.catalog.put_thread(&run.thread, bind).await?;
    }
    app.catalog.add_job(job).await
}
