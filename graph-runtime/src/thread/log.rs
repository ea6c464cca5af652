//! Turns the steps of one graph or subgraph into checkpoints.

use std::{mem, sync::Arc};

use super::{
    Origin,
    address::Address,
    entries::Replayed,
    journal::Journal,
    record::{Checkpoint, Hold, Position, Subgraph, Work},
    translate::{START, Translator},
};
use crate::{
    Path, RunError, State, Update,
    run::{
        engine::{Begin, Engine, Launch},
        frontier::{Frontier, Ran},
        recorder::{Handed, Recorder},
    },
    state::change::Effect,
};

/// A snapshot is written once reading the history would cost twice what the state does, plus this.
const SNAPSHOT_SLACK: usize = 16 << 10;

pub(crate) struct Log<S: State> {
    journal: Arc<Journal>,
    pub translator: Translator<S>,
    /// Where it stands, if it is a subgraph: its address, path and state depth.
    subgraph: Option<(Address, Path, usize)>,
    /// What `apply` found, for `checkpoint` to finish.
    effects: Vec<Effect>,
    position: Position,
    /// The stored fields are missing, or are not those that the next effects assume.
    pub needs_snapshot: bool,
    /// Roughly the bytes from the last snapshot on.
    cost: usize,
    /// The cost at which to measure the state again. It grows by a factor, so measuring takes
    /// constant time for each byte written.
    next_measure: usize,
    /// The last step ran a node that has a breakpoint after it.
    break_after: bool,
    /// The next step's breakpoints have been dealt with.
    passed: bool,
}

impl<S: State> Log<S> {
    pub fn new(journal: Arc<Journal>, translator: Translator<S>) -> Box<Self> {
        Box::new(Self {
            journal,
            translator,
            subgraph: None,
            effects: Vec::new(),
            position: Position::default(),
            needs_snapshot: true,
            cost: 0,
            next_measure: 0,
            break_after: false,
            passed: false,
        })
    }

    /// Reads the stored state, which later checkpoints will build on.
    pub fn load_state(&mut self, stored: &Replayed) -> Result<S, RunError> {
        let state = self.translator.load_state(stored.version, &stored.fields)?;
        let codec = self.translator.state;
        let now = codec.snapshot(&state).map_err(RunError::unstorable)?;
        // A field may have been renamed, or be read leniently into a type that is stored otherwise.
        let is_as_stored = |now: &Effect| {
            let then = stored.fields.0.get(&now.field);
            then.is_some_and(|then| mem::discriminant(&then.0) == mem::discriminant(&now.value.0))
        };
        self.needs_snapshot = stored.version != codec.version
            || now.len() != stored.fields.0.len()
            || !now.iter().all(is_as_stored);
        (self.cost, self.next_measure) = (stored.cost, worth_a_snapshot(&now));
        Ok(state)
    }

    /// Sets `launch` to go on from `checkpoint`.
    pub fn resume(
        &mut self,
        checkpoint: &Checkpoint,
        launch: &mut Launch<S>,
    ) -> Result<(), RunError> {
        let (position, layout) = (&checkpoint.position, self.translator.layout);
        launch.from = Begin::Resume(self.translator.load_frontier(&position.after)?);
        launch.step = checkpoint.step;
        let mut names: Vec<_> = position.after.next.iter().map(|task| &task.node).collect();
        names.dedup();
        for name in names {
            if let Some(node) = layout.find(name)
                && layout.nodes[node].name != name
            {
                (launch.scope).keep_former_name(checkpoint.step + 1, node, name);
            }
        }
        self.break_after = self.breaks_after(checkpoint);
        self.passed = self.journal.pass(&launch.scope.place().address)?;
        Ok(())
    }

    /// Where `apply` and then the edges have left the graph.
    pub fn position(&mut self, frontier: &Frontier) -> Result<Position, RunError> {
        self.position.after = self.translator.store_frontier(frontier)?;
        Ok(mem::take(&mut self.position))
    }

    /// A checkpoint of the effects that `apply` found, or of the whole state if that is due.
    pub fn draft(
        &mut self,
        step: u64,
        origin: Origin,
        state: &S,
        position: Position,
    ) -> Result<Checkpoint, RunError> {
        let mut checkpoint = Checkpoint {
            step,
            origin,
            snapshot: None,
            effects: mem::take(&mut self.effects),
            position,
        };
        self.cost += checkpoint.cost();
        if self.needs_snapshot || self.cost > self.next_measure {
            let whole = self
                .translator
                .state
                .snapshot(state)
                .map_err(RunError::unstorable)?;
            let worth = worth_a_snapshot(&whole);
            if mem::take(&mut self.needs_snapshot) || self.cost > worth {
                checkpoint.snapshot = Some(self.translator.state.version);
                checkpoint.effects = whole;
                self.cost = checkpoint.cost();
            }
            self.next_measure = worth.max(self.cost + self.cost / 4);
        }
        Ok(checkpoint)
    }

    fn breaks_after(&self, checkpoint: &Checkpoint) -> bool {
        let layout = self.translator.layout;
        let last = checkpoint.position.last.iter();
        let ran = last.filter_map(|ran| layout.find(&ran.node));
        checkpoint.origin == Origin::Step && self.journal.breakpoints.follow_any(layout, ran)
    }
}

impl<S: State> Recorder<S> for Log<S> {
    fn breaks(&self, frontier: &Frontier) -> Result<bool, RunError> {
        let layout = self.translator.layout;
        let goes_on = self.subgraph.is_some() || !frontier.next.is_empty();
        let breaks = !self.passed
            && ((self.break_after && goes_on)
                || self.journal.breakpoints.precede(layout, frontier));
        if breaks {
            let address = self.subgraph.as_ref().map(|(address, ..)| address.clone());
            self.journal
                .put(&address.unwrap_or_default(), Work::Hold(Hold::Reached))?;
        }
        Ok(breaks)
    }

    fn apply(
        &mut self,
        state: &mut S,
        staged: Update<S>,
        ran: &[Ran],
        frontier: &Frontier,
    ) -> Result<(), RunError> {
        let effects = self.translator.state.record(state, staged);
        self.effects = effects.map_err(RunError::unstorable)?;
        self.position.last = self.translator.store_ran(ran)?;
        self.position.before = self.translator.store_frontier(frontier)?;
        Ok(())
    }

    fn checkpoint(
        &mut self,
        step: u64,
        state: &S,
        frontier: &Frontier,
        handed: Option<Handed<'_, S>>,
    ) -> Result<&Journal, RunError> {
        let position = self.position(frontier)?;
        let entered = position.last.first().is_some_and(|ran| ran.node == START);
        let origin = if entered { Origin::Input } else { Origin::Step };
        let checkpoint = self.draft(step, origin, state, position)?;
        (self.break_after, self.passed) = (self.breaks_after(&checkpoint), false);

        let Some((address, path, state_depth)) = &self.subgraph else {
            self.journal.checkpoint(checkpoint, None)?;
            return Ok(&self.journal);
        };
        let updates = match handed {
            Some(handed) if checkpoint.snapshot.is_some() => vec![handed.all],
            Some(handed) => handed.this_step.iter().map(|(_, update)| update).collect(),
            None => Vec::new(),
        };
        let mut handed = Vec::new();
        for update in updates {
            handed.extend(
                self.translator
                    .state
                    .changes(update)
                    .map_err(RunError::unstorable)?,
            );
        }
        let subgraph = Subgraph {
            graph: self.translator.layout.name.to_owned(),
            path: path.clone(),
            state_depth: *state_depth,
            checkpoint,
            handed,
        };
        self.journal.subgraph_checkpoint(address, subgraph)?;
        Ok(&self.journal)
    }
}

fn worth_a_snapshot(whole: &[Effect]) -> usize {
    2 * whole.iter().map(|field| field.value.size()).sum::<usize>() + SNAPSHOT_SLACK
}

/// Gives a subgraph its log, and sets it to go on from its checkpoints if it has any.
pub(crate) fn attach_child<S: State>(
    journal: &Arc<Journal>,
    engine: &dyn Engine<S>,
    launch: &mut Launch<S>,
) -> Result<(), RunError> {
    let place = launch.scope.place();
    let mut log = Log::new(
        journal.clone(),
        Translator::new(engine.layout(), engine.codecs())?,
    );
    log.subgraph = Some((place.address.clone(), place.path.clone(), place.state_depth));
    let stored = journal.page().entries.subgraph(&place.address)?;
    if let Some((subgraph, replayed)) = stored {
        launch.state = log.load_state(&replayed)?;
        if let Some(handed) = &mut launch.handed {
            let translator = &log.translator;
            *handed = translator.load_update(replayed.version, &subgraph.handed)?;
        }
        log.resume(&subgraph.checkpoint, launch)?;
    }
    launch.log = Some(log);
    Ok(())
}
