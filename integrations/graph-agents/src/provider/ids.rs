//! Gives a conversation's calls ids that a provider accepts.

use std::collections::{HashMap, HashSet};

use crate::message::ToolCall;

/// The longest call id that every chat server takes. A longer one goes back only to its maker.
pub(super) const MAX_CHAT_ID: usize = 40;

/// The start of the ids that are made up for Gemini's calls, which have none of their own.
pub(super) const MADE_UP_ID: &str = "call#";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum IdRule {
    Any,
    /// Repeats are allowed, since some models read meaning into their own ids.
    Short,
    /// Each is new, and has up to 64 letters, digits, `_` and `-`.
    Plain,
    NineCharacters,
}

/// The ids of a conversation's calls, as they are sent. Another provider may have written them, or
/// a server that starts from the same id in every reply.
pub(super) struct Ids<'a> {
    rule: IdRule,
    latest: HashMap<&'a str, (String, &'a ToolCall)>,
    sent: HashSet<String>,
}

impl<'a> Ids<'a> {
    pub fn new(rule: IdRule) -> Self {
        Self {
            rule,
            latest: HashMap::new(),
            sent: HashSet::new(),
        }
    }

    pub fn assign(&mut self, call: &'a ToolCall, is_own: bool) -> String {
        let mut id = call.id().to_owned();
        let mut number = self.sent.len();
        let mut is_fit = self.accepts(&id, is_own);
        while !is_fit {
            number += 1;
            id = match self.rule {
                IdRule::NineCharacters => format!("c{number:08}"),
                _ => format!("call_{number}"),
            };
            is_fit = !self.sent.contains(&id);
        }
        self.sent.insert(id.clone());
        self.latest.insert(call.id(), (id.clone(), call));
        id
    }

    fn accepts(&self, id: &str, is_own: bool) -> bool {
        let is_made_of = |signs: &[u8]| {
            id.bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || signs.contains(&byte))
        };
        match self.rule {
            IdRule::Any => true,
            IdRule::Short => {
                !id.is_empty() && (is_own || id.len() <= MAX_CHAT_ID && !id.starts_with(MADE_UP_ID))
            }
            IdRule::Plain => {
                (1..=64).contains(&id.len()) && is_made_of(b"_-") && !self.sent.contains(id)
            }
            IdRule::NineCharacters => id.len() == 9 && is_made_of(b"") && !self.sent.contains(id),
        }
    }

    /// The latest call that was stored with this id, and the id that it was sent with.
    pub fn call(&self, stored: &str) -> Option<(&str, &'a ToolCall)> {
        self.latest
            .get(stored)
            .map(|(id, call)| (id.as_str(), *call))
    }
}
