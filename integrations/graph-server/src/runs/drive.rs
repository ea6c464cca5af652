//! Carries a job out, and files its result.

use std::{panic::AssertUnwindSafe, sync::Arc};

use axum::http::StatusCode;
use futures_util::{FutureExt, future::select};
use serde_json::{Value, json};

use super::{Audience, Handle, Mode, Narrator, Slot};
use crate::{
    app::App,
    catalog::{Hold, Job, RunStatus, Timestamp},
    hosted::{Ending, Failure, Phase, Snapshot, Start},
    problem::Result,
};

pub(super) fn spawn(app: &Arc<App>, slot: Slot, hold: Hold, job: Job) -> Handle {
    let (handle, output) = app.runs.register(&job);
    let about =
        json!({ "run_id": job.run.id, "thread_id": job.run.thread, "attempt": job.crashes + 1 });
    handle.events.log.push(Audience::All, "metadata", &about);
    let (app, returned) = (app.clone(), handle.clone());
    tokio::spawn(async move {
        let ended = hold.keep_during(carry_out(&app, &hold, job, &handle)).await;
        hold.release().await;
        // The thread and the slot are free before any client hears of the end.
        drop(slot);
        let ended = ended.unwrap_or_else(|problem| {
            // After a conflict the job is still there, and its clients can rejoin it as after a restart.
            (problem.status != StatusCode::CONFLICT)
                .then(|| failed(&Failure::of_server(problem.detail)))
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

/// Gives the run's output, or none if a shutdown has left it for the next process.
async fn carry_out(app: &App, hold: &Hold, mut job: Job, handle: &Handle) -> Result<Option<Value>> {
    let graph = app.graph(&job.run.graph)?;
    let thread = &job.run.thread;
    let mut narrator = Narrator::new(handle);
    // The graph reports its state after each commit, and a resume begins with none.
    if matches!(job.plan.start, Start::Resume(_))
        && narrator.tells(Mode::Values)
        && let Some(head) = graph.snapshot(thread, None).await?
    {
        narrator.state(head.values.into());
    }
    let stop = select(
        Box::pin(handle.cancel.clone().cancelled_owned()),
        Box::pin(app.runs.cut_off.clone().cancelled_owned()),
    );
    let running = graph.run(thread, &job.plan, &mut narrator, stop.map(drop).boxed());
    let ending = AssertUnwindSafe(running).catch_unwind().await;
    let ending = ending.unwrap_or_else(|_| Ending::Failed(Failure::of_server("the run panicked")));
    if matches!(ending, Ending::Cancelled) && !handle.cancel.is_cancelled() {
        job.crashes = 0;
        hold.put_job(&job).await?;
        return Ok(None);
    }
    narrator.finish();
    let output = match &ending {
        Ending::Failed(failure) => failed(failure),
        Ending::Settled | Ending::Cancelled => {
            let head = graph.snapshot(thread, None).await?;
            let is_paused = head
                .as_ref()
                .is_some_and(|head| head.phase == Phase::Paused);
            let output = output(head);
            if is_paused {
                narrator.paused(&output);
            }
            output
        }
    };
    file(app, hold, job, ending).await?;
    Ok(Some(output))
}

pub(super) async fn file(app: &App, hold: &Hold, job: Job, ending: Ending) -> Result<()> {
    // A process that stalled must not declare the end of a run that another is carrying on.
    hold.confirm().await?;
    let mut run = job.run.clone();
    run.updated_at = Timestamp::now();
    (run.status, run.failure) = match ending {
        Ending::Settled => (RunStatus::Success, None),
        Ending::Cancelled => (RunStatus::Interrupted, None),
        Ending::Failed(failure) => (RunStatus::Error, Some(failure)),
    };
    app.catalog.put_ended_run(&run).await?;
    clear(app, hold, &job).await
}

pub(super) async fn clear(app: &App, hold: &Hold, job: &Job) -> Result<()> {
    if job.temporary
        && let Some(thread) = app.catalog.find_thread(&job.run.thread).await?
    {
        app.delete_thread(&thread).await?;
    }
    hold.clear_job().await
}

const ERROR: &str = "__error__";

/// What a client that waits for a failed run gets.
pub(crate) fn failed(failure: &Failure) -> Value {
    json!({ ERROR: failure })
}

/// What a client that waits for any other run gets.
pub(crate) fn output(head: Option<Snapshot>) -> Value {
    let Some(head) = head else { return json!({}) };
    let questions: Vec<_> = head.questions().map(|question| json!(question)).collect();
    let mut values = head.values;
    if !questions.is_empty() {
        values.insert("__interrupt__".into(), questions.into());
    }
    values.into()
}
