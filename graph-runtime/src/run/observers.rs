//! Reports each step to a run's observers: its parent graph, its recorder and its event stream.

use std::{any::Any, mem, sync::Arc};

use super::{lazy_arc::LazyArc, machine::Machine};
use crate::{
    Edge, Event, EventKind, Payload, RunError, State, TaskId, Topics, Topology, Update, ValueError,
    Written,
    event::queue::Overflow,
    state::stored::{StateCodec, not_stored},
    step::{frontier::Frontier, saved::SavedStep, translate::Translator},
    task::{
        recorder::{CommittedStep, Since, StepRecorder},
        scope::Scope,
    },
};

/// A run's observers, and the data that is kept for them. A run without observers does not allocate
/// this struct, and so stays small.
pub(super) struct Observers<S: State> {
    /// All that the graph has written, if its parent shares its state.
    pub for_parent: Option<Update<S>>,
    pub recorder: Option<(Translator<S>, Box<dyn StepRecorder>)>,
    /// What this step changed, if there is a recorder.
    pub saved: SavedStep,
    /// This step's updates, if an observer needs them after the commit.
    updates: Vec<(TaskId, Update<S>)>,
    /// The edges that this step took, if the stream or the recorder wants them.
    pub taken: Option<Vec<usize>>,
    keeps_log: bool,
    /// The input, until it has been applied and logged. Only a recorded run has one that writes.
    input: Option<Update<S>>,
}

impl<S: State> Observers<S> {
    pub fn new(
        scope: &Scope,
        input: Option<Update<S>>,
        for_parent: Option<Update<S>>,
        recorder: Option<(Translator<S>, Box<dyn StepRecorder>)>,
    ) -> Option<Box<Self>> {
        (for_parent.is_some() || recorder.is_some() || scope.run.sink.is_some()).then(|| {
            let keeps_log = recorder
                .as_ref()
                .is_some_and(|(_, recorder)| recorder.keeps_log());
            Box::new(Self {
                for_parent,
                recorder,
                saved: SavedStep::default(),
                updates: Vec::new(),
                taken: (keeps_log || scope.wants(Topics::ROUTES)).then(Vec::new),
                keeps_log,
                input,
            })
        })
    }

    /// Keeps a copy of a task's update if an observer will need it, since the commit consumes the
    /// original.
    #[inline]
    pub fn keep(&mut self, scope: &Scope, task: TaskId, update: &Update<S>) {
        if self.for_parent.is_some() || self.keeps_log || scope.wants(Topics::UPDATES) {
            self.updates.push((task, update.clone()));
        }
    }

    /// Gives the input, and keeps a copy if it is to be logged.
    pub fn input(&mut self) -> Option<Update<S>> {
        if self.keeps_log {
            self.input.clone()
        } else {
            self.input.take()
        }
    }

    /// Adds the committed step to what the parent will get, and queues its checkpoint.
    #[inline]
    pub fn record(&mut self, step: u64, state: &S, frontier: &Frontier) -> Result<(), RunError> {
        if let Some(for_parent) = &mut self.for_parent {
            for (_, update) in &self.updates {
                S::__chain(for_parent, update.clone());
            }
        }
        let Some((translator, recorder)) = &mut self.recorder else {
            return Ok(());
        };
        let mut saved = mem::take(&mut self.saved);
        saved.position.after = translator.save_frontier(frontier)?;
        let for_parent = |since| match (&self.for_parent, since) {
            (None, _) => Ok(Vec::new()),
            (Some(all), Since::Start) => translator.changes(all),
            (Some(_), Since::LastStep) => {
                let mut changes = Vec::new();
                for (_, update) in &self.updates {
                    changes.append(&mut translator.changes(update)?);
                }
                Ok(changes)
            }
        };
        let input = self.input.take();
        let tasks = self
            .updates
            .iter()
            .map(|(task, update)| (Some(*task), update));
        let logged = input
            .iter()
            .map(|input| (None, input))
            .chain(tasks)
            .filter(|_| self.keeps_log);
        // The step's effects are already encoded, so a write that cannot be serialized for the log
        // does not fail the step.
        let writes = logged.map(|(task, update)| {
            (
                task,
                translator.state.show_changes(update).unwrap_or_default(),
            )
        });
        recorder.checkpoint(CommittedStep {
            writes: writes.collect(),
            taken: self.taken.as_deref().unwrap_or_default(),
            number: step,
            saved,
            version: translator.state.version,
            snapshot: &|| translator.snapshot(state),
            for_parent: &for_parent,
        })
    }

    /// Sends the events of a step that has been recorded. `ends_step` is false on entering the
    /// graph, which sends no `StepEnd`.
    #[inline]
    pub fn announce<M: Machine<State = S>>(
        &mut self,
        scope: &Scope,
        step: u64,
        state: &mut LazyArc<S>,
        ends_step: bool,
    ) -> Option<Overflow> {
        let Some(sink) = &scope.run.sink else {
            self.updates.clear();
            self.taken.iter_mut().for_each(Vec::clear);
            return None;
        };
        let mut overflow = None;
        let mut send = |task, kind| {
            let event = Event::new(scope.path().clone(), step, task, kind);
            overflow = sink.push(event);
        };
        for (task, update) in self.updates.drain(..) {
            let nothing_ran = task.item.is_none() && M::LAYOUT.nodes[task.node.index].fanned_out;
            if sink.wants(Topics::UPDATES) && !nothing_ran {
                let update = Written::new(Arc::new(update), |update| {
                    let (codec, update) = with_codec::<M, _>(update)?;
                    codec.show_changes(update)
                });
                send(Some(task), EventKind::Update { update });
            }
        }
        let graph = Topology(M::LAYOUT);
        if let Some(taken) = &mut self.taken {
            for index in taken.drain(..).filter(|_| sink.wants(Topics::ROUTES)) {
                let edge = Edge { graph, index };
                send(None, EventKind::Route { edge });
            }
        }
        if sink.wants(Topics::STATE) {
            let state = Payload::shared(state.share(), |state| {
                let (codec, state) = with_codec::<M, _>(state)?;
                codec.to_value(state)
            });
            send(None, EventKind::State { state });
        }
        if ends_step && sink.wants(Topics::STEPS) {
            send(None, EventKind::StepEnd);
        }
        overflow
    }
}

fn with_codec<M: Machine, T: 'static>(
    data: &dyn Any,
) -> Result<(&'static StateCodec<M::State>, &T), ValueError> {
    let found = M::codecs().state.zip(data.downcast_ref());
    found.ok_or_else(|| not_stored(M::LAYOUT.name))
}
