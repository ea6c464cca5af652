//! The transcript of what a thread has stored.

mod branch;
mod steps;
mod unlogged;

use std::{iter, mem};

use super::{
    handle::Handle,
    history::Loaded,
    status::{Outcome, Phase, Status, phase},
};
use crate::{
    ErrorKind, Origin, RunError, State, Topology, Transcript, Value, Written,
    journal::{
        notes::Keeps,
        pending::{PendingWrites, Slot},
    },
    record::{
        checkpoint::Checkpoint,
        log::{Edited, Log},
        pending::Work,
        replay::Replayed,
    },
    state::fields::nest,
    step::{erased::unpack, saved::SavedNode},
    topology::address::Address,
    transcript::{
        Source,
        tree::{Edit, Ending, GraphId, GraphRun, Route, Turn},
    },
};
use branch::Link;
use steps::Evidence;

impl<S: State> Handle<S> {
    pub async fn transcript<Output: crate::Ending<S>>(
        &self,
    ) -> Result<Transcript<Outcome<S, Output>>, RunError> {
        let (newest, is_leased) = self.newest_and_lease().await?;
        let ending = match phase(&newest, is_leased) {
            Phase::Done => Ending::Done,
            Phase::Paused => Ending::Paused,
            Phase::Failed => {
                Ending::Failed(failure(&newest.pending).unwrap_or_default().to_owned())
            }
            Phase::Stopped => Ending::Stopped,
            Phase::Running => Ending::Running,
            Phase::Closed => Ending::Closed,
        };
        let result = self.outcome(&newest, is_leased);
        let mut teller = Teller {
            graph: Topology(self.engine.layout()),
            keeps: self.keeps,
            turns: Vec::new(),
            state: Replayed::default(),
            previous: None,
        };
        for link in self.history().branch(newest.id, newest.pending).await? {
            teller.add(link)?;
        }
        teller.end_turn(ending);
        if let Some(turn) = teller.turns.last_mut() {
            turn.run.states.push(nest(teller.state.fields.0));
        }
        Ok(Transcript::new(Source::Thread, teller.turns, result))
    }

    pub async fn writes_at(&self, id: u64) -> Result<Vec<(String, Value)>, RunError> {
        let Checkpoint {
            origin,
            log,
            effects,
            position,
            ..
        } = self.history().head(id).await?.checkpoint;
        let Some(mut log) = log.filter(|_| origin == Origin::Step) else {
            return Ok(Vec::new());
        };
        log.unpack(&effects);
        let (mut writes, mut written) = (log.take_writes().peekable(), Vec::new());
        for SavedNode { node, .. } in position.last.iter().filter(|node| !node.idle) {
            // The log has no name for a task that was alone in its step.
            let is_own =
                |(task, _): &(String, _)| task.is_empty() || task.split('[').next() == Some(node);
            let own = Vec::from_iter(
                iter::from_fn(|| writes.next_if(is_own)).map(|(_, changes)| changes),
            );
            let own = if own.is_empty() {
                vec![Vec::new()]
            } else {
                own
            };
            written.extend(
                own.iter()
                    .map(|changes| (node.clone(), Written::value_of(changes))),
            );
        }
        Ok(written)
    }
    /// The outcome of the thread's last run.
    fn outcome<Output: crate::Ending<S>>(
        &self,
        newest: &Loaded,
        is_leased: bool,
    ) -> Result<Outcome<S, Output>, RunError> {
        let translator = self.engine.translator()?;
        let status = Status::new(&translator, newest, is_leased)?;
        match status.phase {
            Phase::Failed => Err(RunError::new(
                ErrorKind::Node,
                status.error.unwrap_or_default(),
            )),
            Phase::Done => {
                let mut frontier =
                    translator.load_frontier(&newest.head.checkpoint.position.after)?;
                let exit = unpack(frontier.finish(translator.layout)?);
                let exit =
                    exit.ok_or_else(|| RunError::new(ErrorKind::Exit, "the run reached no exit"))?;
                Ok(Outcome::Done(Output::__assemble(status.state, exit)))
            }
            _ => Ok(Outcome::Paused(Box::new(status))),
        }
    }
}

fn failure(pending: &PendingWrites) -> Option<&str> {
    match pending.work(Address::ROOT, Slot::Failure)? {
        Work::Failure(error) => Some(error),
        _ => None,
    }
}

/// Turns the checkpoints of one branch, oldest first, into turns.
struct Teller {
    graph: Topology,
    keeps: Keeps,
    turns: Vec<Turn>,
    state: Replayed,
    previous: Option<(Checkpoint, PendingWrites)>,
}

impl Teller {
    fn add(
        &mut self,
        Link {
            mut checkpoint,
            pending,
            is_cut_off,
        }: Link,
    ) -> Result<(), RunError> {
        let mut log = match checkpoint.log.take() {
            Some(log) => log,
            None => unlogged::log(self.graph, &checkpoint, &self.state.fields),
        };
        log.unpack(&checkpoint.effects);
        self.state.add(&mut checkpoint)?;
        if checkpoint.origin == Origin::Edit {
            self.add_unfinished_step(false);
        }
        match (checkpoint.origin, self.turns.last_mut(), &self.previous) {
            // A close adds nothing here. `end_turn` shows the work that it left unfinished.
            (Origin::Close, Some(_), _) => return Ok(()),
            (Origin::Input, ..) if !is_cut_off => {
                let has_ended = self
                    .previous
                    .as_ref()
                    .is_some_and(|(last, _)| last.position.has_ended());
                self.end_turn(if has_ended {
                    Ending::Done
                } else {
                    Ending::Abandoned
                });
                self.begin_turn(Some(log));
            }
            (Origin::Step, Some(turn), Some((previous, _))) => {
                let mut evidence = Evidence::of_notes(mem::take(&mut log.notes));
                let (tasks, last) = (&previous.position.after.next, &checkpoint.position.last);
                turn.run.steps.push(evidence.finished_step(
                    Address::ROOT,
                    checkpoint.step,
                    tasks,
                    last,
                    log,
                ));
            }
            (Origin::Edit | Origin::Fork, Some(turn), _) => {
                let edits = turn.run.steps.last_mut().map(|step| &mut step.edits);
                edits
                    .unwrap_or(&mut turn.run.edits)
                    .push(edit(checkpoint.origin, log));
            }
            // A branch from before the first input begins with that input.
            (Origin::Fork, None, _) if !is_cut_off && checkpoint.position.has_ended() => {}
            _ => self.begin_turn(None),
        }
        self.previous = Some((checkpoint, pending));
        Ok(())
    }

    /// Starts a turn. `entry` is the log of its input, or `None` if the turn's start has been
    /// pruned.
    fn begin_turn(&mut self, mut entry: Option<Log>) {
        let input = entry
            .as_mut()
            .map(|log| log.take_writes().flat_map(|(_, changes)| changes).collect());
        let run = GraphRun {
            graph: GraphId::Known(self.graph),
            entry: entry
                .into_iter()
                .flat_map(|log| log.routes)
                .map(Route::Stored)
                .collect(),
            ..GraphRun::default()
        };
        self.turns.push(Turn {
            input,
            run,
            ending: Ending::Running,
        });
    }

    fn end_turn(&mut self, ending: Ending) {
        self.add_unfinished_step(matches!(ending, Ending::Paused));
        if let Some(turn) = self.turns.last_mut() {
            turn.ending = ending;
        }
    }

    /// Adds the step that followed the previous checkpoint and was never committed, if it left a trace.
    fn add_unfinished_step(&mut self, is_paused: bool) {
        let (Some(turn), Some((last, pending))) = (self.turns.last_mut(), &self.previous) else {
            return;
        };
        let mut evidence = Evidence::of_pending(pending, self.keeps, failure(pending).is_some());
        evidence.is_paused = is_paused;
        let step =
            evidence.unfinished_step(Address::ROOT, last.step + 1, &last.position.after.next);
        turn.run.steps.extend(step);
    }
}

fn edit(origin: Origin, mut log: Log) -> Edit {
    let (as_node, subgraph) = match log.edited.take() {
        Some(Edited::AsNode(node)) => (Some(node), None),
        Some(Edited::Subgraph(path)) => (None, Some(path.to_string())),
        None => (None, None),
    };
    let writes = log.take_writes().flat_map(|(_, changes)| changes).collect();
    let routes = log.routes.into_iter().map(Route::Stored).collect();
    Edit {
        is_fork: origin == Origin::Fork,
        as_node,
        subgraph,
        writes,
        routes,
    }
}
