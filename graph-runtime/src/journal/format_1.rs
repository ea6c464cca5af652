//! Reads the questions and answers that were stored in format 1, which did not record a question's
//! site: the place in its task where it was asked.
//!
//! Format 1 named questions `key`, `key#2` and so on, in the order in which one run of the task
//! asked them. A later run skips each recorded `once` along with the questions inside it, so
//! counting again would give earlier answers to later questions. This reader uses the order of the
//! pending writes instead: an unclaimed answer that is older than a skipped `once` was most likely
//! given inside that `once`.

use std::collections::HashMap;

use super::{
    Journal,
    pending::{Fate, PendingWrites, Region, Slot},
};
use crate::{
    Origin, RunError,
    record::pending::{Asked, Breakpoint, PendingWrite, Standing, Work},
    task::recorder::Ask,
    topology::address::Address,
};

#[derive(Default)]
pub(super) struct Reader {
    /// The number of the newest `once` that each task has skipped.
    skipped: HashMap<Address, u64>,
}

impl Reader {
    pub fn skip(&mut self, effect: &PendingWrite) {
        let newest = self.skipped.entry(effect.address.parent()).or_default();
        *newest = effect.number.max(*newest);
    }

    /// Finds the format 1 record that belongs to `ask`, rewrites it with its site, and returns its
    /// address. An answer cannot be checked against its question, which format 1 did not keep.
    pub fn adopt(&self, journal: &mut Journal, ask: &Ask<'_>) -> Result<Option<Address>, RunError> {
        let Some(write) = self.find(journal, ask) else {
            return Ok(None);
        };
        let address = write.address.clone();
        let asked = match write.work.clone() {
            Work::Question(asked) => Asked {
                site: Some(ask.site.clone()),
                ..*asked
            },
            Work::Format1Answer(answer) => Asked {
                standing: Standing::Answered(answer),
                ..Asked::new(&address, ask)
            },
            _ => return Ok(None),
        };
        journal.put(address.clone(), Work::Question(Box::new(asked)))?;
        Ok(Some(address))
    }

    fn find<'a>(&self, journal: &'a Journal, ask: &Ask<'_>) -> Option<&'a PendingWrite> {
        let pending = &journal.pending;
        let same_key = (1..).map_while(|count| pending.get(&ask.address(count), Slot::Question(0)));
        let same_key = Vec::from_iter(same_key);
        // When effects run concurrently, as tools do, one may finish after another's question was
        // answered. That answer still counts if its key is unique and the run has not yet reached
        // the question at which it paused.
        let is_side_by_side = || {
            let mut questions = pending.questions(Region::Within(&ask.task));
            same_key.len() == 1
                && questions.any(|(_, asked)| asked.site.is_none() && asked.awaits_answer())
        };
        let skipped = self.skipped.get(&ask.task).copied().unwrap_or_default();
        let unclaimed = same_key.iter().copied().filter(|write| match &write.work {
            Work::Question(asked) => asked.site.is_none(),
            _ => write.number > skipped || is_side_by_side(),
        });
        let asks_something_else = |write: &&PendingWrite| matches!(&write.work, Work::Question(asked) if !asked.question.is_same_as(ask.question));
        unclaimed.min_by_key(asks_something_else)
    }
}

/// Marks open questions as outdated if no run has followed the last edit. Format 1 left them open.
pub(crate) fn outdate_after_edit(pending: &mut PendingWrites, origin: Origin) {
    let breakpoint = pending.work(Address::ROOT, Slot::Breakpoint);
    if matches!(origin, Origin::Edit | Origin::Fork)
        && matches!(
            breakpoint,
            Some(Work::Breakpoint(Breakpoint::Reached | Breakpoint::Edited))
        )
    {
        pending.revise(Region::ALL, |write| match &write.work {
            Work::Question(asked) if asked.site.is_none() && asked.standing == Standing::Open => {
                Fate::Replace(asked.with_standing(Standing::Outdated))
            }
            _ => Fate::Keep,
        });
    }
}
