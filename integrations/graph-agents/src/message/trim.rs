use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::{Message, Role};

/// How much of a conversation [`trim`] keeps.
#[derive(Clone)]
pub struct Budget {
    limit: usize,
    cost: Arc<dyn Fn(&Message) -> usize + Send + Sync>,
}

impl Budget {
    /// At most so many messages.
    pub fn messages(limit: usize) -> Self {
        Self::measured(limit, |_| 1)
    }

    /// About so many tokens, estimated as one for every four bytes, and four for each message.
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

    /// At most `limit`, by your own measure, such as a tokenizer's.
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
/// A tool's result is never parted from its call. The system messages and the user message that
/// opened the oldest kept turn stay, and count against the budget. So does the last message, even
/// if the budget is too small for it.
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
    let is = |role, index: usize| messages[index].role() == role;
    let cost = |index: usize| (budget.cost)(&messages[index]);
    let (system, spoken): (Vec<_>, Vec<_>) =
        (0..messages.len()).partition(|&i| is(Role::System, i));
    let users: Vec<_> = spoken
        .iter()
        .copied()
        .filter(|&i| is(Role::User, i))
        .collect();
    let opener = |cut| {
        users[..users.partition_point(|&user| user <= cut)]
            .last()
            .copied()
    };

    let mut spent = system.into_iter().map(cost).fold(0, usize::saturating_add);
    let mut cut = None;
    let whole = whole_from(messages);
    for index in spoken.into_iter().rev() {
        spent = spent.saturating_add(cost(index));
        if !whole[index] {
            continue;
        }
        let opening = opener(index).filter(|&user| user < index).map_or(0, cost);
        if cut.is_none() || spent.saturating_add(opening) <= budget.limit {
            cut = Some(index);
        } else if spent > budget.limit {
            break;
        }
    }

    let cut = cut.unwrap_or(0);
    let opener = opener(cut);
    (0..messages.len())
        .filter(|&index| index >= cut || is(Role::System, index) || Some(index) == opener)
        .map(|index| messages[index].clone())
        .collect()
}

/// For each position, whether every result from there on has its call from there on too.
fn whole_from(messages: &[Message]) -> Vec<bool> {
    // A result whose call is gone already must not stop all trimming.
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
