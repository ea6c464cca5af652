//! Decides when a checkpoint holds the whole state, and not only what changed.

use crate::{
    RunError, ValueError, record::checkpoint::Checkpoint, state::change::Effect, step::saved::Fit,
};

/// A snapshot is written once the history to replay is this many bytes more than twice the state.
const SNAPSHOT_SLACK: usize = 16 << 10;

/// A snapshot would store the state's files again, so one that has files waits for this much more.
const FILE_SLACK: usize = 1 << 20;

/// A state may not grow past roughly this size, so that a snapshot of it always fits in one write.
const MAX_STATE: usize = 512 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct Snapshots {
    /// Whether the stored fields match the live state, so that a step can store only what it
    /// changed.
    has_base: bool,
    /// Roughly the bytes that have been written since the last snapshot began.
    cost: usize,
    /// Roughly the state's size when it was last measured.
    size: usize,
    /// The `cost` at which to measure the state again. This threshold grows geometrically, so
    /// measuring takes constant time for each byte written.
    next_measure: usize,
}

impl Snapshots {
    /// Continues from a state that was restored by reading `cost` bytes.
    pub fn after(fit: Fit, cost: usize) -> Self {
        Self {
            has_base: fit.is_exact,
            cost,
            size: fit.size,
            next_measure: worth_a_snapshot(fit.size).min(cost + MAX_STATE.saturating_sub(fit.size)),
        }
    }

    /// Replaces the checkpoint's effects with the `whole` state, if a snapshot is due.
    pub fn take_if_due(
        &mut self,
        checkpoint: &mut Checkpoint,
        version: u32,
        whole: impl FnOnce() -> Result<Vec<Effect>, RunError>,
    ) -> Result<(), RunError> {
        self.cost += checkpoint.size();
        if self.has_base && self.cost <= self.next_measure {
            return Ok(());
        }
        let whole = whole()?;
        let size = whole.iter().map(|field| field.value.size()).sum();
        if size > MAX_STATE.max(self.size) {
            let (size, most) = (size >> 20, MAX_STATE >> 20);
            let cause = format!("the state would be about {size} MiB, and the limit is {most} MiB");
            return Err(RunError::unstorable(ValueError::new(cause)));
        }
        let has_files = whole.iter().any(|field| field.value.has_blob());
        let due = worth_a_snapshot(size) + if has_files { FILE_SLACK } else { 0 };
        if !self.has_base || self.cost > due {
            checkpoint.make_snapshot(version, whole);
            (self.has_base, self.cost) = (true, checkpoint.size());
        }
        let may_be_full = self.cost + MAX_STATE.saturating_sub(size);
        self.next_measure = (due.max(self.cost + self.cost / 4)).min(may_be_full);
        self.size = size;
        Ok(())
    }

    /// Makes the next checkpoint a snapshot.
    pub fn force(&mut self) {
        self.has_base = false;
    }
}

fn worth_a_snapshot(size: usize) -> usize {
    2 * size + SNAPSHOT_SLACK
}
