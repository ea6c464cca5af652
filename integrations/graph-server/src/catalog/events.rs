//! The events of runs and of threads' feeds, which a database keeps for other processes to stream.

use std::time::Duration;

use graph_runtime::store::Key;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    Catalog, RunEntry, ThreadKey, Timestamp, Topic,
    format::{Columns, Entry, Table},
    rows::MEMBERS,
};
use crate::{
    Limits,
    event_log::{Audience, EventFilter, EventId},
    feed::Route,
    problem::Result,
};

/// A client that joins a feed gets this many of its latest batches at most.
const FEED_BATCHES: usize = 1000;

/// Frames that follow each other in one attempt of a run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct EventBatch {
    pub thread: ThreadKey,
    /// The events that the run was started with.
    pub view: EventFilter,
    /// The id of the last frame.
    pub last: EventId,
    pub frames: Vec<(Audience, Box<str>)>,
    /// The last step whose events are all in this batch or before it.
    pub covers: Option<u64>,
    /// The run's output, if it has ended and its thread is deleted with it.
    pub output: Option<serde_json::Value>,
    pub at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
struct FeedBatch {
    frames: Vec<(Route, Box<str>)>,
    at: Timestamp,
}

fn expiring(at: Timestamp) -> Columns {
    Columns {
        due: Some(at.plus(Limits::EVENTS_KEPT).micros()),
        ..Columns::default()
    }
}

impl Entry for EventBatch {
    const TABLE: Table = Table::Events;

    fn columns(&self) -> Columns {
        expiring(self.at)
    }
}

impl Entry for FeedBatch {
    const TABLE: Table = Table::Feeds;

    fn columns(&self) -> Columns {
        expiring(self.at)
    }
}

fn key(id: EventId) -> Key {
    Key::new(id.attempt.into(), id.number as u64)
}

impl Catalog {
    pub async fn add_events(&self, run: Uuid, batch: &EventBatch) -> Result<()> {
        self.put(&run.to_string(), key(batch.last), batch).await?;
        self.signals.send(Topic::Run(run));
        Ok(())
    }

    /// The batches with a frame after this one, oldest first.
    pub async fn events_after(&self, run: &RunEntry, id: EventId) -> Result<Vec<EventBatch>> {
        let next = key(EventId {
            number: id.number.saturating_add(1),
            ..id
        });
        let mut batches = self
            .read(&run.id.to_string(), next..=Key::MAX, usize::MAX)
            .await?;
        batches.reverse();
        Ok(batches)
    }

    pub async fn last_events(&self, run: Uuid) -> Result<Option<EventBatch>> {
        Ok(self.read(&run.to_string(), MEMBERS, 1).await?.pop())
    }

    /// The events that a run was started with, if they are kept here.
    pub async fn view_of(&self, run: &RunEntry) -> Result<Option<EventFilter>> {
        if !self.is_database() {
            return Ok(None);
        }
        Ok(match self.job(&run.thread, run.id).await? {
            Some(job) => Some(job.view),
            None => self.last_events(run.id).await?.map(|batch| batch.view),
        })
    }

    pub async fn delete_events_through(&self, run: Uuid, last: EventId) -> Result<()> {
        self.rows()
            .await?
            .delete(
                Table::Events,
                &run.to_string(),
                *MEMBERS.start()..=key(last),
            )
            .await
    }

    pub async fn add_to_feed(
        &self,
        thread: &ThreadKey,
        frames: Vec<(Route, Box<str>)>,
    ) -> Result<()> {
        let Some(key) = frames.last().map(|(route, _)| Key::new(0, route.seq)) else {
            return Ok(());
        };
        self.put(
            &thread.stored(),
            key,
            &FeedBatch {
                frames,
                at: Timestamp::now(),
            },
        )
        .await?;
        self.signals.send(Topic::Feed(&thread.stored()));
        Ok(())
    }

    /// The frames of the batches that go past `seq`, oldest first.
    pub async fn feed_after(&self, thread: &ThreadKey, seq: u64) -> Result<Vec<(Route, Box<str>)>> {
        let batches: Vec<FeedBatch> = self
            .read(
                &thread.stored(),
                Key::new(0, seq + 1)..=Key::MAX,
                FEED_BATCHES,
            )
            .await?;
        Ok(batches
            .into_iter()
            .rev()
            .flat_map(|batch| batch.frames)
            .collect())
    }

    /// Deletes the events of runs that ended a while ago.
    pub async fn expire_events(&self) -> Result<()> {
        let (rows, now) = (self.rows().await?, Timestamp::now());
        let is_old = |at: Timestamp| at.plus(Limits::EVENTS_KEPT) <= now;
        for run in rows
            .due(Table::Events, now.micros())
            .await?
            .iter()
            .filter_map(|run| run.parse().ok())
        {
            if let Some(batch) = self
                .last_events(run)
                .await?
                .filter(|batch| is_old(batch.at))
                && self.job(&batch.thread, run).await?.is_none()
            {
                self.delete_events_through(run, batch.last).await?;
            }
        }
        // A feed's `seq` is a time.
        let old =
            Duration::from_micros(now.micros().unsigned_abs()).saturating_sub(Limits::EVENTS_KEPT);
        for thread in rows.due(Table::Feeds, now.micros()).await? {
            if rows
                .read(Table::Jobs, &thread, MEMBERS, 1)
                .await?
                .is_empty()
            {
                rows.delete(
                    Table::Feeds,
                    &thread,
                    *MEMBERS.start()..=Key::new(0, old.as_micros() as u64),
                )
                .await?;
            }
        }
        Ok(())
    }
}
