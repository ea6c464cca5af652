//! A thread's queue of jobs, and its ended runs.

use graph_runtime::store::StoreError;
use uuid::Uuid;

use super::{
    Cancel, Catalog, Job, RunEntry, ThreadKey, Timestamp, Topic, format::Table, rows::MEMBERS,
    run_key,
};
use crate::problem::{Problem, Result};

/// The jobs of one thread, as the catalog names them.
pub(crate) struct QueueName(pub(super) String);

impl std::fmt::Display for QueueName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// Fails if another process has taken the job since `attempts` was read, or has ended it.
fn still_ours(stored: Option<Job>, attempts: u32) -> Result<Job> {
    (stored.filter(|stored| stored.attempts == attempts))
        .ok_or_else(|| StoreError::LeaseLost.into())
}

impl Catalog {
    pub async fn has_job(&self, thread: &ThreadKey) -> Result<bool> {
        self.has_jobs(thread, 1).await
    }

    pub async fn has_jobs(&self, thread: &ThreadKey, at_least: usize) -> Result<bool> {
        let rows = self.rows().await?;
        let jobs = rows
            .read(Table::Jobs, &thread.stored(), MEMBERS, at_least)
            .await?;
        Ok(jobs.len() == at_least)
    }

    pub async fn job(&self, thread: &ThreadKey, id: Uuid) -> Result<Option<Job>> {
        self.get(&thread.stored(), run_key(id)).await
    }

    /// The queues that may have a job whose time has come.
    pub async fn queues(&self) -> Result<Vec<QueueName>> {
        let groups = self
            .rows()
            .await?
            .due(Table::Jobs, Timestamp::now().micros())
            .await?;
        Ok(groups.into_iter().map(QueueName).collect())
    }

    /// The jobs in the order in which they run. One whose turn has come stays first, whatever the clocks
    /// of other servers say.
    pub async fn jobs(&self, QueueName(group): &QueueName) -> Result<Vec<Job>> {
        let mut jobs: Vec<Job> = self.read(group, MEMBERS, usize::MAX).await?;
        jobs.sort_by_key(|job| {
            (
                job.origin.is_none(),
                job.due.unwrap_or(job.run.created_at),
                job.run.id,
            )
        });
        Ok(jobs)
    }

    pub async fn queue(&self, thread: &ThreadKey) -> Result<Vec<Job>> {
        self.jobs(&QueueName(thread.stored())).await
    }

    pub async fn add_job(&self, job: &Job) -> Result<()> {
        self.put(&job.run.thread.stored(), run_key(job.run.id), job)
            .await
    }

    /// Stores a job that had `attempts` when it was read, and gives it any cancel that came meanwhile.
    pub async fn save_job(&self, job: &mut Job, attempts: u32) -> Result<()> {
        let (group, key) = (job.run.thread.stored(), run_key(job.run.id));
        let save = |stored| {
            job.cancel = job.cancel.max(still_ours(stored, attempts)?.cancel);
            Ok(Some(job.clone()))
        };
        self.change(&group, key, save).await.map(drop)
    }

    /// Marks a job as cancelled and returns it, unless the run has ended.
    pub async fn cancel_job(
        &self,
        thread: &ThreadKey,
        id: Uuid,
        how: Cancel,
    ) -> Result<Option<Job>> {
        let mark = |job: Job| Job {
            cancel: job.cancel.max(Some(how)),
            ..job
        };
        let job = self
            .change(&thread.stored(), run_key(id), |job| Ok(job.map(mark)))
            .await?;
        self.signals.send(Topic::Cancel(id));
        self.signals.send(Topic::Queue(&thread.stored()));
        Ok(job)
    }

    /// Removes a job, unless it has a cancel that `job` does not show. Then it returns that.
    pub async fn remove_job(&self, job: &Job) -> Result<Option<Cancel>> {
        let remove = |stored: Option<Job>| Ok(stored.filter(|stored| stored.cancel > job.cancel));
        let kept = self
            .change(&job.run.thread.stored(), run_key(job.run.id), remove)
            .await?;
        self.signals.send(Topic::Run(job.run.id));
        // Any other job has the thread's lock, whose release is the signal.
        if job.origin.is_none() {
            self.signals.send(Topic::Queue(&job.run.thread.stored()));
        }
        Ok(kept.and_then(|job| job.cancel))
    }

    pub async fn put_ended_run(&self, run: &RunEntry) -> Result<()> {
        self.put(&run.thread.stored(), run_key(run.id), run).await
    }

    pub async fn delete_run(&self, run: &RunEntry) -> Result<()> {
        self.remove::<RunEntry>(&run.thread.stored(), run_key(run.id))
            .await
    }

    pub async fn ended_run(&self, thread: &ThreadKey, id: Uuid) -> Result<Option<RunEntry>> {
        self.get(&thread.stored(), run_key(id)).await
    }

    pub async fn find_run(&self, thread: &ThreadKey, id: Uuid) -> Result<Option<RunEntry>> {
        // An ended run is recorded before its job is removed, so reads in this order cannot miss it.
        let run = match self.job(thread, id).await? {
            Some(job) => Some(job.run),
            None => self.ended_run(thread, id).await?,
        };
        Ok(run.filter(|run| run.id == id))
    }

    pub async fn run(&self, thread: &ThreadKey, id: Uuid) -> Result<RunEntry> {
        self.find_run(thread, id).await?.ok_or_else(|| {
            Problem::not_found(format_args!(
                "run {id} in the thread {:?}",
                thread.name.as_str()
            ))
        })
    }

    /// The thread's open runs and up to `limit` others, newest first.
    pub async fn runs(&self, thread: &ThreadKey, limit: usize) -> Result<Vec<RunEntry>> {
        let mut runs = Vec::from_iter(self.queue(thread).await?.into_iter().map(|job| job.run));
        runs.extend(
            self.read::<RunEntry>(&thread.stored(), MEMBERS, limit)
                .await?,
        );
        runs.sort_by_key(|run| std::cmp::Reverse(run.id));
        runs.dedup_by_key(|run| run.id);
        Ok(runs)
    }
}
