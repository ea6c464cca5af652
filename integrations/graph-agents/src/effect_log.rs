//! A list that a piece of work adds to, and that outlasts the pauses, retries and crashes of its task.

use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Poll, Waker};

use futures_util::future::join;
use graph_runtime::{Result, RunError, TaskContext};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::lock;

/// Entries are stored as numbered [`once`](TaskContext::once) effects, so a task that runs again finds
/// those of its earlier runs under the first numbers.
pub(crate) struct EffectLog<T>(Mutex<Queue<T>>);

struct Queue<T> {
    unsaved: Vec<T>,
    has_ended: bool,
    saver: Option<Waker>,
}

impl<T: Serialize + DeserializeOwned> EffectLog<T> {
    pub fn new() -> Self {
        Self(Mutex::new(Queue {
            unsaved: Vec::new(),
            has_ended: false,
            saver: None,
        }))
    }

    pub fn add(&self, entry: T) {
        let mut queue = lock(&self.0);
        queue.unsaved.push(entry);
        if let Some(saver) = queue.saver.take() {
            saver.wake();
        }
    }

    /// Runs `work`, and gives its result and the entries of this run and all earlier ones.
    ///
    /// Entries are stored under `key`, which must differ from that of the task's other logs. Without a
    /// key nothing is stored, and neither is an entry after which the work succeeds without waiting.
    pub async fn keep_during<R>(
        &self,
        task: &TaskContext,
        key: Option<String>,
        work: impl Future<Output = Result<R>>,
    ) -> Result<(R, Vec<T>)> {
        let Some(key) = key else {
            return Ok((work.await?, self.take_unsaved()));
        };
        self.save_during(Stored::new(task, key), work).await
    }

    /// Like [`keep_during`](Self::keep_during), but shows `recall` the entries of earlier runs before the
    /// work starts. That costs a write.
    pub async fn recall_and_keep_during<R>(
        &self,
        task: &TaskContext,
        key: String,
        recall: impl FnOnce(&[T]),
        work: impl Future<Output = Result<R>>,
    ) -> Result<(R, Vec<T>)> {
        let mut stored = Stored::new(task, key);
        stored.read_all().await?;
        recall(&stored.entries);
        self.save_during(stored, work).await
    }

    async fn save_during<R>(
        &self,
        mut stored: Stored<'_, T>,
        work: impl Future<Output = Result<R>>,
    ) -> Result<(R, Vec<T>)> {
        let working = async {
            let result = work.await;
            lock(&self.0).has_ended = true;
            result
        };
        // The saving is done beside the work, since a `once` within the work would hide it when skipped.
        let saving = async {
            while self.has_more().await {
                stored.add(self.take_unsaved()).await?;
            }
            Result::<()>::Ok(())
        };
        let (result, saved) = join(working, saving).await;
        saved?;
        if result.is_err() {
            stored.add(self.take_unsaved()).await?;
        }
        let result = result?;
        while stored.read_or_store(&mut Vec::new()).await? {}
        stored.entries.append(&mut self.take_unsaved());
        Ok((result, stored.entries))
    }

    fn take_unsaved(&self) -> Vec<T> {
        std::mem::take(&mut lock(&self.0).unsaved)
    }

    /// Waits for an entry to save. Gives false once the work has ended.
    async fn has_more(&self) -> bool {
        poll_fn(|cx| {
            let mut queue = lock(&self.0);
            if queue.has_ended || !queue.unsaved.is_empty() {
                return Poll::Ready(!queue.has_ended);
            }
            queue.saver = Some(cx.waker().clone());
            Poll::Pending
        })
        .await
    }
}

/// The entries of the first `count` effects.
struct Stored<'a, T> {
    task: &'a TaskContext,
    key: String,
    count: usize,
    entries: Vec<T>,
}

impl<'a, T: Serialize + DeserializeOwned> Stored<'a, T> {
    fn new(task: &'a TaskContext, key: String) -> Self {
        Self {
            task,
            key,
            count: 0,
            entries: Vec::new(),
        }
    }

    /// Reads up to the first number that is free. A task can try a number only once, so that one is
    /// filled with an empty list, which leaves no gap before the next.
    async fn read_all(&mut self) -> Result<()> {
        let mut is_free = false;
        while !is_free {
            let key = self.next_key();
            let fill = async {
                is_free = true;
                Ok(Vec::<T>::new())
            };
            self.entries.extend(self.task.once(&key, fill).await?);
        }
        Ok(())
    }

    fn next_key(&mut self) -> String {
        self.count += 1;
        format!("{} {}", self.key, self.count)
    }

    /// Stores `new` under the first number that is free.
    async fn add(&mut self, mut new: Vec<T>) -> Result<()> {
        while !new.is_empty() {
            self.read_or_store(&mut new).await?;
        }
        Ok(())
    }

    /// Reads the effect under the next number, or else stores `new` there. Gives false if there is neither.
    async fn read_or_store(&mut self, new: &mut Vec<T>) -> Result<bool> {
        let key = self.next_key();
        let effect = async {
            let new = Some(std::mem::take(new)).filter(|new| !new.is_empty());
            new.ok_or_else(|| "the log ends here".into())
        };
        match self.task.once(&key, effect).await {
            Ok(entries) => self.entries.extend(entries),
            Err(error) if error.is::<RunError>() => return Err(error),
            Err(_) => return Ok(false),
        }
        Ok(true)
    }
}
