//! What the step loop asks of a thread.

use super::frontier::{Frontier, Ran};
use crate::{RunError, State, TaskId, Update, thread::journal::Journal};

/// A trait, so that a program compiles the storing of a state only if it opens a thread on one.
pub(crate) trait Recorder<S: State>: Send + Sync {
    /// Whether to pause at a breakpoint now. If so, the pause is queued.
    fn breaks(&self, frontier: &Frontier) -> Result<bool, RunError>;

    /// Commits `staged`, and notes what `checkpoint` will need from before the edges are followed.
    fn apply(
        &mut self,
        state: &mut S,
        staged: Update<S>,
        ran: &[Ran],
        frontier: &Frontier,
    ) -> Result<(), RunError>;

    /// Queues a checkpoint, and gives the journal to flush.
    fn checkpoint(
        &mut self,
        step: u64,
        state: &S,
        frontier: &Frontier,
        handed: Option<Handed<'_, S>>,
    ) -> Result<&Journal, RunError>;
}

/// What a subgraph has written for its parent.
pub(crate) struct Handed<'a, S: State> {
    pub all: &'a Update<S>,
    pub this_step: &'a [(TaskId, Update<S>)],
}
