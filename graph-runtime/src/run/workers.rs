//! The tokio tasks of one parallel step.

use std::{
    pin::Pin,
    sync::Mutex,
    task::{Context, Poll, ready},
};

use tokio::task::JoinHandle;

use super::engine::BoxFuture;
use crate::{ErrorKind, RunError, lock};

/// They are boxed and give nothing back, since tokio's task code is large, and would otherwise be
/// compiled anew for each graph. `None` once they have been aborted.
pub(super) struct Workers(Mutex<Option<Vec<JoinHandle<()>>>>);

impl Workers {
    pub fn new() -> Self {
        Self(Mutex::new(Some(Vec::new())))
    }

    pub fn spawn(&self, work: BoxFuture<()>) {
        let mut workers = lock(&self.0);
        if let Some(workers) = &mut *workers {
            workers.push(tokio::spawn(work));
        }
    }

    /// Ready once none is left, counting those that are spawned meanwhile.
    pub fn poll_done(&self, cx: &mut Context<'_>) -> Poll<Result<(), RunError>> {
        let mut workers = lock(&self.0);
        while let Some(workers) = &mut *workers
            && let Some(last) = workers.last_mut()
        {
            let joined = ready!(Pin::new(last).poll(cx));
            workers.pop();
            joined.map_err(|error| match error.try_into_panic() {
                Ok(panic) => RunError::from_panic("a task", &*panic),
                Err(_) => RunError::new(ErrorKind::Cancelled, "tokio is shutting down"),
            })?;
        }
        Poll::Ready(Ok(()))
    }
}

/// Aborts the workers, and lets no more start.
pub(super) struct AbortOnDrop<'a>(pub &'a Workers);

impl Drop for AbortOnDrop<'_> {
    fn drop(&mut self) {
        let workers = lock(&self.0.0).take();
        workers
            .unwrap_or_default()
            .iter()
            .for_each(JoinHandle::abort);
    }
}
