//! One run of the script on a new thread, with at most one crash.

use std::{collections::BTreeMap, sync::Arc};

use graph_runtime::{
    __private::testing::{Overrides, with_overrides},
    CheckpointId, Durable, Ending, Event, EventKind, Graph, Outcome, Path, Question, Run, RunError,
    State, Status, Stored, Thread, Topics, Value,
    store::MemoryStore,
};

use super::{
    effects::{Effect, Effects},
    mortal::{Death, Mortal},
    report::{Crash, RehearsalError},
    script::Script,
};
use crate::hook::Hooked;

const THREAD: &str = "rehearsal";

/// What happened in one run.
#[derive(Default)]
pub struct Trial {
    pub crash: Option<Crash>,
    pub failure: Option<RehearsalError>,
    /// The final state by field. It is empty if the run did not finish.
    pub state: BTreeMap<String, Value>,
    /// Each question that was shown, once.
    pub questions: Vec<Question>,
    /// A question that its node asked in other words once it had been answered. It ends the run.
    pub changed_question: Option<Question>,
    pub outputs: Vec<Output>,
    pub effects: Vec<Effect>,
    pub store_writes: usize,
}

/// One write or returned value of a node.
#[derive(PartialEq, Eq, Hash)]
pub struct Output {
    pub node: String,
    /// The field that was written, or `None` for a returned value.
    pub field: Option<String>,
    shown: String,
}

/// A node's name after those of the subgraph nodes that it is in, as in `checkout/pay`.
pub fn node_name(path: &Path, node: &str) -> String {
    let outer = path.segments().iter().map(|segment| segment.node());
    Vec::from_iter(outer.chain([node])).join("/")
}

impl Trial {
    pub async fn play<G: Graph + Durable>(
        make: &impl Fn(Effects) -> G,
        script: &Script<G::State>,
        death: Option<Death>,
    ) -> Self {
        let store = MemoryStore::new();
        let mut player = Player {
            mortal: Arc::new(Hooked::new(store.clone(), Mortal::new(death))),
            store,
            death,
            effects: Effects::default(),
            trial: Self::default(),
            step: 0,
            running: Vec::new(),
            answered: Vec::new(),
        };
        player.trial.failure = player.play(make, script).await.err();
        Self {
            effects: player.effects.all(),
            store_writes: player.mortal.writes(),
            ..player.trial
        }
    }

    pub fn finished(mut self) -> Result<Self, RehearsalError> {
        self.failure.take().map_or(Ok(self), Err)
    }
}

struct Player {
    store: MemoryStore,
    mortal: Arc<Hooked<Mortal>>,
    death: Option<Death>,
    effects: Effects,
    trial: Trial,
    /// The step of the outermost graph, and the nodes that have started in it.
    step: u64,
    running: Vec<String>,
    /// Where each answer was taken in the last call.
    answered: Vec<(Path, String, Option<usize>, String)>,
}

fn place(question: &Question) -> (Path, String, Option<usize>, String) {
    (
        question.path.clone(),
        question.node.clone(),
        question.item,
        question.key.clone(),
    )
}

async fn newest<S: State, O: Ending<S>>(
    thread: &Thread<S, O>,
) -> Result<Option<CheckpointId>, RunError> {
    Ok(thread
        .history(None, 1)
        .await?
        .first()
        .map(|checkpoint| checkpoint.id))
}

impl Player {
    async fn play<G: Graph + Durable>(
        &mut self,
        make: &impl Fn(Effects) -> G,
        script: &Script<G::State>,
    ) -> Result<(), RehearsalError> {
        let effects = self.effects.clone();
        // A run that has overrides, even empty ones, tells each effect which task makes it.
        let start_process =
            || with_overrides::<_, G::Output>(&make(effects.clone()), Overrides::default());
        let mut thread = start_process().thread(&self.mortal, THREAD)?;
        let mut pauses = 0;
        for input in script.inputs() {
            let before = newest(&thread).await?;
            let (mut run, mut last_pause) = (thread.invoke(input.clone()), None);
            loop {
                let status = match self.watch(run).await? {
                    Some(Outcome::Done(_)) => break,
                    Some(Outcome::Paused(status)) => status,
                    None => {
                        thread = start_process().thread(&self.store, THREAD)?.take_over();
                        // An input that was never stored is the caller's to send again.
                        let is_lost = newest(&thread).await? == before;
                        run = if is_lost {
                            thread.invoke(input.clone())
                        } else {
                            thread.resume()
                        };
                        continue;
                    }
                };
                if let Some(changed) = last_pause
                    .as_deref()
                    .and_then(|last| self.changed(last, &status))
                {
                    self.trial.changed_question = Some(changed.clone());
                    return Ok(());
                }
                pauses += 1;
                self.check_length(pauses)?;
                run = self.answer(thread.resume(), script, &status.questions)?;
                last_pause = Some(status);
            }
            self.check_length(pauses)?;
        }
        let state = thread.status().await?.state.to_value();
        self.trial.state = state
            .and_then(|state| state.parse())
            .map_err(RehearsalError::Unstorable)?;
        Ok(())
    }

    fn check_length(&self, pauses: usize) -> Result<(), RehearsalError> {
        match pauses.max(self.mortal.writes()) {
            ..=RehearsalError::MAX_WRITES => Ok(()),
            _ => Err(RehearsalError::TooLong),
        }
    }

    /// The question that did not take its answer, because its node now asks something else.
    fn changed<'s, S>(&self, before: &Status<S>, now: &'s Status<S>) -> Option<&'s Question> {
        let was_other = |now: &Question| {
            let mut earlier = before.questions.iter();
            earlier.any(|then| place(then) == place(now) && then.value != now.value)
        };
        let is_same_step = before.checkpoint.id == now.checkpoint.id;
        let mut open = now.questions.iter();
        open.find(|now| is_same_step && was_other(now) && !self.answered.contains(&place(now)))
    }

    fn answer<S: State, O: Send + 'static>(
        &mut self,
        resume: Run<Outcome<S, O>>,
        script: &Script<S>,
        open: &[Question],
    ) -> Result<Run<Outcome<S, O>>, RehearsalError> {
        self.answered.clear();
        let shown = &mut self.trial.questions;
        open.iter().try_fold(resume, |resume, question| {
            if shown.iter().all(|earlier| earlier.id != question.id) {
                shown.push(question.clone());
            }
            let answer = script.answer(question, shown);
            let answer =
                answer.ok_or_else(|| RehearsalError::Unanswered(Box::new(question.clone())))?;
            Ok(resume.answer(&question.id, answer))
        })
    }

    /// The result of `run`, or `None` if the process dies first.
    async fn watch<T: Send + 'static>(&mut self, run: Run<T>) -> Result<Option<T>, RunError> {
        let mut events = run
            .topics(Topics::STEPS | Topics::NODES | Topics::UPDATES)
            .stream();
        let mortal = self.mortal.clone();
        loop {
            tokio::select! {
                biased;
                event = events.next() => match event {
                    Some(event) => self.note(event),
                    None => return events.finish().await.map(Some),
                },
                () = mortal.dying() => break,
            }
        }
        drop(events);
        mortal.bury();
        self.trial.crash = self.death.map(|Death { write, is_stored }| Crash {
            write,
            is_stored,
            step: self.step,
            nodes: std::mem::take(&mut self.running),
        });
        Ok(None)
    }

    fn note(
        &mut self,
        Event {
            path,
            step,
            task,
            kind,
            ..
        }: Event,
    ) {
        let Some(task) = task else {
            if path.is_empty()
                && matches!(
                    kind,
                    EventKind::StepStart { .. } | EventKind::StepEnd { .. }
                )
            {
                self.step = step;
                self.running.clear();
            }
            return;
        };
        let node = node_name(&path, task.node().name());
        let mut output = |field, shown| {
            self.trial.outputs.push(Output {
                node: node.clone(),
                field,
                shown,
            })
        };
        match kind {
            EventKind::NodeStart { .. } if !self.running.contains(&node) => self.running.push(node),
            EventKind::Answer { key, .. } => {
                self.answered
                    .push((path, task.node().to_string(), task.item(), key))
            }
            EventKind::NodeEnd {
                returned: Some(value),
                ..
            } => output(None, value.to_string()),
            EventKind::Update { update, .. } => {
                for change in update.changes().unwrap_or_default() {
                    output(change.field.first().cloned(), change.to_string());
                }
            }
            _ => {}
        }
    }
}
