//! The tokio tasks that a run spawns.

use std::{
    sync::Mutex,
    task::{Context, Poll, ready},
};

use tokio::task::JoinSet;

use super::inline::map;
use crate::{BoxFuture, ErrorKind, RunError, lock, task::scope::RunScope};

/// The set of a step's workers, which is `None` once they have been aborted. Their futures are
/// boxed and return `()`, since tokio's large task code would otherwise be compiled again for each
/// graph.
pub(super) struct Workers(Mutex<Option<JoinSet<()>>>);

impl Workers {
    pub fn new() -> Self {
        Self(Mutex::new(Some(JoinSet::new())))
    }

    pub fn spawn(&self, work: BoxFuture<()>) {
        let mut workers = lock(&self.0);
        if let Some(workers) = &mut *workers {
            workers.spawn(work);
        }
    }

    /// This is ready once no worker is left, counting those that are spawned meanwhile.
    pub fn poll_done(&self, cx: &mut Context<'_>) -> Poll<Result<(), RunError>> {
        let mut workers = lock(&self.0);
        while let Some(workers) = &mut *workers
            && let Some(joined) = ready!(workers.poll_join_next(cx))
        {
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
        drop(workers);
    }
}

/// Makes the run wait, before it returns, until `work` has been dropped.
pub(crate) fn tracked<F: Future>(
    run: &RunScope,
    work: F,
) -> impl Future<Output = F::Output> + use<F> {
    let alive = run.spawned().subscribe();
    // `Map` drops its future before its closure.
    map(work, move |output| {
        let _alive = &alive;
        output
    })
}
