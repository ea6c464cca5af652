//! How a task pauses.
//!
//! A pause is a future that never finishes, and that counts its polls in the task's context. The
//! code that polls the task sees that count and drops the task, so no error handling in the node
//! can catch the pause.

use std::{future::poll_fn, task::Poll};

use super::TaskContext;
use crate::lock;

#[derive(Default)]
pub(super) struct Pause {
    /// How often a paused part of the node has been polled.
    pub polls: u64,
    /// How many other parts of the node a pause must let finish.
    unfinished: usize,
}

/// While this lives, a pause elsewhere in the task does not drop the task.
pub(crate) struct MustFinish<'a>(&'a TaskContext);

impl Drop for MustFinish<'_> {
    fn drop(&mut self) {
        self.0.progress().pause.unfinished -= 1;
    }
}

impl TaskContext {
    pub(crate) async fn pause<T>(&self) -> T {
        poll_fn(|_| {
            self.progress().pause.polls += 1;
            Poll::Pending
        })
        .await
    }

    pub(crate) fn must_finish(&self) -> MustFinish<'_> {
        self.progress().pause.unfinished += 1;
        MustFinish(self)
    }

    #[inline]
    pub(crate) fn has_paused(&self) -> bool {
        (self.progress.get()).is_some_and(|progress| lock(progress).pause.polls > 0)
    }

    #[inline]
    pub(crate) fn can_stop_for_pause(&self) -> bool {
        self.has_paused() && self.progress().pause.unfinished == 0
    }
}
