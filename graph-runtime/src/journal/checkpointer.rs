//! Turns the steps of one graph or subgraph into checkpoints.

use std::sync::{Arc, Mutex};

use super::{
    Journal,
    breakpoints::Breakpoints,
    input,
    notes::Keeps,
    pending::{Fate, Region, Slot},
    snapshots::Snapshots,
};
use crate::{
    Edge, RunError, Topology, lock,
    record::{
        checkpoint::{Checkpoint, Origin},
        log::{Log, SubgraphStep},
        pending::{Breakpoint, PendingWrite, Standing, Subgraph, Work},
    },
    step::{frontier::Frontier, saved::START},
    task::recorder::{CommittedStep, Since, StepRecorder, SubgraphStart},
    topology::{address::Address, layout::Layout},
};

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
            let mut journal = lock(&self.journal);
            journal.append(checkpoint, None)?;
            journal.snapshots = self.snapshots;
            return Ok(());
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
