//! All that the workflow knows of a run. It is the workflow's input too, so a run can go on in a
//! new execution from any point, even from the middle of a step.

use std::{
    collections::BTreeMap,
    iter,
    ops::Range,
    time::{Duration, SystemTime},
};

use graph_runtime::driver::Group;
use serde::{Deserialize, Serialize};

use crate::{
    blobs::Blob,
    error::Failure,
    messages::{Advance, Answer, End, Header, Pause, Position, Results},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub phase: Phase,
    pub header: Header,
    /// The task queue of each pinned node.
    pub queues: BTreeMap<String, String>,
    pub heartbeat_timeout: Duration,
    /// How often the run has been resumed.
    pub turn: u64,
    /// The last step before this turn, from which the step limit counts.
    pub turn_began: u64,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Running,
    Paused,
    Done,
    Cancelled,
    Failed(Failure),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    Input(Blob),
    Step(Step),
    End(End),
}

/// A step under way.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    pub position: Position,
    pub at_breakpoint: bool,
    pub lanes: Vec<Lane>,
    /// The tasks that have started and have no result, by their places in the step.
    pub unfinished: BTreeMap<usize, Unfinished>,
    pub results: Results,
    /// Earlier results, which were moved to the store to keep this record small.
    pub bundles: Vec<Blob>,
}

/// The tasks of one node within a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub node: String,
    pub concurrency: Option<usize>,
    pub tasks: Range<usize>,
    /// The first of those tasks that has never started.
    pub fresh: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unfinished {
    /// The task is running, or is to run again, with these answers.
    Due(Vec<Answer>),
    Paused(Pause),
}

impl Progress {
    pub fn position(&self) -> Option<&Position> {
        match &self.stage {
            Stage::Input(_) => None,
            Stage::Step(Step { position, .. }) | Stage::End(End { position, .. }) => Some(position),
        }
    }

    pub fn last_step(&self) -> u64 {
        self.position().map_or(0, |position| position.step)
    }

    pub fn step(&self) -> Option<&Step> {
        match &self.stage {
            Stage::Step(step) => Some(step),
            Stage::Input(_) | Stage::End(_) => None,
        }
    }

    pub fn pauses(&self) -> impl Iterator<Item = &Pause> {
        self.step().into_iter().flat_map(Step::pauses)
    }

    fn begin_turn(&mut self) -> Option<&mut Step> {
        self.phase = Phase::Running;
        self.turn += 1;
        self.turn_began = self.last_step();
        match &mut self.stage {
            Stage::Step(step) => Some(step),
            Stage::Input(_) | Stage::End(_) => None,
        }
    }

    /// Starts the next turn with only the tasks whose timers end by `moment`.
    pub fn wake(&mut self, moment: SystemTime) {
        for task in self
            .begin_turn()
            .into_iter()
            .flat_map(|step| step.unfinished.values_mut())
        {
            if matches!(task, Unfinished::Paused(Pause { due: Some(due), .. }) if *due <= moment) {
                *task = Unfinished::Due(Vec::new());
            }
        }
    }

    /// Starts the next turn. As on a thread, a task that waits only for other answers stays paused.
    pub fn resume(&mut self, answers: Vec<Answer>) {
        let Some(step) = self.begin_turn() else {
            return;
        };
        step.at_breakpoint = false;
        let wakes_all = answers.is_empty();
        let mut answers: BTreeMap<_, _> = answers.into_iter().map(|a| (a.id.clone(), a)).collect();
        for task in step.unfinished.values_mut() {
            if let Unfinished::Paused(pause) = task {
                pause.refusal = None;
                let own: Vec<_> = pause
                    .ids
                    .iter()
                    .filter_map(|id| answers.remove(id))
                    .collect();
                if wakes_all || pause.ids.is_empty() || !own.is_empty() {
                    *task = Unfinished::Due(own);
                }
            }
        }
    }
}

impl From<Advance> for Stage {
    fn from(advance: Advance) -> Self {
        match advance {
            Advance::End(end) => Self::End(end),
            Advance::Step {
                position,
                groups,
                at_breakpoint,
            } => Self::Step(Step {
                position,
                at_breakpoint,
                lanes: lanes(groups),
                unfinished: BTreeMap::new(),
                results: Vec::new(),
                bundles: Vec::new(),
            }),
        }
    }
}

fn lanes(groups: Vec<Group>) -> Vec<Lane> {
    let mut end = 0;
    let lane = |group: Group| {
        let fresh = end;
        end += group.tasks;
        Lane {
            node: group.node,
            concurrency: group.concurrency,
            tasks: fresh..end,
            fresh,
        }
    };
    groups.into_iter().map(lane).collect()
}

impl Step {
    pub fn width(&self) -> usize {
        self.lanes.last().map_or(0, |lane| lane.tasks.end)
    }

    pub fn pauses(&self) -> impl Iterator<Item = &Pause> {
        self.unfinished.values().filter_map(|task| match task {
            Unfinished::Paused(pause) => Some(pause),
            Unfinished::Due(_) => None,
        })
    }

    /// The node of each task that has no result yet.
    pub fn next(&self) -> impl Iterator<Item = &str> {
        self.lanes.iter().flat_map(|lane| {
            let started = self.unfinished.range(lane.tasks.clone()).count();
            iter::repeat_n(&*lane.node, started + lane.tasks.end - lane.fresh)
        })
    }
}
