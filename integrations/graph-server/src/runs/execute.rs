//! Executes a job, and records how it ended.

use std::{panic::AssertUnwindSafe, sync::Arc};

use axum::http::StatusCode;
use futures_util::{FutureExt, future::select};
use serde_json::{Value, json};

use crate::{
    app::App,
    catalog::{Job, RunStatus, ThreadLock, Timestamp},
    event_log::{Audience, Mode},
    hosted::{Phase, Snapshot},
    plan::{Ending, Failure, Start},
    problem::Result,
    registry::{RunHandle, Slot},
    translator::Translator,
};

pub(super) fn spawn(app: &Arc<App>, slot: Slot, lock: ThreadLock, job: Job) -> RunHandle {
    let (handle, output) = app.runs.register(&job);
    let about =
        json!({ "run_id": job.run.id, "thread_id": job.run.thread, "attempt": job.crashes + 1 });
    handle.events.log.push(Audience::All, "metadata", &about);
    let (app, returned) = (app.clone(), handle.clone());
    tokio::spawn(async move {
        let ended = lock.keep_during(execute(&app, &lock, job, &handle)).await;
        lock.release().await;
        // The thread and the slot are free before any client hears of the end.
        drop(slot);
        let ended = ended.unwrap_or_else(|problem| {
            // After a conflict the job is still there, and its clients can rejoin it as after a restart.
            (problem.status != StatusCode::CONFLICT)
                .then(|| failure_output(&Failure::of_server(problem.detail)))
        });
        app.runs.retire(&handle, ended.is_some());
        let log = &handle.events.log;
        if let Some(ended) = ended {
            if let Some(failure) = ended.get(ERROR) {
                log.push(Audience::All, "error", failure);
            }
            log.push(Audience::All, "end", &Value::Null);
            output.send_replace(Some(ended.to_string().into()));
        }
        log.close();
    });
    returned
}

/// Returns the run's output, or none if a shutdown has left it for the next process.
async fn execute(
    app: &App,
    lock: &ThreadLock,
    mut job: Job,
    handle: &RunHandle,
) -> Result<Option<Value>> {
    let graph = app.graph(&job.run.graph)?;
    let thread = &job.run.thread;
    let mut translator = Translator::new(handle.run.clone(), handle.events.clone());
    // The graph reports its state only after a commit, and a resumed run does not begin with one.
    if matches!(job.plan.start, Start::Resume(_))
        && translator.publishes(Mode::Values)
        && let Some(head) = graph.snapshot(thread, None).await?
    {
        translator.state(head.values.into());
    }
    let stop = select(
        Box::pin(handle.cancel.clone().cancelled_owned()),
        Box::pin(app.runs.cut_off()),
    );
    let running = graph.run(thread, &job.plan, &mut translator, stop.map(drop).boxed());
    let ending = AssertUnwindSafe(running).catch_unwind().await;
    let ending = ending.unwrap_or_else(|_| Ending::Failed(Failure::of_server("the run panicked")));
    if matches!(ending, Ending::Cancelled) && !handle.cancel.is_cancelled() {
        job.crashes = 0;
        lock.put_job(&job).await?;
        return Ok(None);
    }
    translator.finish();
    let output = match &ending {
        Ending::Failed(failure) => failure_output(failure),
        Ending::Success | Ending::Cancelled => {
            let head = graph.snapshot(thread, None).await?;
            let is_paused = head
                .as_ref()
                .is_some_and(|head| head.phase == Phase::Paused);
            let output = state_output(head);
            if is_paused {
                translator.paused(&output);
            }
            output
        }
    };
    record_end(app, lock, job, ending).await?;
    Ok(Some(output))
}

pub(super) async fn record_end(
    app: &App,
    lock: &ThreadLock,
    job: Job,
    ending: Ending,
) -> Result<()> {
    // A process that stalled must not declare the end of a run that another is carrying on.
    lock.confirm().await?;
    let mut run = job.run.clone();
    run.updated_at = Timestamp::now();
    (run.status, run.failure) = match ending {
        Ending::Success => (RunStatus::Success, None),
        Ending::Cancelled => (RunStatus::Interrupted, None),
        Ending::Failed(failure) => (RunStatus::Error, Some(failure)),
    };
    app.catalog.put_ended_run(&run).await?;
    clean_up(app, lock, &job).await
}

/// Removes an ended run's job, and its thread if that was temporary.
pub(super) async fn clean_up(app: &App, lock: &ThreadLock, job: &Job) -> Result<()> {
    if job.temporary
        && let Some(thread) = app.catalog.find_thread(&job.run.thread).await?
    {
        app.delete_thread(&thread).await?;
    }
    lock.clear_job().await
}

const ERROR: &str = "__error__";

/// What a client that waits for a failed run gets.
pub(crate) fn failure_output(failure: &Failure) -> Value {
    json!({ ERROR: failure })
}

/// What a client that waits for any other run gets.
pub(crate) fn state_output(head: Option<Snapshot>) -> Value {
    let Some(head) = head else { return json!({}) };
    let questions: Vec<_> = head.questions().map(|question| json!(question)).collect();
    let mut values = head.values;
    if !questions.is_empty() {
        values.insert("__interrupt__".into(), questions.into());
    }
    values.into()
}
