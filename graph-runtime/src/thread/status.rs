//! What a thread tells about itself.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::history::Loaded;
use crate::{
    Origin, Path, Question, RunError, State, Value,
    journal::pending::{PendingWrites, Region, Slot},
    record::{
        checkpoint::{Checkpoint, Head},
        pending::{Breakpoint, Standing, Work},
    },
    state::fields::nest_merged,
    step::{
        saved::{START, SavedNode},
        translate::Translator,
    },
    topology::{address::Address, layout::Layout},
};

/// How a run on a thread ended, if it did not fail.
#[derive(Debug)]
#[must_use = "the run may only have paused"]
pub enum Outcome<S, Output = S> {
    /// The graph ran to its end.
    Done(Output),
    /// It waits at a breakpoint, or for answers.
    Paused(Box<Status<S>>),
}

impl<S, Output> Outcome<S, Output> {
    /// The graph's result, if it ran to its end.
    pub fn done(self) -> Option<Output> {
        match self {
            Self::Done(output) => Some(output),
            Self::Paused(_) => None,
        }
    }

    /// The thread's status, if it paused.
    pub fn paused(self) -> Option<Status<S>> {
        match self {
            Self::Done(_) => None,
            Self::Paused(status) => Some(*status),
        }
    }
}

/// A thread at one checkpoint.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Status<S> {
    /// What the thread is doing.
    pub phase: Phase,
    /// The checkpoint.
    pub checkpoint: CheckpointInfo,
    /// The state at that checkpoint.
    pub state: S,
    /// The node of each task that the next step has still to finish.
    pub next: Vec<String>,
    /// The questions that wait for an answer, at any depth.
    pub questions: Vec<Question>,
    /// The questions that were open until an edit, as they were asked then. Do not show them as
    /// current: the next resume asks each again, from the edited state.
    pub outdated: Vec<Question>,
    /// The subgraphs under way, outermost first.
    pub subgraphs: Vec<SubgraphStatus>,
    /// Why the last run failed, if it did.
    pub error: Option<String>,
}

/// What a thread is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// A run holds its lease. After a crash this lasts until the lease expires.
    Running,
    /// It waits for a person: at a breakpoint, for answers, or after an edit.
    Paused,
    /// Its run was cancelled or crashed. It can be resumed.
    Stopped,
    /// Its run failed. Resuming tries the failed step again.
    Failed,
    /// Its turn is over, and it can take new input.
    Done,
    /// It can only be read or deleted.
    Closed,
}

/// A checkpoint's number in its thread. They count from 1, across all branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CheckpointId(pub u64);

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One entry of a thread's history.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckpointInfo {
    /// Its number.
    pub id: CheckpointId,
    /// The checkpoint that it follows, which may have been pruned.
    pub parent: Option<CheckpointId>,
    /// The last step taken on its branch.
    pub step: u64,
    /// When it was made, by the clock of the process that made it.
    pub time: SystemTime,
    /// What made it.
    pub origin: Origin,
    /// The nodes that had just run.
    pub last: Vec<String>,
    /// The node of each task of the next step.
    pub next: Vec<String>,
}

/// A subgraph that is under way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SubgraphStatus {
    /// Where it is.
    pub path: Path,
    /// Its graph's name.
    pub graph: String,
    /// The last step that it took.
    pub step: u64,
    /// Its state, as a map by field name.
    pub state: Value,
    /// The nodes that had just run.
    pub last: Vec<String>,
    /// The node of each task that its next step has still to finish.
    pub next: Vec<String>,
}

/// The current name of a stored node, which may have been renamed. A subgraph's layout is not known
/// until it runs, so its nodes keep their stored names.
fn present_name(layout: Option<&Layout>, stored: &str) -> String {
    let present = layout.and_then(|layout| Some(layout.nodes[layout.find(stored)?].name));
    present.unwrap_or(stored).to_owned()
}

fn names<'a>(
    layout: Option<&Layout>,
    nodes: impl IntoIterator<Item = &'a SavedNode>,
) -> Vec<String> {
    let nodes = nodes.into_iter().filter(|n| !n.idle && n.node != START);
    nodes.map(|n| present_name(layout, &n.node)).collect()
}

/// The tasks of the next step, each with its address.
pub(super) fn next_tasks<'a>(
    graph: &'a Address,
    checkpoint: &'a Checkpoint,
) -> impl Iterator<Item = (Address, &'a SavedNode)> {
    let same_node = checkpoint
        .position
        .after
        .next
        .chunk_by(|a, b| a.node == b.node);
    same_node
        .flat_map(|tasks| tasks.iter().enumerate())
        .map(|(place, task)| {
            let item = task.value.is_some().then_some(place);
            (graph.task(checkpoint.step + 1, &task.node, item), task)
        })
}

fn unfinished(
    layout: Option<&Layout>,
    graph: &Address,
    at: &Checkpoint,
    work: &PendingWrites,
) -> Vec<String> {
    let tasks = next_tasks(graph, at).filter(|(task, _)| work.get(task, Slot::Output).is_none());
    names(layout, tasks.map(|(_, task)| task))
}

/// The questions with this standing. The outermost graph's nodes go by their present names.
fn questions(layout: &Layout, pending: &PendingWrites, standing: &Standing) -> Vec<Question> {
    let asked = (pending.questions(Region::ALL)).filter(|(_, asked)| asked.standing == *standing);
    let questions = asked.map(|(address, asked)| {
        let mut question = Question::new(address, asked);
        question.node = present_name(asked.path.is_empty().then_some(layout), &asked.node);
        question
    });
    questions.collect()
}

impl CheckpointInfo {
    pub(super) fn new(layout: &Layout, id: u64, head: &Head) -> Self {
        let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(head.time));
        let position = &head.checkpoint.position;
        Self {
            id: CheckpointId(id),
            parent: head.parent.map(CheckpointId),
            step: head.checkpoint.step,
            time: time.unwrap_or(SystemTime::UNIX_EPOCH),
            origin: head.checkpoint.origin,
            last: names(Some(layout), &position.last),
            next: names(Some(layout), &position.after.next),
        }
    }
}

impl<S> Status<S> {
    /// When the thread should be [woken](crate::Thread::wake), if a node sleeps or a question has a deadline. That time may have
    /// passed. A thread that is running, has failed or is closed is never due.
    pub fn due(&self) -> Option<SystemTime> {
        let timers = self
            .questions
            .iter()
            .chain(&self.outdated)
            .filter_map(|question| question.due);
        timers
            .min()
            .filter(|_| matches!(self.phase, Phase::Paused | Phase::Stopped))
    }
}

impl<S: State> Status<S> {
    pub(super) fn new(
        translator: &Translator<S>,
        loaded: &Loaded,
        is_leased: bool,
    ) -> Result<Self, RunError> {
        let (root, pending) = (Address::default(), &loaded.pending);
        let checkpoint = &loaded.head.checkpoint;
        let error = match pending.work(&root, Slot::Failure) {
            Some(Work::Failure(error)) => Some(error.clone()),
            _ => None,
        };
        Ok(Self {
            phase: phase(loaded, is_leased),
            checkpoint: CheckpointInfo::new(translator.layout, loaded.id, &loaded.head),
            state: translator.load_state(loaded.state.version, &loaded.state.fields)?,
            next: unfinished(Some(translator.layout), &root, checkpoint, pending),
            questions: questions(translator.layout, pending, &Standing::Open),
            outdated: questions(translator.layout, pending, &Standing::Outdated),
            subgraphs: subgraphs(pending)?,
            error,
        })
    }
}

pub(super) fn phase(loaded: &Loaded, is_leased: bool) -> Phase {
    let (checkpoint, pending) = (&loaded.head.checkpoint, &loaded.pending);
    let awaits_person = pending.within(Region::ALL).any(|write| match &write.work {
        Work::Question(asked) => asked.awaits_answer(),
        work => matches!(
            work,
            Work::Breakpoint(Breakpoint::Reached | Breakpoint::Edited)
        ),
    });
    match checkpoint.origin {
        Origin::Close => Phase::Closed,
        _ if is_leased => Phase::Running,
        _ if pending.get(Address::ROOT, Slot::Failure).is_some() => Phase::Failed,
        _ if checkpoint.position.has_ended() => Phase::Done,
        _ if awaits_person => Phase::Paused,
        _ => Phase::Stopped,
    }
}

fn subgraphs(pending: &PendingWrites) -> Result<Vec<SubgraphStatus>, RunError> {
    let mut under_way = Vec::new();
    for address in pending.subgraphs(Region::ALL) {
        let Some((subgraph, state)) = pending.subgraph(&address)? else {
            continue;
        };
        let checkpoint = &subgraph.checkpoint;
        let is_held = matches!(
            pending.work(&address, Slot::Breakpoint),
            Some(Work::Breakpoint(Breakpoint::Reached))
        );
        if is_held || !checkpoint.position.has_ended() {
            under_way.push(SubgraphStatus {
                step: checkpoint.step,
                state: nest_merged(state.fields.0),
                last: names(None, &checkpoint.position.last),
                next: unfinished(None, &address, checkpoint, pending),
                path: subgraph.path,
                graph: subgraph.graph,
            });
        }
    }
    Ok(under_way)
}
