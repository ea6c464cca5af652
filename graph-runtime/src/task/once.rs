//! Effects that are recorded, so that they happen once.

use std::{future::poll_fn, mem, pin::pin};

use serde::{Serialize, de::DeserializeOwned};

use super::{TaskContext, keys::UniqueKey, recorder::SavedEffect};
use crate::{BoxError, RunError, Value, state::codec::Codec};

impl TaskContext {
    /// Runs `effect` unless this task already has, and gives its result. On a thread the result is
    /// stored before this returns, so a retry or a resume does not repeat the effect. An `Err` is
    /// not recorded.
    ///
    /// The key must differ from that of every other `once` in the task, nested ones included.
    ///
    /// For an effect with another type of error, use [`try_once`](Self::try_once).
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<T, BoxError>>, // For any other error, use `try_once`.
    ) -> Result<T, BoxError> {
        self.try_once(key, effect).await?
    }

    /// Like [`once`](Self::once), for an effect with any type of error. The outer error is a failure
    /// to record the effect, and the inner one is the effect's own, as it gave it.
    ///
    /// ```
    /// use graph_runtime::prelude::*;
    ///
    /// async fn read_limit() -> Result<u32, std::num::ParseIntError> {
    ///     "250".parse()
    /// }
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
    /// # let ctx = Context::new(());
    /// let limit = ctx.try_once("limit", read_limit()).await??;
    /// assert_eq!(limit, 250);
    /// # Ok(()) }
    /// ```
    pub async fn try_once<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<T, E>>,
    ) -> Result<Result<T, E>, RunError> {
        self.claim(UniqueKey::Once(key.to_owned()))?;
        if let Some(SavedEffect { result, keys }) = self.recorded_effect(key) {
            keys.into_iter().try_for_each(|inner| self.claim(inner))?;
            return self.parse_stored(key, &result).map(Ok);
        }

        #[cfg(feature = "testing")]
        let effect = super::overrides::within_once(key, effect);
        let mut unfinished = Some(self.must_finish());
        let (mut effect, mut once) = (pin!(effect), Some(key.to_owned()));
        let run = poll_fn(|cx| {
            let _within = Within::enter(self, &mut once);
            let pauses = self.progress().pause.polls;
            let poll = effect.as_mut().poll(cx);
            if self.progress().pause.polls != pauses {
                // The effect is itself waiting for a person, so it will not finish.
                unfinished = None;
            }
            poll
        });
        let result = match run.await {
            Ok(result) => result,
            Err(error) => return Ok(Err(error)),
        };
        let stored = Codec::STANDARD.store(&result);
        let effect = SavedEffect {
            result: stored.map_err(|error| self.raise(RunError::unstorable(error)))?,
            keys: self.progress().keys.finish_once(key),
        };
        let recorded = self.record_effect(key, effect).await;
        recorded.map_err(|error| self.raise(error))?;
        Ok(Ok(result))
    }

    /// The key and result of each [`once`](Self::once) that had finished, at any depth of subgraph,
    /// in a step that [`restart`](crate::Thread::restart) abandoned. The oldest comes first.
    ///
    /// Those effects did happen, although the state knows nothing of them. Every task sees them until
    /// a turn of the thread reaches its end. In any other run there are none.
    pub fn abandoned_effects(&self) -> &[(String, Value)] {
        self.recorder()
            .map_or(&[], |recorder| recorder.abandoned_effects())
    }

    pub(crate) fn claim(&self, key: UniqueKey) -> Result<(), RunError> {
        let claimed = self.progress().keys.claim(key);
        claimed.map_err(|error| self.raise(error))
    }

    fn recorded_effect(&self, key: &str) -> Option<SavedEffect> {
        match self.recorder() {
            Some(recorder) => recorder.recall_effect(&self.address().key(key)),
            None => self.progress().effects.get(key).cloned(),
        }
    }

    async fn record_effect(&self, key: &str, effect: SavedEffect) -> Result<(), RunError> {
        let Some(recorder) = self.recorder() else {
            self.progress().effects.insert(key.to_owned(), effect);
            return Ok(());
        };
        recorder.record_effect(self.address().key(key), effect)?;
        recorder.flush().await
    }
}

/// Marks the task as being within a `once` for one poll of its effect. Several effects of a task may
/// be under way together, and this is how a question learns which of them asks it.
struct Within<'a> {
    task: &'a TaskContext,
    outer: &'a mut Option<String>,
}

impl<'a> Within<'a> {
    fn enter(task: &'a TaskContext, once: &'a mut Option<String>) -> Self {
        mem::swap(&mut task.progress().keys.current_once, once);
        Self { task, outer: once }
    }
}

impl Drop for Within<'_> {
    fn drop(&mut self) {
        mem::swap(&mut self.task.progress().keys.current_once, self.outer);
    }
}
