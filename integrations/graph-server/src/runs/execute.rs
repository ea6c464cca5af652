//! Executes a job whose turn has come.

use std::{convert::Infallible, panic::AssertUnwindSafe};

use futures_util::{FutureExt, future::select};
use graph_runtime::Path;

use super::{end, saver::Saver, turn::Turn};
use crate::{
    app::App,
    catalog::{Job, ThreadStatus, Topic},
    hosted::Watched,
    outcome::Outcome,
    plan::{Ending, Failure, START, Start},
    problem::{Problem, Result},
    registry::RunHandle,
    snapshot::Phase,
    translator::Translator,
};

/// After an error, the run has not ended.
pub(super) async fn execute(
    app: &App,
    turn: &Turn,
    mut job: Job,
    handle: &RunHandle,
    translator: &mut Translator,
) -> Result<Outcome> {
    if app.catalog.is_database() && job.attempts > 1 {
        catch_up(app, &job, handle, translator).await?;
    }
    let saver = Saver::new(app, handle);
    let mut ending = match turn.ending.clone() {
        Some(ending) => ending,
        None => {
            let running = async {
                tokio::join!(
                    run(app, &job, handle, translator, &saver),
                    mark_busy(app, &job)
                )
                .0
            };
            let ending = tokio::select! {
                ending = running => ending?,
                never = pass_on_cancel(app, handle) => match never {},
                never = saver.keep_saving() => match never {},
            };
            if matches!(ending, Ending::Cancelled) && !handle.cancel.is_cancelled() {
                let attempts = job.attempts;
                job.crashes = 0;
                app.catalog.save_job(&mut job, attempts).await?;
                saver.save().await?;
                return Err(Problem::shutting_down());
            }
            ending
        }
    };
    let head = end::head(app, &job.run, &mut ending).await?;
    // While the thread's lease is still held, as after a failed release, its phase and its timers are hidden.
    if head
        .as_ref()
        .is_some_and(|head| head.phase == Phase::Running)
    {
        return Err(Problem::busy());
    }
    translator.finish(&ending, head.as_ref());
    let outcome = Outcome { ending, head };
    saver
        .save_last(job.temporary.then(|| outcome.output()))
        .await?;
    // A process that stalled must not declare the end of a run that another is carrying on.
    turn.lock.confirm().await?;
    end::record(app, job, outcome).await
}

pub(super) async fn mark_busy(app: &App, job: &Job) {
    if app.catalog.is_database() && !job.temporary {
        // Only a search by status would be the worse for a failure, and only until the run ends.
        _ = app
            .catalog
            .set_status(&job.run.thread, ThreadStatus::Busy)
            .await;
    }
}

/// Reports the steps that an earlier process committed, and whose events it did not live to save.
async fn catch_up(
    app: &App,
    job: &Job,
    handle: &RunHandle,
    translator: &mut Translator,
) -> Result<()> {
    let covered = app
        .catalog
        .last_events(job.run.id)
        .await?
        .and_then(|batch| batch.covers);
    covered
        .into_iter()
        .for_each(|step| handle.events.log.cover(step));
    let graph = app.graph(&job.run.graph)?;
    match graph
        .replay(
            &job.run.thread,
            job.base.unwrap_or(START),
            covered,
            translator,
        )
        .await
    {
        Err(problem) if problem.may_pass() => Err(problem),
        // A thread that cannot be read is about to fail its run.
        _ => Ok(()),
    }
}

async fn run(
    app: &App,
    job: &Job,
    handle: &RunHandle,
    translator: &mut Translator,
    saver: &Saver<'_>,
) -> Result<Ending> {
    let graph = app.graph(&job.run.graph)?;
    // The graph reports its state only after a commit, and a resumed run does not begin with one.
    if matches!(job.plan.start, Start::Resume(_))
        && translator.wants_state()
        && let Some(head) = graph.snapshot(&job.run.thread, None).await?
    {
        translator.state(&Path::default(), head.values());
    }
    let stop = select(
        Box::pin(handle.cancel.clone().cancelled_owned()),
        Box::pin(app.runs.cut_off()),
    );
    let save = || saver.save_unrepeatable().boxed();
    let watched = Watched {
        translator,
        stop: stop.map(drop).boxed(),
        before_commit: app.catalog.is_database().then_some(&save),
    };
    let running = AssertUnwindSafe(graph.run(job, watched)).catch_unwind();
    running
        .await
        .unwrap_or_else(|_| Ok(Ending::Failed(Failure::of_server("the run panicked"))))
}

async fn pass_on_cancel(app: &App, handle: &RunHandle) -> Infallible {
    loop {
        let signalled = app.catalog.signals.wait(Topic::Cancel(handle.run.id));
        if let Ok(Some(Job {
            cancel: Some(_), ..
        })) = app.catalog.job(&handle.run.thread, handle.run.id).await
        {
            handle.cancel.cancel();
        }
        signalled.await;
    }
}
