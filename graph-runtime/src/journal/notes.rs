//! What a journal keeps, beyond what a run needs, for the thread's transcript.

use super::pending::{PendingWrites, Region};
use crate::{
    Value,
    record::{
        log::{Answer, Note},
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
