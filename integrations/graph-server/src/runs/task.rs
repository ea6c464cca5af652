//! The tokio task of a run, from its admission until its clients have heard the last of it.

use std::sync::Arc;

use serde_json::json;

use super::{
    execute::{execute, mark_busy},
    saver::{load_feed, save_feed},
    turn::{self, Turn, Waited},
};
use crate::{
    app::App,
    catalog::Job,
    event_log::Audience,
    outcome::Outcome,
    problem::Result,
    registry::{Output, RunHandle, Slot},
    translator::Translator,
};

/// Starts the job's task, unless this process has one for it. Without a `turn`, the task waits for one.
pub(super) fn spawn(app: &Arc<App>, slot: Slot, job: Job, turn: Option<Turn>) -> RunHandle {
    let attempt = job.attempts + u32::from(turn.is_none());
    let (handle, output) = app.runs.register(&job, attempt);
    let Some(output) = output else { return handle };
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
        let feed = app.runs.existing_feed(&handle.run.thread);
        // The thread and the slot are free before any client hears of the end.
        let _shutdown_waits = slot.free();
        app.runs.retire(&handle, matches!(ended, Ok(Some(_))));
        match (ended, translator) {
            (Ok(Some(outcome)), Some(translator)) => {
                translator.end(&outcome.ending);
                output.send_replace(Some(outcome.into()));
            }
            (Ok(_), _) => _ = output.send_replace(Some(Output::Elsewhere)),
            // The job is still there, and some process will pick it up.
            (Err(problem), _) => {
                tracing::info!(run = %handle.run.id, "a run was left unfinished: {}", problem.detail);
                if app.catalog.is_database() && !app.runs.is_shutting_down() {
                    output.send_replace(Some(Output::Elsewhere));
                }
            }
        }
        handle.events.log.ring.close();
        if let Some(feed) = feed {
            _ = save_feed(&app, &handle.run.thread, &feed).await;
        }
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

/// Returns none if another process took the run.
async fn drive(
    app: &App,
    mut job: Job,
    turn: Option<Turn>,
    handle: &RunHandle,
    translator: &mut Option<Translator>,
) -> Result<Option<Outcome>> {
    let waited = match turn {
        Some(turn) => Waited::Turn(turn),
        None => {
            mark_busy(app, &job).await;
            turn::wait(app, &mut job, handle).await?
        }
    };
    let turn = match waited {
        Waited::Turn(turn) => turn,
        Waited::Elsewhere => return Ok(None),
        Waited::Withdrawn(outcome) => {
            *translator = Some(announce(app, &job, handle, false)?);
            return Ok(Some(*outcome));
        }
    };
    let executing = async {
        let translator = match translator {
            Some(translator) => translator,
            None => {
                if let Some(feed) = app.runs.existing_feed(&job.run.thread) {
                    load_feed(app, &job.run.thread, &feed).await?;
                }
                translator.insert(announce(app, &job, handle, true)?)
            }
        };
        execute(app, &turn, job, handle, translator).await
    };
    let ended = turn.lock.keep_during(executing).await;
    turn.lock.release().await;
    ended.map(Some)
}
