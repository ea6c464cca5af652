//! Records how a run ended, and tells those who wait for it.

use std::pin::pin;

use serde_json::{Value, json};

use crate::{
    app::App,
    catalog::{Alarm, Cancel, CronEntry, Job, RunEntry, RunStatus, ThreadStatus, Timestamp, Topic},
    plan::{Ending, Plan, Start},
    problem::{Problem, Result},
    snapshot::Snapshot,
};

/// The only field in the output of a run that failed.
pub(super) const ERROR: &str = "__error__";

/// The thread's newest checkpoint as clients see it. A thread that cannot be read fails its run.
pub(super) async fn head(
    app: &App,
    run: &RunEntry,
    ending: &mut Ending,
) -> Result<Option<Snapshot>> {
    let graph = app.graph(&run.graph)?;
    match graph.snapshot(&run.thread, None).await {
        Ok(head) => Ok(head.map(|head| head.shown(graph.wire()))),
        Err(problem) if problem.may_pass() => Err(problem),
        Err(problem) => {
            if let Ending::Success = ending {
                *ending = problem.into();
            }
            Ok(None)
        }
    }
}

/// What a client that waits for the run gets.
pub(super) fn output(ending: &Ending, head: Option<&Snapshot>) -> Value {
    match ending {
        Ending::Failed(failure) => json!({ ERROR: failure }),
        Ending::Success | Ending::Cancelled => head.map_or_else(|| json!({}), Snapshot::output),
    }
}

/// Ends a cancelled job whose turn has never come, which needs no lock. Returns its output.
pub(super) async fn withdraw(app: &App, job: Job) -> Result<Value> {
    let head = head(app, &job.run, &mut Ending::Cancelled).await?;
    Ok(record(app, job, Ending::Cancelled, head).await?.1)
}

/// Ends a job whose thread the caller has locked, and returns the ending that counts, with the run's output.
/// A cancel that comes before the job is gone holds.
pub(super) async fn record(
    app: &App,
    mut job: Job,
    mut ending: Ending,
    mut last: Option<Snapshot>,
) -> Result<(Ending, Value)> {
    if let Some(firing) = job.firing {
        let mark = |cron: CronEntry| CronEntry {
            fired: cron.fired.max(Some(firing.time)),
            ..cron
        };
        app.catalog
            .change_cron(
                &job.run.thread.owner,
                firing.cron,
                |cron| Ok(cron.map(mark)),
            )
            .await?;
    }
    loop {
        if job.cancel.is_some() {
            ending = Ending::Cancelled;
        }
        if let (Some(Cancel::Rollback), Some(origin)) = (job.cancel, job.origin) {
            roll_back(app, &job.run, origin).await?;
            last = head(app, &job.run, &mut ending).await?;
        }
        match app.catalog.find_thread(&job.run.thread).await? {
            Some(thread) if job.temporary => app.delete_thread(&thread).await?,
            Some(_) => store(app, &job, &ending, last.as_ref()).await?,
            None => {}
        }
        match app.catalog.remove_job(&job).await? {
            None => return Ok((ending.clone(), output(&ending, last.as_ref()))),
            late => job.cancel = late,
        }
    }
}

async fn roll_back(app: &App, run: &RunEntry, origin: u64) -> Result<()> {
    match app.graph(&run.graph)?.rewind(&run.thread, origin).await {
        // The thread must not stay busy for ever because another program has pruned or closed it.
        Err(problem) if !problem.may_pass() => {
            tracing::warn!("could not roll a run back: {}", problem.detail)
        }
        other => other?,
    }
    Ok(())
}

async fn store(app: &App, job: &Job, ending: &Ending, head: Option<&Snapshot>) -> Result<()> {
    let (catalog, mut run) = (&app.catalog, job.run.clone());
    run.updated_at = Timestamp::now();
    (run.status, run.failure) = match ending {
        Ending::Success => (RunStatus::Success, None),
        Ending::Cancelled => (RunStatus::Interrupted, None),
        Ending::Failed(failure) => (RunStatus::Error, Some(failure.clone())),
    };
    if let Some(due) = head
        .and_then(|head| head.due)
        .filter(|_| !matches!(ending, Ending::Cancelled))
    {
        let plan = Plan {
            start: Start::Resume(Default::default()),
            answer_key: None,
            ..job.plan.clone()
        };
        catalog
            .set_alarm(&Alarm {
                due,
                job: Job {
                    plan,
                    order: None,
                    ..job.clone()
                },
            })
            .await?;
    }
    match job.cancel {
        Some(Cancel::Rollback) => catalog.delete_run(&run).await?,
        _ => catalog.put_ended_run(&run).await?,
    }
    let has_others = catalog.is_database() && catalog.queue(&run.thread).await?.len() > 1;
    let status = if has_others {
        ThreadStatus::Busy
    } else {
        ThreadStatus::of(head)
    };
    app.touch(&run.thread, status).await.map(drop)
}

/// Waits for a run to end, in whichever process.
pub(crate) async fn ended(app: &App, run: &RunEntry) -> Result<Ending> {
    if let Some(handle) = app.runs.live(&run.thread, run.id) {
        handle.output().await;
    }
    let mut drained = pin!(app.runs.drained());
    loop {
        let changed = app.catalog.signals.wait(Topic::Run(run.id));
        match app.catalog.find_run(&run.thread, run.id).await {
            Ok(Some(run)) if run.status.is_open() => {}
            Err(problem) if problem.may_pass() => {}
            found => return Ok(ending_of(found?)),
        }
        tokio::select! {
            () = changed => {}
            () = &mut drained => return Err(Problem::shutting_down()),
        }
    }
}

/// How a run that is no longer open ended. There is no entry of one that was rolled back.
pub(super) fn ending_of(run: Option<RunEntry>) -> Ending {
    match run.map(|run| (run.status, run.failure)) {
        Some((_, Some(failure))) => Ending::Failed(failure),
        Some((RunStatus::Success, _)) => Ending::Success,
        _ => Ending::Cancelled,
    }
}

/// Waits for a run to end, and gives its failure, or else the thread's state as it is now.
pub(crate) async fn output_of(app: &App, run: &RunEntry) -> Result<Value> {
    let mut ending = ended(app, run).await?;
    if let Err(deleted) = app.catalog.thread(&run.thread).await {
        return app
            .catalog
            .last_events(run.id)
            .await?
            .and_then(|batch| batch.output)
            .ok_or(deleted);
    }
    let head = match ending {
        Ending::Failed(_) => None,
        _ => head(app, run, &mut ending).await?,
    };
    Ok(output(&ending, head.as_ref()))
}
