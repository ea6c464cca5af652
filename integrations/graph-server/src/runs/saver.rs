//! Saves a run's events in the database, where any server can read them.
//!
//! Clients of this process get each event at once, and it is saved a moment later. What a crash loses in
//! that moment is either made again from the checkpoints, or was saved before its step was committed.

use std::{collections::VecDeque, convert::Infallible, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::{sync::Mutex, time::sleep};

use crate::{
    app::App,
    catalog::{EventBatch, ThreadKey, Timestamp, Topic},
    event_log::{Audience, EventId},
    feed::Feed,
    problem::Result,
    registry::RunHandle,
};

/// Events that come within this time share a commit.
const DELAY: Duration = Duration::from_millis(40);

#[derive(Default)]
struct Saved {
    /// How many frames have been saved.
    frames: usize,
    /// The last id and the size of each batch that is kept.
    batches: VecDeque<(EventId, usize)>,
    bytes: usize,
}

/// It does nothing if the catalog is not in a database.
pub(super) struct Saver<'a> {
    app: &'a App,
    handle: &'a RunHandle,
    feed: Option<Arc<Feed>>,
    saved: Mutex<Saved>,
}

impl<'a> Saver<'a> {
    pub fn new(app: &'a App, handle: &'a RunHandle) -> Self {
        let (feed, saved) = (app.runs.existing_feed(&handle.run.thread), Mutex::default());
        Self {
            app,
            handle,
            feed,
            saved,
        }
    }

    pub async fn save(&self) -> Result<()> {
        self.save_if(|_| true, None).await
    }

    /// Saves the last events of a run, with its output if nothing else will keep that.
    pub async fn save_last(&self, output: Option<Value>) -> Result<()> {
        if output.is_some() {
            // The output needs a batch, and a batch needs a frame. No client gets this one.
            self.handle
                .events
                .log
                .ring
                .push(Audience::Nobody, |_| String::new());
        }
        self.save_if(|_| true, output).await
    }

    /// Saves if there is an event that the run's own client wants, and that no checkpoint would show.
    pub async fn save_unrepeatable(&self) {
        let view = &self.handle.events.view;
        // If the database is down, the commit that follows fails too.
        _ = self
            .save_if(
                |audience| view.shows(audience) && !audience.is_repeatable(),
                None,
            )
            .await;
    }

    async fn save_if(
        &self,
        is_urgent: impl Fn(Audience) -> bool,
        output: Option<Value>,
    ) -> Result<()> {
        let (catalog, run, log) = (&self.app.catalog, &self.handle.run, &self.handle.events.log);
        if !catalog.is_database() {
            return Ok(());
        }
        let (mut saved, covers) = (self.saved.lock().await, log.covers());
        let (frames, number) = log.ring.after(saved.frames);
        if !frames.iter().any(|(audience, _)| is_urgent(*audience)) {
            return Ok(());
        }
        let (last, bytes) = (
            log.id(number),
            frames.iter().map(|(_, frame)| frame.len()).sum(),
        );
        let batch = EventBatch {
            thread: run.thread.clone(),
            view: self.handle.events.view.clone(),
            last,
            frames,
            covers,
            output,
            at: Timestamp::now(),
        };
        catalog.add_events(run.id, &batch).await?;
        (saved.frames, saved.bytes) = (number, saved.bytes + bytes);
        saved.batches.push_back((last, bytes));
        if let Some(feed) = &self.feed {
            save_feed(self.app, &run.thread, feed).await?;
        }
        let mut dropped = None;
        while saved.bytes > self.app.limits.event_bytes && saved.batches.len() > 1 {
            dropped = saved.batches.pop_front();
            saved.bytes -= dropped.map_or(0, |(_, bytes)| bytes);
        }
        match dropped {
            Some((last, _)) => catalog.delete_events_through(run.id, last).await,
            None => Ok(()),
        }
    }

    pub async fn keep_saving(&self) -> Infallible {
        if !self.app.catalog.is_database() {
            return std::future::pending().await;
        }
        loop {
            let saved = self.saved.lock().await.frames;
            self.handle.events.log.ring.grown_past(saved).await;
            sleep(DELAY).await;
            if self.save().await.is_err() {
                sleep(10 * DELAY).await;
            }
        }
    }
}

/// Saves the events that this process has added to a feed.
pub(crate) async fn save_feed(app: &App, thread: &ThreadKey, feed: &Feed) -> Result<()> {
    if app.catalog.is_database() {
        let (frames, end) = feed.unsaved();
        app.catalog.add_to_feed(thread, frames).await?;
        feed.mark_saved(end);
    }
    Ok(())
}

/// Adds to a feed the events that other processes have saved.
pub(crate) async fn load_feed(app: &App, thread: &ThreadKey, feed: &Feed) -> Result<()> {
    if app.catalog.is_database() {
        feed.adopt(app.catalog.feed_after(thread, feed.seq()).await?);
    }
    Ok(())
}

/// Keeps a feed up to date with other processes.
pub(crate) async fn mirror_feed(app: &App, thread: &ThreadKey, feed: &Feed) -> Infallible {
    if !app.catalog.is_database() {
        return std::future::pending().await;
    }
    loop {
        let changed = app.catalog.signals.wait(Topic::Feed(&thread.stored()));
        // An outage is waited out.
        _ = load_feed(app, thread, feed).await;
        changed.await;
    }
}
