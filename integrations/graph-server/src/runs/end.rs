//! Records how a run ended, and tells those who wait for it.

use std::pin::pin;

use serde_json::Value;

use crate::{
    app::App,
    catalog::{Alarm, Cancel, CronEntry, Job, RunEntry, RunStatus, ThreadStatus, Timestamp, Topic},
    outcome::Outcome,
    plan::{Ending, Plan, Start},
    problem::{Problem, Result},
    snapshot::Snapshot,
};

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

/// Ends a cancelled job whose turn has never come, which needs no lock.
pub(super) async fn withdraw(app: &App, job: Job) -> Result<Outcome> {
    let mut ending = Ending::Cancelled;
    let head = head(app, &job.run, &mut ending).await?;
    record(app, job, Outcome { ending, head }).await
}

/// Ends a job whose thread the caller has locked, and returns the outcome that counts. A cancel that comes
/// before the job is gone holds.
pub(super) async fn record(app: &App, mut job: Job, mut outcome: Outcome) -> Result<Outcome> {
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
            outcome.ending = Ending::Cancelled;
        }
        if let (Some(Cancel::Rollback), Some(origin)) = (job.cancel, job.origin) {
            roll_back(app, &job.run, origin).await?;
            outcome.head = head(app, &job.run, &mut outcome.ending).await?;
        }
        match app.catalog.find_thread(&job.run.thread).await? {
            Some(thread) if job.temporary => app.delete_thread(&thread).await?,
            Some(_) => store(app, &job, &outcome).await?,
            None => {}
        }
        match app.catalog.remove_job(&job).await? {
            None => return Ok(outcome),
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

async fn store(app: &App, job: &Job, Outcome { ending, head }: &Outcome) -> Result<()> {
    let head = head.as_ref();
    let (catalog, mut run) = (&app.catalog, job.run.clone());
    run.updated_at = Timestamp::now();
    (run.status, run.failure) = match ending {
        Ending::Success => (RunStatus::Success, None),
        Ending::Cancelled => (RunStatus::Interrupted, None),
        Ending::Failed(failure) => (RunStatus::Error, Some(failure.clone())),
    };
    // A run that was refused, withdrawn or rolled back leaves the thread's alarm as it was.
    if job.order.is_none() && job.cancel != Some(Cancel::Rollback) {
        set_alarm(
            app,
            job,
            head.and_then(|head| head.due)
                .filter(|_| !matches!(ending, Ending::Cancelled)),
        )
        .await?;
    }
    match job.cancel {
        Some(Cancel::Rollback) => catalog.delete_run(&run).await?,
        _ => catalog.put_ended_run(&run).await?,
    }
    let has_others = catalog.is_database() && catalog.has_jobs(&run.thread, 2).await?;
    let status = if has_others {
        ThreadStatus::Busy
    } else {
        ThreadStatus::of(head)
    };
    app.touch(&run.thread, status).await.map(drop)
}

async fn set_alarm(app: &App, job: &Job, due: Option<Timestamp>) -> Result<()> {
    let Some(due) = due else {
        return app.catalog.remove_alarm(&job.run.thread).await;
    };
    let plan = Plan {
        start: Start::Resume(Default::default()),
        answer_key: None,
        holds: true,
        ..job.plan.clone()
    };
    app.catalog
        .set_alarm(&Alarm {
            due,
            job: Job {
                plan,
                ..job.clone()
            },
        })
        .await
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
    Ok(Outcome { ending, head }.output())
}
