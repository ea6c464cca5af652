//! Turns the steps of one graph or subgraph into checkpoints.

use std::sync::{Arc, Mutex};

use super::{
    Journal,
    breakpoints::Breakpoints,
    input,
    notes::Keeps,
    pending::{Fate, Region, Slot},
};
use crate::{
    Edge, RunError, Topology, ValueError, lock,
    record::{
        checkpoint::{Checkpoint, Origin},
        log::{Log, SubgraphStep},
        pending::{Breakpoint, PendingWrite, Standing, Subgraph, Work},
    },
    state::change::Effect,
    step::{
        frontier::Frontier,
        saved::{Fit, START},
    },
    task::recorder::{CommittedStep, Since, StepRecorder, SubgraphStart},
    topology::{address::Address, layout::Layout},
};

/// A snapshot is written once the history to replay is this many bytes more than twice the state.
const SNAPSHOT_SLACK: usize = 16 << 10;

/// A snapshot would store the state's files again, so one that has files waits for this much more.
const FILE_SLACK: usize = 1 << 20;

/// A state may not grow past roughly this size, so that a snapshot of it always fits in one write.
const MAX_STATE: usize = 512 << 20;

/// Decides when a checkpoint holds the whole state, and not only what changed.
#[derive(Default)]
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

pub(crate) struct Checkpointer {
    journal: Arc<Mutex<Journal>>,
    breakpoints: Arc<Breakpoints>,
    layout: &'static Layout,
    /// The subgraph that is being recorded, or `None` for the outermost graph.
    subgraph: Option<SubgraphStart>,
    pub snapshots: Snapshots,
    /// Whether the last step ran a node that has a breakpoint after it.
    breaks_after: bool,
    /// Whether the next step's breakpoints have been dealt with.
    has_passed: bool,
    /// Whether the graph is to stay at the breakpoint where an earlier run stopped.
    is_held: bool,
}

impl Checkpointer {
    pub(super) fn new(
        journal: Arc<Mutex<Journal>>,
        breakpoints: Arc<Breakpoints>,
        layout: &'static Layout,
        subgraph: Option<SubgraphStart>,
    ) -> Self {
        Self {
            journal,
            breakpoints,
            layout,
            subgraph,
            snapshots: Snapshots::default(),
            breaks_after: false,
            has_passed: false,
            is_held: false,
        }
    }

    /// Resumes from `checkpoint`. The next step's breakpoints are skipped if the graph has already
    /// stopped at them, or has already begun that step.
    pub fn resume(&mut self, checkpoint: &Checkpoint) -> Result<(), RunError> {
        let (address, mut journal) = (self.address().clone(), lock(&self.journal));
        let stopped_at = journal.pending.work(&address, Slot::Breakpoint);
        if self.breakpoints.hold
            && matches!(stopped_at, Some(Work::Breakpoint(Breakpoint::Reached)))
        {
            self.is_held = true;
            return Ok(());
        }
        journal.revise(Region::At(&address), |write| {
            Fate::remove_if(matches!(
                write.work,
                Work::Failure(_) | Work::Breakpoint(Breakpoint::Edited)
            ))
        })?;
        let is_void = |work: &Work| match work {
            Work::Question(asked) => asked.standing == Standing::Closed,
            work => matches!(work, Work::Note(..)),
        };
        let has_passed = journal.pending.get(&address, Slot::Breakpoint).is_some()
            || (journal
                .pending
                .within(Region::Step(&address, checkpoint.step + 1)))
            .any(|write| !is_void(&write.work));
        if has_passed {
            journal.put(address, Work::Breakpoint(Breakpoint::Passed))?;
        }
        (self.breaks_after, self.has_passed) = (self.has_breakpoint_after(checkpoint), has_passed);
        Ok(())
    }

    fn address(&self) -> &Address {
        (self.subgraph.as_ref()).map_or(Address::ROOT, |subgraph| &subgraph.address)
    }

    /// Stores a step's log. The outermost graph's log goes in its checkpoint, with the notes of all
    /// that happened in the step. A subgraph's log becomes one of those notes.
    fn keep_log(&self, mut log: Log, checkpoint: &mut Checkpoint) -> Result<(), RunError> {
        let mut journal = lock(&self.journal);
        if self.subgraph.is_none() {
            if checkpoint.origin == Origin::Step {
                log.notes = journal.notes_of_step();
            }
            checkpoint.keep_log(log);
            return Ok(());
        }
        let step = SubgraphStep {
            graph: self.layout.name.to_owned(),
            step: checkpoint.step,
            last: checkpoint.position.last.clone(),
            next: checkpoint.position.after.next.clone(),
            log,
        };
        journal.note_step(self.address().task(checkpoint.step, "", None), step)
    }

    fn has_breakpoint_after(&self, checkpoint: &Checkpoint) -> bool {
        let last = checkpoint.position.last.iter();
        let ran = last.filter_map(|ran| self.layout.find(&ran.node));
        checkpoint.origin == Origin::Step && self.breakpoints.follow_any(self.layout, ran)
    }
}

impl StepRecorder for Checkpointer {
    fn pauses_at(&self, frontier: &Frontier) -> Result<bool, RunError> {
        if self.is_held {
            return Ok(true);
        }
        let goes_on = self.subgraph.is_some() || !frontier.next.is_empty();
        let pauses = !self.has_passed
            && ((self.breaks_after && goes_on) || self.breakpoints.precede(self.layout, frontier));
        if pauses {
            let reached = Work::Breakpoint(Breakpoint::Reached);
            lock(&self.journal).put(self.address().clone(), reached)?;
        }
        Ok(pauses)
    }

    fn keeps_log(&self) -> bool {
        lock(&self.journal).keeps != Keeps::Nothing
    }

    fn checkpoint(&mut self, step: CommittedStep<'_>) -> Result<(), RunError> {
        let position = step.saved.position;
        let entered = position.last.first().is_some_and(|ran| ran.node == START);
        let mut checkpoint = Checkpoint {
            step: step.number,
            origin: if entered { Origin::Input } else { Origin::Step },
            snapshot: None,
            effects: step.saved.effects,
            position,
            log: None,
        };
        if self.keeps_log() {
            let (mut log, graph) = (Log::default(), Topology(self.layout));
            log.routes
                .extend(step.taken.iter().map(|&index| Edge { graph, index }.into()));
            let is_alone = step.writes.len() == 1;
            for (task, changes) in step.writes {
                let name = task.filter(|_| !is_alone).map(|task| task.to_string());
                log.add_writes(name.unwrap_or_default(), changes);
            }
            self.keep_log(log, &mut checkpoint)?;
        }
        (self.snapshots).take_if_due(&mut checkpoint, step.version, step.snapshot)?;
        (self.breaks_after, self.has_passed) = (self.has_breakpoint_after(&checkpoint), false);

        let Some(start) = &self.subgraph else {
            return lock(&self.journal).append(checkpoint, None).map(drop);
        };
        let (address, is_snapshot) = (&start.address, checkpoint.snapshot.is_some());
        let subgraph = Subgraph {
            graph: self.layout.name.to_owned(),
            path: start.path.clone(),
            state_depth: start.state_depth,
            checkpoint,
            for_parent: (step.for_parent)(if is_snapshot {
                Since::Start
            } else {
                Since::LastStep
            })?,
            resumes: start.resumes,
            input: (is_snapshot && start.resumes)
                .then(|| input::of(&lock(&self.journal).pending, address))
                .flatten(),
        };
        let regions = [Region::At(address), Region::Step(address, step.number)];
        let fate = |write: &PendingWrite| match write.work {
            _ if write.address != *address => once_finished(write),
            Work::Subgraph(_) => Fate::remove_if(is_snapshot),
            Work::Breakpoint(_) => Fate::Remove,
            _ => Fate::Keep,
        };
        let work = Work::Subgraph(Box::new(subgraph));
        lock(&self.journal).supersede(&regions, fate, address.clone(), work)
    }
}

/// Decides what becomes of a pending write once its task has finished. `once` results stay until
/// the outermost step is committed, since a `restart` may abandon that step and must report them.
/// Questions stay so that their ids are not reused, and notes stay for that step's log.
pub(super) fn once_finished(write: &PendingWrite) -> Fate {
    match &write.work {
        Work::Question(asked) if asked.awaits_answer() => {
            Fate::Replace(asked.with_standing(Standing::Closed))
        }
        Work::Question(_) | Work::Effect(_) | Work::Note(..) => Fate::Keep,
        _ => Fate::Remove,
    }
}
