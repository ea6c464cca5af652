//! What each activity does: it fetches blobs, calls the runtime's driver, and stores the results.

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, PoisonError},
};

use futures::{StreamExt, TryStreamExt, stream};
use graph_runtime::{
    Value,
    driver::{self, Checkpoint, Driver, Next, Step, TaskOutcome, TaskSetup},
    store::Store,
};
use lru::LruCache;
use tokio::sync::OnceCell;

use crate::{
    Error,
    blobs::{Blob, BlobStore, STORE_CALLS},
    lazy_store::LazyStore,
    limits::{MAX_OPEN_QUESTIONS, MAX_SCHEDULED_TASKS},
    messages::{
        Advance, Answer, AnswerValue, Bundle, Commit, End, Header, Pause, Position, Results, Task,
        TaskReply,
    },
};

/// How many wide steps of one graph a worker keeps decoded.
const CACHED_STEPS: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// A decoded step. The first task that needs it loads it, while the others wait.
type SharedStep = Arc<OnceCell<Step>>;

/// One graph on one worker.
pub(crate) struct HostedGraph {
    driver: Driver,
    /// Decoded steps by run and checkpoint, so that the tasks of a fan-out share one copy of the state.
    steps: Mutex<LruCache<(u64, Blob), SharedStep>>,
}

impl HostedGraph {
    pub fn new(driver: Driver) -> Self {
        let steps = Mutex::new(LruCache::new(CACHED_STEPS));
        Self { driver, steps }
    }
}

/// One activity of one run.
pub(crate) struct Work<'a> {
    pub host: &'a HostedGraph,
    pub blobs: BlobStore,
    pub header: Header,
}

impl Work<'_> {
    pub async fn begin(&self, input: &Blob) -> Result<Advance, Error> {
        let input = self.blobs.get(input).await?;
        self.advance(self.host.driver.start(&input, &self.header.breakpoints)?)
            .await
    }

    pub async fn task(&self, task: Task) -> Result<TaskReply, Error> {
        let (at, alone) = (task.position.step, task.step_width == 1);
        let step = if alone {
            self.load(&task.position).await?
        } else {
            self.load_shared(&task.position).await?
        };
        let store: Arc<dyn Store> = match self.blobs.store().clone() {
            store if task.ran_before => store,
            store => Arc::new(LazyStore::new(store)),
        };
        let journal = self.blobs.journal(at, task.index)?;
        let mut setup = TaskSetup::new(store, journal, self.header.nonce);
        setup.turn = task.turn;
        setup.step_limit = self.header.step_limit;
        setup.breakpoints = self.header.breakpoints.clone();
        setup.follows_another_run = self.header.follows_another_run;
        for answer in task.answers {
            let (id, value) = self.answer(answer).await?;
            setup.answers.insert(id, value);
        }

        match step.run(task.index, setup).await? {
            TaskOutcome::Finished(result) => {
                // If the commit fails, the workflow keeps the result and meets the failure in an
                // activity of its own, so that a resume does not run the node again.
                if alone && let Ok(checkpoint) = step.commit(&[&result], &self.header.breakpoints) {
                    return self.advance(checkpoint).await.map(TaskReply::Committed);
                }
                Ok(TaskReply::Finished(self.blobs.put(at, result, 1).await?))
            }
            TaskOutcome::Paused {
                mut questions,
                refusal,
                ..
            } => {
                let due = questions.iter().filter_map(|question| question.due).min();
                // The task asks its other questions once these are answered.
                questions.truncate(MAX_OPEN_QUESTIONS / task.step_width.min(MAX_SCHEDULED_TASKS));
                let sharers = task.step_width.min(MAX_OPEN_QUESTIONS);
                Ok(TaskReply::Paused(Pause {
                    ids: questions
                        .iter()
                        .map(|question| question.id.clone())
                        .collect(),
                    questions: self
                        .blobs
                        .put(at, driver::encode(&questions)?, sharers)
                        .await?,
                    refusal: refusal.map(|error| Error::from(error).into_failure()),
                    due,
                }))
            }
        }
    }

    pub async fn bundle(&self, bundle: Bundle) -> Result<Blob, Error> {
        let bytes = driver::encode(&bundle.results)?;
        Ok(self.blobs.put_in_store(bundle.step, bytes).await?)
    }

    pub async fn commit(&self, commit: Commit) -> Result<Advance, Error> {
        let mut results = commit.results;
        for bundle in &commit.bundles {
            results.extend(driver::decode::<Results>(&self.blobs.get(bundle).await?)?);
        }
        results.sort_by_key(|&(index, _)| index);
        let results =
            stream::iter(results).map(|(_, blob)| async move { self.blobs.get(&blob).await });
        let results: Vec<_> = results.buffered(STORE_CALLS).try_collect().await?;
        let step = self.load_shared(&commit.position).await?;
        self.advance(step.commit(&results, &self.header.breakpoints)?)
            .await
    }

    async fn advance(&self, checkpoint: Checkpoint) -> Result<Advance, Error> {
        let Checkpoint {
            step, bytes, next, ..
        } = checkpoint;
        // The previous step's data must stay: until the workflow has received this checkpoint, it
        // may ask for that step to run again.
        let needs_sweep = match step.checked_sub(1) {
            Some(previous) => self.blobs.sweep(previous).await?,
            None => false,
        };
        let readers = match &next {
            Next::Step { groups, .. } => groups.iter().map(|group| group.tasks).sum(),
            Next::End(_) => 1,
        };
        let checkpoint = self
            .blobs
            .put(step, bytes, MAX_SCHEDULED_TASKS.min(readers))
            .await?;
        let position = Position { step, checkpoint };
        Ok(match next {
            Next::Step {
                groups,
                at_breakpoint,
                ..
            } => Advance::Step {
                position,
                groups,
                at_breakpoint,
            },
            Next::End(verdict) => Advance::End(End {
                position,
                failure: verdict.err().map(|error| Error::from(error).into_failure()),
                needs_sweep,
            }),
        })
    }

    async fn answer(&self, answer: Answer) -> Result<(String, Value), Error> {
        let value = match answer.given {
            AnswerValue::Value(value) => value,
            AnswerValue::Encoded(blob) => driver::decode(&self.blobs.get(&blob).await?)?,
        };
        Ok((answer.id, value))
    }

    async fn load(&self, position: &Position) -> Result<Step, Error> {
        let bytes = self.blobs.get(&position.checkpoint).await?;
        Ok(self.host.driver.load(&bytes)?)
    }

    async fn load_shared(&self, position: &Position) -> Result<Step, Error> {
        let key = (self.header.nonce, position.checkpoint.clone());
        let cell = {
            let mut steps = self
                .host
                .steps
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            steps.get_or_insert(key, Arc::default).clone()
        };
        cell.get_or_try_init(|| self.load(position)).await.cloned()
    }
}
