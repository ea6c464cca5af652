//! What a journal keeps, beyond what a run needs, for the thread's transcript.

use super::{
    Journal,
    pending::{Fate, PendingWrites, Region},
};
use crate::{
    RunError, Value,
    record::{
        log::{Answer, Log, Note, SubgraphStep},
        pending::{Standing, Work},
    },
    topology::address::Address,
};

/// How much a journal keeps for a transcript.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Keeps {
    /// The journal does not belong to a thread, so nobody can ask for its transcript.
    #[default]
    Nothing,
    AllButAnswers,
    All,
}

impl Journal {
    /// Notes a subgraph's step, unless the notes are already more than a log may hold.
    pub(super) fn note_step(&mut self, at: Address, step: SubgraphStep) -> Result<(), RunError> {
        let note = Note::Step(Box::new(step));
        self.noted += note.size();
        if self.noted > Log::MAX_SIZE {
            return Ok(());
        }
        self.put(at, Work::Note(0, note))
    }

    /// The notes for the log of the step that has just ended. A subgraph is told whole or not at all.
    pub(super) fn notes_of_step(&self) -> Vec<(Address, Note)> {
        let mut notes = self.pending.notes(self.keeps);
        notes.retain(|(_, note)| self.noted <= Log::MAX_SIZE || !matches!(note, Note::Step(_)));
        notes
    }

    /// Takes the answers out of pending writes that are being left behind, if answers are not kept.
    pub(super) fn forget_answers(&mut self) -> Result<(), RunError> {
        if self.keeps != Keeps::AllButAnswers {
            return Ok(());
        }
        self.revise(Region::ALL, |write| match &write.work {
            Work::Question(asked) if matches!(asked.standing, Standing::Answered(_)) => {
                Fate::Replace(asked.with_standing(Standing::Closed))
            }
            work => Fate::remove_if(matches!(work, Work::Format1Answer(_))),
        })
    }
}

impl PendingWrites {
    /// What has happened so far within the tasks of the step.
    pub fn notes(&self, keeps: Keeps) -> Vec<(Address, Note)> {
        let answer = |answer: &Value| match keeps {
            Keeps::All => Answer::Given(answer.clone()),
            Keeps::AllButAnswers | Keeps::Nothing => Answer::Forgotten,
        };
        let notes = self.within(Region::ALL).filter_map(|write| {
            let note = match &write.work {
                Work::Note(_, note) => note.clone(),
                Work::Format1Answer(given) => Note::Question(None, answer(given)),
                Work::Question(asked) => {
                    let answer = match &asked.standing {
                        Standing::Answered(given) => answer(given),
                        Standing::Open | Standing::Outdated | Standing::Closed => Answer::Missing,
                    };
                    Note::Question(Some(asked.question.clone()), answer)
                }
                _ => return None,
            };
            Some((write.address.clone(), note))
        });
        notes.collect()
    }
}
