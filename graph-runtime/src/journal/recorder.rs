//! Implements `Recorder` on a journal, so that a run can write to one.

use std::sync::{Arc, Mutex, MutexGuard};

use super::{
    Journal, Tip,
    breakpoints::Breakpoints,
    checkpointer::{Checkpointer, once_finished},
    input,
    notes::Keeps,
    pending::{Fate, Region, Slot},
    questions::{self, Found, Questions},
    snapshots::Snapshots,
    writer::Writer,
};
use crate::{
    ErrorKind, RunError, Value, async_trait, lock,
    record::{
        log::Note,
        pending::{PendingWrite, Standing, Work},
    },
    state::fields::Fields,
    step::saved::{Fit, SavedOutput, Setback},
    task::{
        policy::OnRetry,
        recorder::{
            Ask, EditState, Recorder, Reply, SavedEffect, SavedGraph, Snapshot, StepRecorder,
            SubgraphStart, TaskStart,
        },
    },
    topology::{address::Address, layout::Layout},
};

pub(crate) struct JournalRecorder {
    /// Where both locks are needed, this one is taken first.
    journal: Arc<Mutex<Journal>>,
    questions: Mutex<Questions>,
    breakpoints: Arc<Breakpoints>,
    writer: Option<Arc<Writer>>,
    pub abandoned_effects: Vec<(String, Value)>,
}

impl JournalRecorder {
    pub fn new(journal: Journal, questions: Questions, breakpoints: Breakpoints) -> Self {
        Self {
            writer: journal.writer.clone(),
            journal: Arc::new(Mutex::new(journal)),
            questions: Mutex::new(questions),
            breakpoints: Arc::new(breakpoints),
            abandoned_effects: Vec::new(),
        }
    }

    /// A recorder for a run that has no thread. It only lets a retry go on where a subgraph failed.
    pub fn in_memory(nonce: u64) -> Self {
        let tip = Tip {
            nonce,
            ..Tip::default()
        };
        let journal = Journal {
            tip,
            ..Journal::default()
        };
        Self::new(journal, Questions::default(), Breakpoints::default())
    }

    pub fn journal(&self) -> MutexGuard<'_, Journal> {
        lock(&self.journal)
    }

    pub fn checkpointer(
        &self,
        layout: &'static Layout,
        subgraph: Option<SubgraphStart>,
    ) -> Checkpointer {
        Checkpointer::new(
            self.journal.clone(),
            self.breakpoints.clone(),
            layout,
            subgraph,
        )
    }

    /// Ends a run that has paused. If a node refused an answer, returns the reason.
    pub fn pause(&self) -> Result<Option<RunError>, RunError> {
        let (mut journal, mut questions) = (self.journal(), lock(&self.questions));
        questions.close_unasked(&mut journal)?;
        Ok(questions.refusal.take())
    }
}

#[async_trait]
impl Recorder for JournalRecorder {
    async fn flush(&self) -> Result<(), RunError> {
        match &self.writer {
            Some(writer) => writer.flush().await,
            None => Ok(()),
        }
    }

    fn is_durable(&self) -> bool {
        self.writer.is_some()
    }

    fn is_behind(&self) -> bool {
        self.writer
            .as_ref()
            .is_some_and(|writer| writer.is_behind())
    }

    fn nonce(&self) -> u64 {
        self.journal().tip.nonce
    }

    fn start_task(&self, task: &Address) -> TaskStart {
        let pending = &self.journal().pending;
        match pending.work(task, Slot::Output) {
            Some(Work::Output(output)) => TaskStart::Finished(output.clone()),
            _ if lock(&self.questions).start_task(pending, task) => TaskStart::Waiting,
            _ => TaskStart::Unfinished,
        }
    }

    fn retry_task(&self, task: &Address, on_retry: OnRetry) -> Result<(), RunError> {
        let mut journal = self.journal();
        let mut subgraphs = journal.pending.subgraphs(Region::Within(task));
        subgraphs.retain(|subgraph| subgraph.below(task) == Some(1));
        let last = |subgraph: &Address| journal.pending.checkpoints(subgraph).last();
        // If every subgraph has ended, the node itself failed, perhaps by rejecting their results.
        let goes_on = on_retry == OnRetry::Resume
            || (subgraphs.iter().filter_map(last)).any(|it| !it.checkpoint.position.has_ended());
        subgraphs.retain(|subgraph| !(goes_on && last(subgraph).is_some_and(|it| it.resumes)));
        (subgraphs.iter()).try_for_each(|subgraph| forget_subgraph(&mut journal, subgraph))
    }

    fn note_setback(&self, task: Address, setback: Setback) -> Result<(), RunError> {
        let mut journal = self.journal();
        if journal.keeps == Keeps::Nothing {
            return Ok(());
        }
        let number = journal.pending.within(Region::At(&task)).count();
        journal.put(task, Work::Note(number, Note::Setback(setback)))
    }

    fn finish_task(&self, task: &Address, output: SavedOutput) -> Result<(), RunError> {
        let mut journal = self.journal();
        if journal.pending.get(task, Slot::Output).is_some() {
            return Ok(());
        }
        journal.supersede(
            &[Region::Within(task)],
            once_finished,
            task.clone(),
            Work::Output(output),
        )
    }

    fn recall_effect(&self, address: &Address) -> Option<SavedEffect> {
        let journal = self.journal();
        let write = journal.pending.get(address, Slot::Effect)?;
        lock(&self.questions).format_1.skip(write);
        match &write.work {
            Work::Effect(effect) => Some(effect.clone()),
            _ => None,
        }
    }

    fn record_effect(&self, address: Address, effect: SavedEffect) -> Result<(), RunError> {
        self.journal().put(address, Work::Effect(effect))
    }

    fn abandoned_effects(&self) -> &[(String, Value)] {
        &self.abandoned_effects
    }

    fn ask(&self, ask: Ask<'_>) -> Result<Reply, RunError> {
        let (address, found) = {
            let mut journal = self.journal();
            lock(&self.questions).find(&mut journal, &ask)?
        };
        let key = address.last().to_owned();
        // Checking an answer and describing its type run the user's code, so no lock is held here.
        let answer = match found {
            Found::Stored(answer) => {
                return Ok(Reply {
                    key,
                    answer: Some(answer),
                });
            }
            Found::Offered(answer) => match (ask.check_answer)(&answer) {
                Ok(()) => Some(answer),
                Err(cause) => {
                    let message = format!("the answer to `{address}` was refused");
                    let refusal = RunError::from_value(ErrorKind::WrongAnswer, message, cause);
                    let refusal = refusal.at(ask.path, ask.step, Some(ask.id));
                    lock(&self.questions).refusal.get_or_insert(refusal);
                    None
                }
            },
            Found::Nothing => None,
        };
        let (standing, schema) = match &answer {
            Some(answer) => (Standing::Answered(answer.clone()), None),
            None => (Standing::Open, Some((ask.answer_schema)())),
        };
        questions::store(&mut self.journal(), &address, &ask, standing, schema)?;
        Ok(Reply { key, answer })
    }

    fn subgraph_input(
        &self,
        address: &Address,
        graph: &Layout,
    ) -> Result<Option<(u32, Fields)>, RunError> {
        input::load(&self.journal().pending, address, graph)
    }

    fn replace_input(
        &self,
        address: &Address,
        input: Snapshot,
        edit: EditState<'_>,
    ) -> Result<(), RunError> {
        input::replace(&self.journal, address, input, edit)
    }

    fn open_subgraph(
        &self,
        subgraph: SubgraphStart,
        restore: &mut dyn FnMut(SavedGraph<'_>) -> Result<Fit, RunError>,
    ) -> Result<Box<dyn StepRecorder>, RunError> {
        let stored = {
            let (mut journal, address) = (self.journal(), &subgraph.address);
            lock(&self.questions).enter_subgraph(&journal.pending, address);
            // A fallback may call a different graph under the key that the node used for its
            // subgraph.
            let is_another = (journal.pending.checkpoints(address).last())
                .is_some_and(|last| !subgraph.resumes || last.graph != subgraph.layout.name);
            if subgraph.is_retry && is_another {
                forget_subgraph(&mut journal, address)?;
            }
            if subgraph.resumes {
                journal.revise(Region::At(address), mark_as_resuming)?;
            }
            journal.pending.subgraph(address)?
        };
        let mut checkpointer = self.checkpointer(subgraph.layout, Some(subgraph));
        if let Some((last, state)) = stored {
            let fit = restore(SavedGraph {
                step: last.checkpoint.step,
                version: state.version,
                fields: &state.fields,
                frontier: &last.checkpoint.position.after,
                for_parent: &last.for_parent,
            })?;
            checkpointer.snapshots = Snapshots::after(fit, state.cost);
            checkpointer.resume(&last.checkpoint)?;
        }
        Ok(Box::new(checkpointer))
    }
}

/// A subgraph may have been stored by an earlier program, in which it did not go on after a retry.
fn mark_as_resuming(write: &PendingWrite) -> Fate {
    match &write.work {
        Work::Subgraph(stored) if !stored.resumes => {
            let mut marked = stored.clone();
            marked.resumes = true;
            Fate::Replace(Work::Subgraph(marked))
        }
        _ => Fate::Keep,
    }
}

/// Drops all that a subgraph has done, so that it starts afresh.
fn forget_subgraph(journal: &mut Journal, subgraph: &Address) -> Result<(), RunError> {
    journal.revise(
        Region::Within(subgraph),
        |write: &PendingWrite| match &write.work {
            Work::Subgraph(_) | Work::Breakpoint(_) => Fate::Remove,
            // The task itself may have given the same key to an effect or a question.
            _ if write.address == *subgraph => Fate::Keep,
            Work::Question(asked) => Fate::Replace(asked.with_standing(Standing::Closed)),
            _ => Fate::Remove,
        },
    )
}
