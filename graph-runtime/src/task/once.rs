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
    pub async fn once<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        effect: impl Future<Output = Result<T, BoxError>>,
    ) -> Result<T, BoxError> {
        self.claim(UniqueKey::Once(key.to_owned()))?;
        if let Some(SavedEffect { result, keys }) = self.recorded_effect(key) {
            keys.into_iter().try_for_each(|inner| self.claim(inner))?;
            return Ok(self.parse_stored(key, &result)?);
        }

        let mut unfinished = Some(self.must_finish());
        let (mut effect, mut once) = (pin!(effect), Some(key.to_owned()));
        let result = poll_fn(|cx| {
            let _within = Within::enter(self, &mut once);
            let pauses = self.progress().pause.polls;
            let poll = effect.as_mut().poll(cx);
            if self.progress().pause.polls != pauses {
                // The effect is itself waiting for a person, so it will not finish.
                unfinished = None;
            }
            poll
        })
        .await?;
        let stored = Codec::STANDARD.store(&result);
        let effect = SavedEffect {
            result: stored.map_err(|error| self.raise(RunError::unstorable(error)))?,
            keys: self.progress().keys.finish_once(key),
        };
        let recorded = self.record_effect(key, effect).await;
        recorded.map_err(|error| self.raise(error))?;
        Ok(result)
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
