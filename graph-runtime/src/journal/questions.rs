//! Decides which answer, if any, belongs to a question that a node asks.
//!
//! An answer belongs to one site, which is the place in a task where a question is asked, and to
//! the value that was shown there. Each site has one address, which is made from the question's key
//! when it is first asked. Each different value asked at a site is a revision with an id of its
//! own.

use std::collections::{HashMap, HashSet};

use super::{
    Journal, format_1,
    pending::{Fate, PendingWrites, Region},
};
use crate::{
    RunError, Value,
    record::pending::{Asked, PendingWrite, Standing, Work},
    task::recorder::{Ask, Timer},
    topology::address::Address,
};

/// What one run knows about questions, beyond what is stored.
#[derive(Default)]
pub(crate) struct Questions {
    /// The answers that were given to this run. Each is stored once its node has accepted it.
    pub offers: HashMap<Address, Offer>,
    /// The error for the first answer that its node could not read.
    pub refusal: Option<RunError>,
    /// The questions whose task has started again, and has not yet asked them again.
    unasked: HashSet<Address>,
    pub(super) format_1: format_1::Reader,
}

pub(crate) struct Offer {
    pub answer: Value,
    /// The question's value as it was shown. It is `None` for an answer by key that follows an
    /// edit, and that answer goes to whatever is asked next at its site.
    pub shown: Option<Value>,
}

pub(super) enum Found {
    Stored(Value),
    Offered(Value),
    Nothing,
}

impl Questions {
    /// Whether `task` is to stay paused, because this run brings answers but none for it.
    pub(super) fn start_task(&mut self, pending: &PendingWrites, task: &Address) -> bool {
        let waiting =
            || (pending.questions(Region::Within(task))).filter(|(_, asked)| asked.awaits_answer());
        let is_left_alone = |(address, asked): (&Address, &Asked)| {
            asked.standing == Standing::Open
                && !self.offers.contains_key(address)
                && !asked.timer.is_some_and(Timer::has_passed)
        };
        if !self.offers.is_empty() && waiting().next().is_some() && waiting().all(is_left_alone) {
            return true;
        }
        (self.unasked).extend(waiting().map(|(address, _)| address.clone()));
        false
    }

    /// Removes the subgraph's questions from `unasked`. The subgraph's own tasks add theirs back
    /// when they start again.
    pub(super) fn enter_subgraph(&mut self, pending: &PendingWrites, subgraph: &Address) {
        for (address, _) in pending.questions(Region::Within(subgraph)) {
            if address != subgraph {
                self.unasked.remove(address);
            }
        }
    }

    /// Closes the questions that were not asked again, once the run has paused. A run that stops
    /// sooner leaves them open, so that the same answer can be given again.
    pub(super) fn close_unasked(&mut self, journal: &mut Journal) -> Result<(), RunError> {
        journal.revise(Region::ALL, |write| match &write.work {
            Work::Question(asked)
                if asked.awaits_answer() && self.unasked.contains(&write.address) =>
            {
                Fate::Replace(asked.with_standing(Standing::Closed))
            }
            _ => Fate::Keep,
        })
    }

    /// Gives the address of the question's site, and any answer to this very question.
    pub(super) fn find(
        &mut self,
        journal: &mut Journal,
        ask: &Ask<'_>,
    ) -> Result<(Address, Found), RunError> {
        let known = journal.pending.question_at(&ask.task, &ask.site).cloned();
        let address = match known {
            Some(address) => address,
            None => match self.format_1.adopt(journal, ask)? {
                Some(address) => address,
                None => free_address(&journal.pending, ask),
            },
        };
        let stored = (journal.pending.questions(Region::At(&address))).find_map(|(_, asked)| {
            match &asked.standing {
                Standing::Answered(answer) if asked.question.is_same_as(ask.question) => {
                    Some(answer)
                }
                _ => None,
            }
        });
        if let Some(answer) = stored {
            return Ok((address, Found::Stored(answer.clone())));
        }
        self.unasked.remove(&address);
        let offer = self.offers.get_mut(&address).filter(|offer| {
            (offer.shown.as_ref()).is_none_or(|shown| shown.is_same_as(ask.question))
        });
        let offered = offer.map(|offer| {
            offer.shown = Some(ask.question.clone());
            offer.answer.clone()
        });
        let answer = offered.or_else(|| default_if_due(&journal.pending, &address, ask));
        Ok((address, answer.map_or(Found::Nothing, Found::Offered)))
    }
}

fn default_if_due(pending: &PendingWrites, address: &Address, ask: &Ask<'_>) -> Option<Value> {
    let deadline = ask.deadline.as_ref()?;
    let running =
        (pending.questions(Region::At(address))).find_map(|(_, asked)| asked.timer_for(ask));
    running
        .unwrap_or(deadline.timer)
        .has_passed()
        .then(|| deadline.default.clone())
}

/// The first of `key`, `key#2` and so on that the task has not given to another site.
fn free_address(pending: &PendingWrites, ask: &Ask<'_>) -> Address {
    let mut count = ask.uses;
    loop {
        let address = ask.address(count);
        if pending.exchanges(Region::At(&address)).next().is_none() {
            return address;
        }
        count += 1;
    }
}

/// Stores the question at its `address`. If it differs from the last one there, it takes a new id.
pub(super) fn store(
    journal: &mut Journal,
    address: &Address,
    ask: &Ask<'_>,
    standing: Standing,
    answer_schema: Option<Value>,
) -> Result<(), RunError> {
    let mut asked = Asked {
        standing,
        answer_schema,
        ..Asked::new(address, ask)
    };
    let last = journal.pending.questions(Region::At(address)).last();
    match last.map(|(_, last)| last) {
        Some(last) if last.question.is_same_as(ask.question) => {
            (asked.revision, asked.id) = (last.revision, last.id.clone());
            asked.replaces = last.replaces.clone();
            asked.timer = last.timer_for(ask).or(asked.timer);
        }
        Some(last) => {
            asked.revision = last.revision.saturating_add(1);
            asked.id = Some(marked_id(journal, address, asked.revision));
            asked.replaces = Some(last.id(address));
        }
        None => asked.id = (journal.tip.reuses_ids).then(|| marked_id(journal, address, 0)),
    }
    // Earlier answers stay, since a later attempt or a fallback may be what asks something else.
    let drop_unanswered = |write: &PendingWrite| match &write.work {
        Work::Question(earlier) => {
            Fate::remove_if(!matches!(earlier.standing, Standing::Answered(_)))
        }
        _ => Fate::Keep,
    };
    let work = Work::Question(Box::new(asked));
    journal.supersede(
        &[Region::At(address)],
        drop_unanswered,
        address.clone(),
        work,
    )
}

/// Makes an id that no other question of the thread has had. The id includes the checkpoint's
/// number. A driver's journal has no checkpoints, so it uses the run's nonce instead.
fn marked_id(journal: &Journal, address: &Address, revision: u32) -> String {
    let series = match journal.tip.id {
        0 => journal.tip.nonce >> 32,
        checkpoint => checkpoint,
    };
    format!("{address}@{series}.{revision}")
}
