//! What a thread tells about itself.

use std::{
    fmt,
    time::{Duration, SystemTime},
};

use super::{
    address::Address,
    entries::{Entries, Slot},
    history::Loaded,
    record::{Checkpoint, Head, Hold, Named, Work},
    translate::{START, Translator},
};
use crate::{
    Path, RunError, State, Value,
    layout::Layout,
    serde_impls::{serde_enum, serde_newtype, serde_struct},
    state::change::nest,
};

/// How a run on a thread ended, short of an error.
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
    /// The state at it.
    pub state: S,
    /// The node of each task that the next step has still to finish.
    pub next: Vec<String>,
    /// The questions that wait for an answer, at any depth.
    pub questions: Vec<Question>,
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
    /// Its run is over, and it can take new input.
    Done,
    /// It can only be read or deleted.
    Closed,
}

/// A checkpoint's number in its thread. They count from 1, across all branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CheckpointId(pub u64);

serde_newtype!(CheckpointId);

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

/// What made a checkpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// New input.
    Input,
    /// A step.
    Step,
    /// An edit of the newest checkpoint.
    Edit,
    /// An edit of an older one, which starts a branch.
    Fork,
    /// [`Thread::close`](crate::Thread::close).
    Close,
}

serde_enum! {
    Origin { Input = "input", Step = "step", Edit = "edit", Fork = "fork", Close = "close" }
}

/// What a node asked with [`ask`](crate::TaskContext::ask).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// What to [`answer`](crate::Run::answer) it by. It differs for each task and each lap of a loop.
    pub id: String,
    /// The subgraph of the node that asks.
    pub path: Path,
    /// The node that asks.
    pub node: String,
    /// Which of the node's tasks. See [`TaskId::item`](crate::TaskId::item).
    pub item: Option<usize>,
    /// The key that it gave.
    pub key: String,
    /// What it asks.
    pub value: Value,
    /// A JSON Schema of the answer, as far as serde shows it: enough to offer an enum's variants.
    pub answer_schema: Option<Value>,
}

serde_struct! { Question { id, path, node, item, key, value, answer_schema } }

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

/// What a stored node is called now. A subgraph's layout is not known until it runs.
fn present_name(layout: Option<&Layout>, stored: &str) -> String {
    let present = layout.and_then(|layout| Some(layout.nodes[layout.find(stored)?].name));
    present.unwrap_or(stored).to_owned()
}

fn names<'a>(layout: Option<&Layout>, nodes: impl IntoIterator<Item = &'a Named>) -> Vec<String> {
    let nodes = nodes.into_iter().filter(|n| !n.idle && n.node != START);
    nodes.map(|n| present_name(layout, &n.node)).collect()
}

/// The tasks of the next step, each with its address.
pub(super) fn next_tasks<'a>(
    graph: &'a Address,
    checkpoint: &'a Checkpoint,
) -> impl Iterator<Item = (Address, &'a Named)> {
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
    work: &Entries,
) -> Vec<String> {
    let tasks = next_tasks(graph, at).filter(|(task, _)| work.get(task, Slot::Result).is_none());
    names(layout, tasks.map(|(_, task)| task))
}

impl Entries {
    /// With the outermost graph's `layout`, its nodes go by their present names.
    pub fn open_questions(&self, layout: Option<&Layout>) -> Vec<Question> {
        let root = Address::default();
        let questions = self.questions(&root).map(|(address, asked)| Question {
            id: address.to_string(),
            path: asked.path.clone(),
            node: present_name(layout.filter(|_| asked.path.is_empty()), &asked.node),
            item: asked.item,
            key: asked.key.clone(),
            value: asked.question.clone(),
            answer_schema: asked.answer_schema.clone(),
        });
        questions.collect()
    }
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

impl<S: State> Status<S> {
    pub(super) fn new(
        translator: &Translator<S>,
        loaded: &Loaded,
        is_leased: bool,
    ) -> Result<Self, RunError> {
        let (root, entries) = (Address::default(), &loaded.entries);
        let checkpoint = &loaded.head.checkpoint;
        let error = match entries.get(&root, Slot::Failure) {
            Some(Work::Failure(error)) => Some(error.clone()),
            _ => None,
        };
        let awaits_person = entries.within(&root, Slot::FIRST).any(|entry| {
            matches!(
                entry.work,
                Work::Question(_) | Work::Hold(Hold::Reached | Hold::Edited)
            )
        });
        let phase = match checkpoint.origin {
            Origin::Close => Phase::Closed,
            _ if is_leased => Phase::Running,
            _ if error.is_some() => Phase::Failed,
            _ if checkpoint.position.after.next.is_empty() => Phase::Done,
            _ if awaits_person => Phase::Paused,
            _ => Phase::Stopped,
        };
        Ok(Self {
            phase,
            checkpoint: CheckpointInfo::new(translator.layout, loaded.id, &loaded.head),
            state: translator.load_state(loaded.state.version, &loaded.state.fields)?,
            next: unfinished(Some(translator.layout), &root, checkpoint, entries),
            questions: entries.open_questions(Some(translator.layout)),
            subgraphs: subgraphs(entries)?,
            error,
        })
    }
}

fn subgraphs(entries: &Entries) -> Result<Vec<SubgraphStatus>, RunError> {
    let mut under_way = Vec::new();
    for address in entries.subgraphs() {
        let Some((subgraph, state)) = entries.subgraph(&address)? else {
            continue;
        };
        let checkpoint = &subgraph.checkpoint;
        let is_held = matches!(
            entries.get(&address, Slot::Hold),
            Some(Work::Hold(Hold::Reached))
        );
        if is_held || !checkpoint.position.after.next.is_empty() {
            under_way.push(SubgraphStatus {
                step: checkpoint.step,
                state: nest(state.fields.0),
                last: names(None, &checkpoint.position.last),
                next: unfinished(None, &address, checkpoint, entries),
                path: subgraph.path,
                graph: subgraph.graph,
            });
        }
    }
    Ok(under_way)
}
