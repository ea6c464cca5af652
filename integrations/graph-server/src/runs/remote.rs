//! The stream of a run whose events this process does not have.

use std::sync::Arc;

use axum::body::Bytes;
use futures_util::{Stream, stream};
use serde_json::json;

use super::end::ending_of;
use crate::{
    app::App,
    catalog::{RunEntry, Topic},
    event_log::{EventFilter, EventId},
    outcome::ERROR,
    plan::Ending,
    problem::{Problem, Result},
    ring::gap,
};

struct Remote {
    app: Arc<App>,
    run: RunEntry,
    view: EventFilter,
    /// The last event that the client has.
    after: EventId,
    /// What has yet to be sent.
    frames: String,
    has_ended: bool,
}

/// Gives the events that follow `after`, and then those that close the stream. `None` is an id that no server
/// gave. A catalog that keeps no events gives a `gap` in their place.
pub(crate) fn remote_frames(
    app: Arc<App>,
    run: RunEntry,
    view: EventFilter,
    after: Option<EventId>,
) -> impl Stream<Item = Result<Bytes>> + Send {
    let frames = match after {
        _ if !app.catalog.is_database() => gap("expired"),
        None => gap("unknown_id"),
        Some(_) => String::new(),
    };
    let remote = Remote {
        app,
        run,
        view,
        after: after.unwrap_or_default(),
        frames,
        has_ended: false,
    };
    stream::try_unfold(remote, |mut remote| async {
        while remote.frames.is_empty() && !remote.has_ended {
            remote.wait_for_frames().await?;
        }
        let frames = std::mem::take(&mut remote.frames);
        Ok((!frames.is_empty()).then(|| (frames.into(), remote)))
    })
}

impl Remote {
    async fn wait_for_frames(&mut self) -> Result<()> {
        let app = self.app.clone();
        let changed = app.catalog.signals.wait(Topic::Run(self.run.id));
        match self.read().await {
            Ok(()) if self.has_ended || !self.frames.is_empty() => return Ok(()),
            Err(problem) if !problem.may_pass() => return Err(problem),
            _ => {}
        }
        tokio::select! {
            () = changed => Ok(()),
            () = app.runs.drained() => Err(Problem::shutting_down()),
        }
    }

    async fn read(&mut self) -> Result<()> {
        let catalog = &self.app.catalog;
        // A run's events are saved before it ends, so reads in this order miss none.
        let run = catalog.find_run(&self.run.thread, self.run.id).await?;
        let is_open = run.as_ref().is_some_and(|run| run.status.is_open());
        let mut failure = match ending_of(run) {
            Ending::Failed(failure) => Some(json!(failure)),
            Ending::Success | Ending::Cancelled => None,
        };
        if catalog.is_database() {
            let batches = catalog.events_after(&self.run, self.after).await?;
            if !is_open {
                match catalog.last_events(self.run.id).await? {
                    Some(last) => {
                        failure =
                            failure.or(last.output.and_then(|output| output.get(ERROR).cloned()))
                    }
                    None => self.frames += &gap("expired"),
                }
            }
            for batch in batches {
                let known = if batch.last.attempt == self.after.attempt {
                    self.after.number
                } else {
                    0
                };
                let before = batch.last.number.saturating_sub(batch.frames.len());
                if before > known {
                    self.frames += &gap("expired");
                }
                let new = batch.frames.iter().skip(known.saturating_sub(before));
                self.frames.extend(
                    new.filter(|(audience, _)| self.view.shows(*audience))
                        .map(|(_, frame)| &**frame),
                );
                self.after = batch.last;
            }
        }
        if !is_open {
            if let Some(failure) = failure {
                self.frames += &format!("event: error\ndata: {failure}\n\n");
            }
            if self.app.dialect.announces_end() {
                self.frames += "event: end\ndata: null\n\n";
            }
            self.has_ended = true;
        }
        Ok(())
    }
}
