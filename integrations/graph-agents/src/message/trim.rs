use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::narration::{is_assignment, is_question, is_summary};
use super::{Message, Role};

/// What an image or a PDF is taken to cost. Providers count them in many ways.
const TOKENS_PER_FILE: usize = 1500;

/// How much of a conversation [`trim`] keeps, or how much of it a model sees before it is summarised.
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

    /// Keeps about `limit` tokens, estimated as one for every four bytes, four for each message, and
    /// 1,500 for each file.
    pub fn tokens(limit: usize) -> Self {
        Self::measured(limit, Self::estimate)
    }

    /// Keeps at most `limit`, by your own measure, such as a tokenizer's.
    pub fn measured(
        limit: usize,
        cost: impl Fn(&Message) -> usize + Send + Sync + 'static,
    ) -> Self {
        let cost = Arc::new(cost);
        Self { limit, cost }
    }

    pub(crate) fn estimate(message: &Message) -> usize {
        let calls = message.calls().iter().map(|call| call.to_string().len());
        let bytes = message.text().len() + calls.sum::<usize>();
        4 + bytes.div_ceil(4) + TOKENS_PER_FILE * message.files().len()
    }

    pub(crate) fn halved(&self) -> Self {
        let (limit, cost) = (self.limit / 2, self.cost.clone());
        Self { limit, cost }
    }

    pub(crate) fn fits(&self, messages: &[Message]) -> bool {
        let costs = messages.iter().map(&*self.cost);
        costs.fold(0, usize::saturating_add) <= self.limit
    }

    /// How many of the oldest messages fit, without parting a result from its call, which it must
    /// directly follow. The first always fits.
    pub(crate) fn piece(&self, messages: &[Message]) -> usize {
        let (mut spent, mut length) = (0, 0);
        for exchange in messages.chunk_by(|_, next| next.role() == Role::Tool) {
            spent = (exchange.iter().map(&*self.cost)).fold(spent, usize::saturating_add);
            if spent > self.limit && length > 0 {
                break;
            }
            length += exchange.len();
        }
        length
    }

    /// Where the newest messages that fit begin.
    pub(crate) fn cut(&self, messages: &[Message]) -> usize {
        let cost = |index: usize| (self.cost)(&messages[index]);
        let pins = Pins::new(messages);
        let pinned = (0..messages.len()).filter(|&index| pins.holds(index));
        let mut spent = pinned.map(cost).fold(0, usize::saturating_add);
        let unpinned_cost = |index| if pins.holds(index) { 0 } else { cost(index) };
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
            let opener = pins.opener(index).filter(|&user| user < index);
            let opening = opener.map_or(0, unpinned_cost);
            if cut.is_none() || spent.saturating_add(opening) <= self.limit {
                cut = Some(index);
            } else if spent > self.limit {
                break;
            }
        }
        cut.unwrap_or(0)
    }

    /// The messages from `cut` on, and the earlier ones that always stay.
    pub(crate) fn kept(messages: &[Message], cut: usize) -> Vec<Message> {
        let pins = Pins::new(messages);
        let opener = pins.opener(cut);
        (0..messages.len())
            .filter(|&index| index >= cut || pins.holds(index) || Some(index) == opener)
            .map(|index| messages[index].clone())
            .collect()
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
    Budget::kept(messages, budget.cut(messages))
}

/// The messages that stay wherever the cut is.
struct Pins<'a> {
    messages: &'a [Message],
    question: Option<usize>,
    assignment: Option<usize>,
    users: Vec<usize>,
}

impl<'a> Pins<'a> {
    fn new(messages: &'a [Message]) -> Self {
        let question = messages.iter().rposition(is_question);
        let assignment = messages.iter().rposition(is_assignment);
        let users = (0..messages.len()).filter(|&i| messages[i].role() == Role::User);
        Self {
            messages,
            question,
            assignment: assignment.filter(|&at| Some(at) > question),
            users: users.collect(),
        }
    }

    fn holds(&self, index: usize) -> bool {
        let message = &self.messages[index];
        message.role() == Role::System
            || is_summary(message)
            || [self.question, self.assignment].contains(&Some(index))
    }

    /// The user message that opened the turn in which `cut` falls.
    fn opener(&self, cut: usize) -> Option<usize> {
        let before = self.users.partition_point(|&user| user <= cut);
        self.users[..before].last().copied()
    }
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
