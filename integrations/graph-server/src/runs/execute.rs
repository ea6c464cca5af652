//! The task of a run, which executes its job and tells its clients.

use std::{convert::Infallible, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::select};
use graph_runtime::Path;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    end,
    turn::{self, Turn, Waited},
};
use crate::{
    app::App,
    catalog::{Job, ThreadLock, ThreadStatus},
    event_log::Audience,
    plan::{Ending, Failure, Start},
    problem::{Problem, Result},
    registry::{RunHandle, Slot},
    translator::Translator,
};

/// How often a run looks for a cancel that another process has accepted.
const CANCEL_POLL: Duration = Duration::from_secs(2);

/// Starts the job's task, unless this process has one for it. Without a `turn`, the task waits for one.
pub(super) fn spawn(app: &Arc<App>, slot: Slot, job: Job, turn: Option<Turn>) -> RunHandle {
    let (handle, output) = app.runs.register(&job);
    let Some(output) = output else { return handle };
    let attempt = job.attempts + u32::from(turn.is_none());
    let about =
        json!({ "run_id": job.run.id, "thread_id": job.run.thread.name, "attempt": attempt });
    handle.events.log.push(Audience::All, "metadata", &about);
    // A client that subscribes as soon as it is answered must find this run in the feed, and not the last.
    let mut translator = turn
        .as_ref()
        .and_then(|_| announce(app, &job, &handle, true).ok());
    let (app, returned) = (app.clone(), handle.clone());
    tokio::spawn(async move {
        let ended = drive(&app, job, turn, &handle, &mut translator).await;
        // The thread and the slot are free before any client hears of the end.
        drop(slot);
        app.runs.retire(&handle, ended.is_ok());
        match (ended, translator) {
            (Ok((ending, ended)), Some(translator)) => {
                translator.end(&ending);
                output.send_replace(Some(ended.to_string().into()));
            }
            // The job is still there, and its clients can rejoin it as after a restart.
            (ended, _) => {
                tracing::info!(run = %handle.run.id, problem = ?ended.err(), "a run is left to be picked up")
            }
        }
        handle.events.log.ring.close();
    });
    returned
}

/// Only the run whose turn it is writes to its thread's feed.
fn announce(app: &App, job: &Job, handle: &RunHandle, has_turn: bool) -> Result<Translator> {
    let thread = &job.run.thread;
    let feed = match job.feeds {
        _ if !has_turn => None,
        true => Some(app.runs.feed(thread)),
        false => app.runs.existing_feed(thread),
    };
    feed.iter().for_each(|feed| feed.start_afresh());
    let wire = app.graph(&job.run.graph)?.wire().clone();
    Ok(Translator::start(
        handle.run.clone(),
        wire,
        handle.events.clone(),
        feed,
    ))
}

/// Returns the run's ending and its output. After an error, the run has not ended.
async fn drive(
    app: &App,
    mut job: Job,
    turn: Option<Turn>,
    handle: &RunHandle,
    translator: &mut Option<Translator>,
) -> Result<(Ending, Value)> {
    let waited = match turn {
        Some(turn) => Waited::Turn(turn),
        None => {
            mark_busy(app, &job).await;
            tokio::select! {
                waited = turn::wait(app, &mut job, handle) => waited,
                () = app.runs.cut_off() => return Err(Problem::shutting_down()),
            }
        }
    };
    let translator = match translator {
        Some(translator) => translator,
        None => translator.insert(announce(
            app,
            &job,
            handle,
            matches!(waited, Waited::Turn(_)),
        )?),
    };
    match waited {
        Waited::Turn(Turn {
            lock,
            _worker,
            ending,
        }) => {
            let ended = lock
                .keep_during(execute(app, &lock, job, ending, handle, translator))
                .await;
            lock.release().await;
            ended
        }
        Waited::Ended(mut ending) => {
            let head = end::head(app, &job.run, &mut ending).await?;
            let output = end::output(&ending, head.as_ref());
            Ok((ending, output))
        }
    }
}

async fn mark_busy(app: &App, job: &Job) {
    if app.catalog.knows_statuses() && !job.temporary {
        // Only a search by status would be the worse for a failure, and only until the run ends.
        _ = app.touch(&job.run.thread, ThreadStatus::Busy).await;
    }
}

async fn execute(
    app: &App,
    lock: &ThreadLock,
    mut job: Job,
    ending: Option<Ending>,
    handle: &RunHandle,
    translator: &mut Translator,
) -> Result<(Ending, Value)> {
    let ending = match ending {
        Some(ending) => ending,
        None => {
            let running = tokio::select! {
                (ending, ()) = async { tokio::join!(run(app, &job, handle, translator), mark_busy(app, &job)) } => ending,
                never = pass_on_cancel(app, handle) => match never {},
            };
            match running? {
                Ending::Cancelled if !handle.cancel.is_cancelled() => {
                    job.crashes = 0;
                    let attempts = job.attempts;
                    app.catalog.save_job(&mut job, attempts).await?;
                    return Err(Problem::shutting_down());
                }
                ending => ending,
            }
        }
    };
    // A process that stalled must not declare the end of a run that another is carrying on.
    lock.confirm().await?;
    let (ending, head) = end::record(app, job, ending).await?;
    translator.finish(&ending, head.as_ref());
    let output = end::output(&ending, head.as_ref());
    Ok((ending, output))
}

async fn run(
    app: &App,
    job: &Job,
    handle: &RunHandle,
    translator: &mut Translator,
) -> Result<Ending> {
    let graph = app.graph(&job.run.graph)?;
    // The graph reports its state only after a commit, and a resumed run does not begin with one.
    if matches!(job.plan.start, Start::Resume(_))
        && translator.wants_state()
        && let Some(head) = graph.snapshot(&job.run.thread, None).await?
    {
        translator.state(&Path::default(), head.values);
    }
    let stop = select(
        Box::pin(handle.cancel.clone().cancelled_owned()),
        Box::pin(app.runs.cut_off()),
    );
    let running =
        AssertUnwindSafe(graph.run(job, translator, stop.map(drop).boxed())).catch_unwind();
    running
        .await
        .unwrap_or_else(|_| Ok(Ending::Failed(Failure::of_server("the run panicked"))))
}

async fn pass_on_cancel(app: &App, handle: &RunHandle) -> Infallible {
    loop {
        sleep(CANCEL_POLL).await;
        if let Ok(Some(Job {
            cancel: Some(_), ..
        })) = app.catalog.job(&handle.run.thread, handle.run.id).await
        {
            handle.cancel.cancel();
        }
    }
}
