//! Tells of each step to whatever follows a run: its parent graph, its thread and its stream.

use super::{
    frontier::Frontier,
    held::Held,
    recorder::{Handed, Recorder},
    scope::Scope,
};
use crate::{
    Edge, Event, EventKind, Payload, RunError, State, TaskId, Topics, Topology, Update, Written,
    machine::Machine, sink::Overflow, thread::journal::Journal,
};

/// A run that nothing follows has none, and so stays small.
pub(super) struct Watch<S: State> {
    /// All that the graph has written, if its parent shares its state.
    pub handed: Option<Update<S>>,
    pub log: Option<Box<dyn Recorder<S>>>,
    /// What a new turn of a thread begins with. No other run has any.
    pub input: Option<Update<S>>,
    /// This step's updates, if something needs them after the commit.
    copies: Vec<(TaskId, Update<S>)>,
    /// The edges that this step took, if the stream wants them.
    pub taken: Option<Vec<usize>>,
}

impl<S: State> Watch<S> {
    pub fn new(
        scope: &Scope,
        handed: Option<Update<S>>,
        log: Option<Box<dyn Recorder<S>>>,
        input: Option<Update<S>>,
    ) -> Option<Box<Self>> {
        (handed.is_some() || log.is_some() || scope.run.sink.is_some()).then(|| {
            Box::new(Self {
                handed,
                log,
                input,
                copies: Vec::new(),
                taken: scope.wants(Topics::ROUTES).then(Vec::new),
            })
        })
    }

    #[inline]
    pub fn note(&mut self, scope: &Scope, task: TaskId, update: &Update<S>) {
        if self.handed.is_some() || scope.wants(Topics::UPDATES) {
            self.copies.push((task, update.clone()));
        }
    }

    /// Hands on what was committed, and queues its checkpoint. The journal that it gives is to be flushed.
    #[inline]
    pub fn record(
        &mut self,
        step: u64,
        state: &S,
        frontier: &Frontier,
    ) -> Result<Option<&Journal>, RunError> {
        let this_step = &self.copies[..];
        if let Some(handed) = &mut self.handed {
            for (_, update) in this_step {
                S::__chain(handed, update.clone());
            }
        }
        let Some(log) = &mut self.log else {
            return Ok(None);
        };
        let handed = self.handed.as_ref().map(|all| Handed { all, this_step });
        log.checkpoint(step, state, frontier, handed).map(Some)
    }

    /// Sends the events of a step that has been recorded. Entering the graph `ends` no step.
    #[inline]
    pub fn announce<M: Machine<State = S>>(
        &mut self,
        scope: &Scope,
        step: u64,
        state: &mut Held<S>,
        ends: bool,
    ) -> Option<Overflow> {
        let Some(sink) = &scope.run.sink else {
            self.copies.clear();
            return None;
        };
        let mut overflow = None;
        let mut send = |task, kind| {
            let event = Event::new(scope.path().clone(), step, task, kind);
            overflow = sink.push(event);
        };
        for (task, update) in self.copies.drain(..) {
            let nothing_ran = task.item.is_none() && M::LAYOUT.nodes[task.node.index].fanned_out;
            if sink.wants(Topics::UPDATES) && !nothing_ran {
                let update = Written::new::<M>(update);
                send(Some(task), EventKind::Update { update });
            }
        }
        let graph = Topology(M::LAYOUT);
        if let Some(taken) = &mut self.taken {
            for index in taken.drain(..) {
                let edge = Edge { graph, index };
                send(None, EventKind::Route { edge });
            }
        }
        if sink.wants(Topics::STATE) {
            let state = Payload::state::<M>(state.share());
            send(None, EventKind::State { state });
        }
        if ends && sink.wants(Topics::STEPS) {
            send(None, EventKind::StepEnd);
        }
        overflow
    }
}
