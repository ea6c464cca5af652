//! What is to start at a later time: crons, and the runs that wake sleeping threads.

use futures_util::stream::BoxStream;
use uuid::Uuid;

use super::{Alarm, Catalog, CronEntry, Query, ThreadKey, Timestamp, format::Entry, rows::ONLY};
use crate::{identity::Owner, problem::Result};

impl Catalog {
    /// The entries whose time has come. One that cannot be read does not hold up the others.
    async fn due<T: Entry>(&self) -> Result<Vec<T>> {
        let (now, mut due) = (Timestamp::now().micros(), Vec::new());
        for group in self.rows().await?.due(T::TABLE, now).await? {
            match self.get::<T>(&group, ONLY).await {
                Ok(entry) => due.extend(
                    entry.filter(|entry| entry.columns().due.is_some_and(|due| due <= now)),
                ),
                Err(problem) if problem.may_pass() => return Err(problem),
                Err(problem) => tracing::warn!(group, "{}", problem.detail),
            }
        }
        Ok(due)
    }

    pub async fn due_crons(&self) -> Result<Vec<CronEntry>> {
        self.due().await
    }

    pub async fn due_alarms(&self) -> Result<Vec<Alarm>> {
        self.due().await
    }

    pub async fn cron(&self, owner: &Owner, id: Uuid) -> Result<Option<CronEntry>> {
        self.get(&owner.scope(id), ONLY).await
    }

    pub fn crons(&self, query: Query) -> BoxStream<'_, Result<CronEntry>> {
        self.find(query)
    }

    /// Replaces a cron with what `change` makes of it. `None` is no cron.
    pub async fn change_cron(
        &self,
        owner: &Owner,
        id: Uuid,
        change: impl FnMut(Option<CronEntry>) -> Result<Option<CronEntry>> + Send,
    ) -> Result<Option<CronEntry>> {
        self.change(&owner.scope(id), ONLY, change).await
    }

    pub async fn set_alarm(&self, alarm: &Alarm) -> Result<()> {
        self.put(&alarm.job.run.thread.stored(), ONLY, alarm).await
    }

    /// Moves an alarm to another time or removes it, unless a later run has set a new one.
    pub async fn reset_alarm(
        &self,
        Alarm { job, .. }: &Alarm,
        due: Option<Timestamp>,
    ) -> Result<()> {
        let reset = |stored: Option<Alarm>| match stored {
            Some(stored) if stored.job.run.id == job.run.id => {
                Ok(due.map(|due| Alarm { due, ..stored }))
            }
            other => Ok(other),
        };
        self.change(&job.run.thread.stored(), ONLY, reset)
            .await
            .map(drop)
    }

    pub(super) async fn remove_alarm(&self, thread: &ThreadKey) -> Result<()> {
        if self.get::<Alarm>(&thread.stored(), ONLY).await?.is_some() {
            self.remove::<Alarm>(&thread.stored(), ONLY).await?;
        }
        Ok(())
    }
}
