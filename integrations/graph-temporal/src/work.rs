//! What each activity does: it fetches blobs, calls the runtime's driver, and shelves the results.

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
    messages::{
        Advance, Answer, Bundle, Commit, End, Given, Header, Pause, Position, Results, Task,
        TaskReply,
    },
    shelf::{Blob, STORE_CALLS, Shelf},
    unopened::Unopened,
    workflow::{MAX_OPEN_QUESTIONS, WINDOW},
};

/// How many wide steps of one graph a worker keeps decoded.
const CACHED_STEPS: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// Loaded by the first task that needs it, while the others wait.
type SharedStep = Arc<OnceCell<Step>>;

/// One graph on one worker.
pub(crate) struct Host {
    driver: Driver,
    /// By run and checkpoint, so that the tasks of a fan-out share one copy of the state.
    steps: Mutex<LruCache<(u64, Blob), SharedStep>>,
}

impl Host {
    pub fn new(driver: Driver) -> Self {
        let steps = Mutex::new(LruCache::new(CACHED_STEPS));
        Self { driver, steps }
    }
}

/// One activity of one run.
pub(crate) struct Work<'a> {
    pub host: &'a Host,
    pub shelf: Shelf,
    pub header: Header,
}

impl Work<'_> {
    pub async fn begin(&self, input: &Blob) -> Result<Advance, Error> {
        let input = self.shelf.get(input).await?;
        self.advance(self.host.driver.start(&input, &self.header.breakpoints)?)
            .await
    }

    pub async fn task(&self, task: Task) -> Result<TaskReply, Error> {
        let (at, alone) = (task.position.step, task.among == 1);
        let step = if alone {
            self.load(&task.position).await?
        } else {
            self.load_shared(&task.position).await?
        };
        let store: Arc<dyn Store> = match self.shelf.store().clone() {
            store if task.ran_before => store,
            store => Arc::new(Unopened::new(store)),
        };
        let journal = self.shelf.journal(at, task.index)?;
        let mut setup = TaskSetup::new(store, journal, self.header.nonce);
        setup.turn = task.turn;
        setup.step_limit = self.header.step_limit;
        setup.breakpoints = self.header.breakpoints.clone();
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
                Ok(TaskReply::Finished(self.shelf.put(at, result, 1).await?))
            }
            TaskOutcome::Paused {
                mut questions,
                refusal,
                ..
            } => {
                // The others come up once these are answered.
                questions.truncate(MAX_OPEN_QUESTIONS / task.among.min(WINDOW));
                let among = task.among.min(MAX_OPEN_QUESTIONS);
                Ok(TaskReply::Paused(Pause {
                    ids: questions
                        .iter()
                        .map(|question| question.id.clone())
                        .collect(),
                    questions: self
                        .shelf
                        .put(at, driver::encode(&questions)?, among)
                        .await?,
                    refusal: refusal.map(|error| Error::from(error).into_failure()),
                }))
            }
        }
    }

    pub async fn bundle(&self, bundle: Bundle) -> Result<Blob, Error> {
        let bytes = driver::encode(&bundle.results)?;
        Ok(self.shelf.put_away(bundle.step, bytes).await?)
    }

    pub async fn commit(&self, commit: Commit) -> Result<Advance, Error> {
        let mut blobs = commit.results;
        for bundle in &commit.bundles {
            blobs.extend(driver::decode::<Results>(&self.shelf.get(bundle).await?)?);
        }
        blobs.sort_by_key(|&(index, _)| index);
        let results =
            stream::iter(blobs).map(|(_, blob)| async move { self.shelf.get(&blob).await });
        let results: Vec<_> = results.buffered(STORE_CALLS).try_collect().await?;
        let step = self.load_shared(&commit.position).await?;
        self.advance(step.commit(&results, &self.header.breakpoints)?)
            .await
    }

    async fn advance(&self, checkpoint: Checkpoint) -> Result<Advance, Error> {
        let Checkpoint {
            step, bytes, next, ..
        } = checkpoint;
        // Until the workflow has this checkpoint, it may ask for the step that made it again.
        let litter = match step.checked_sub(1) {
            Some(previous) => self.shelf.sweep(previous).await?,
            None => false,
        };
        let readers = match &next {
            Next::Step { groups, .. } => groups.iter().map(|group| group.tasks).sum(),
            Next::End(_) => 1,
        };
        let checkpoint = self.shelf.put(step, bytes, WINDOW.min(readers)).await?;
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
                litter,
            }),
        })
    }

    async fn answer(&self, answer: Answer) -> Result<(String, Value), Error> {
        let value = match answer.given {
            Given::Value(value) => value,
            Given::Encoded(blob) => driver::decode(&self.shelf.get(&blob).await?)?,
        };
        Ok((answer.id, value))
    }

    async fn load(&self, position: &Position) -> Result<Step, Error> {
        let bytes = self.shelf.get(&position.checkpoint).await?;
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
