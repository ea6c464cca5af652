use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::narration::{is_assignment, is_question};
use super::{Message, Role};

/// How much of a conversation [`trim`] keeps.
#[derive(Clone)]
pub struct Budget {
    limit: usize,
    cost: Arc<dyn Fn(&Message) -> usize + Send + Sync>,
}

impl Budget {
    /// Keeps at most `limit` messages.
    pub fn messages(limit: usize) -> Self {
        Self::measured(limit, |_| 1)
    }

    /// Keeps about `limit` tokens, estimated as one for every four bytes, and four for each message.
    pub fn tokens(limit: usize) -> Self {
        Self::measured(limit, |message| {
            let calls: usize = message
                .calls()
                .iter()
                .map(|call| call.to_string().len())
                .sum();
            4 + (message.text().len() + calls).div_ceil(4)
        })
    }

    /// Keeps at most `limit`, by your own measure, such as a tokenizer's.
    pub fn measured(
        limit: usize,
        cost: impl Fn(&Message) -> usize + Send + Sync + 'static,
    ) -> Self {
        let cost = Arc::new(cost);
        Self { limit, cost }
    }
}

impl fmt::Debug for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Budget")
            .field("limit", &self.limit)
            .finish_non_exhaustive()
    }
}

/// The newest messages that fit the budget, as a conversation that providers accept.
///
/// A tool's result is never parted from its call. Some messages always stay, and count against the
/// budget: the system messages, the person's last question, a supervisor's last task for it, and the user
/// message that opened the oldest kept turn. So does the last message, even if the budget is too small.
///
/// ```
/// use graph_agents::{Budget, Message, trim};
///
/// let chat = [
///     Message::system("Be brief."),
///     Message::user("Hi."),
///     Message::assistant("Hello."),
///     Message::user("Bye."),
/// ];
/// assert_eq!(trim(&chat, &Budget::messages(2)), [chat[0].clone(), chat[3].clone()]);
/// ```
pub fn trim(messages: &[Message], budget: &Budget) -> Vec<Message> {
    let cost = |index: usize| (budget.cost)(&messages[index]);
    let question = messages.iter().rposition(is_question);
    let assignment = (messages.iter().rposition(is_assignment)).filter(|&at| Some(at) > question);
    let is_pinned = |index: usize| {
        messages[index].role() == Role::System || [question, assignment].contains(&Some(index))
    };
    let users: Vec<_> = (0..messages.len())
        .filter(|&i| messages[i].role() == Role::User)
        .collect();
    let opener = |cut| {
        users[..users.partition_point(|&user| user <= cut)]
            .last()
            .copied()
    };

    let pinned = (0..messages.len()).filter(|&index| is_pinned(index));
    let mut spent = pinned.map(cost).fold(0, usize::saturating_add);
    let unpinned_cost = |index| if is_pinned(index) { 0 } else { cost(index) };
    let mut cut = None;
    let is_safe_cut = safe_cuts(messages);
    for index in (0..messages.len())
        .rev()
        .filter(|&i| messages[i].role() != Role::System)
    {
        spent = spent.saturating_add(unpinned_cost(index));
        if !is_safe_cut[index] {
            continue;
        }
        let opening = opener(index)
            .filter(|&user| user < index)
            .map_or(0, unpinned_cost);
        if cut.is_none() || spent.saturating_add(opening) <= budget.limit {
            cut = Some(index);
        } else if spent > budget.limit {
            break;
        }
    }

    let cut = cut.unwrap_or(0);
    let opener = opener(cut);
    (0..messages.len())
        .filter(|&index| index >= cut || is_pinned(index) || Some(index) == opener)
        .map(|index| messages[index].clone())
        .collect()
}

/// Tells for each position whether a cut there would keep the call of every result that it keeps.
fn safe_cuts(messages: &[Message]) -> Vec<bool> {
    // A result whose call is already gone must not stop all trimming.
    let mut called = HashSet::new();
    let answers: Vec<_> = (messages.iter())
        .map(|message| {
            called.extend(message.calls().iter().map(|call| call.id()));
            message.call_id().filter(|id| called.contains(id))
        })
        .collect();

    let mut open = HashSet::new();
    let mut whole = vec![false; messages.len()];
    for (index, message) in messages.iter().enumerate().rev() {
        open.extend(answers[index]);
        for call in message.calls() {
            open.remove(call.id());
        }
        whole[index] = open.is_empty();
    }
    whole
}
