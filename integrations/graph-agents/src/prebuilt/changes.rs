//! How one version of a conversation differs from another.

use std::collections::HashMap;

use crate::Message;

/// What was written to a conversation. Messages may also have been removed, so position alone does not
/// tell which are new.
#[derive(Default)]
pub(super) struct Changes {
    /// The messages that have taken the place of others with the same ids.
    pub replaced: Vec<Message>,
    pub added: Vec<Message>,
}

impl Changes {
    pub fn between(before: &[Message], after: Vec<Message>) -> Self {
        let mut by_id: HashMap<_, Vec<_>> = HashMap::new();
        for message in before {
            by_id.entry(message.id()).or_default().push(message);
        }
        let without_id = by_id.remove(&None).unwrap_or_default();
        let (mut unmatched, mut changes) = (&without_id[..], Self::default());
        for message in after {
            if message.id().is_none() {
                match unmatched.iter().position(|&old| *old == message) {
                    Some(at) => unmatched = &unmatched[at + 1..],
                    None => changes.added.push(message),
                }
                continue;
            }
            match by_id
                .get(&message.id.as_deref())
                .map(|old| old.contains(&&message))
            {
                Some(true) => {}
                Some(false) => changes.replaced.push(message),
                None => changes.added.push(message),
            }
        }
        changes
    }

    /// The messages that an `upsert` field needs in order to make these changes.
    pub fn into_messages(mut self) -> Vec<Message> {
        self.replaced.append(&mut self.added);
        self.replaced
    }
}

/// Carries an edit of a member's input, from `old` to `new`, into the conversation that the member has
/// made of that input so far. Where both have changed a message, the edit wins.
pub(super) fn carry_edit(old: &[Message], new: &[Message], current: &mut Vec<Message>) {
    let appended = match new.strip_prefix(old) {
        Some(appended) => appended.to_vec(),
        None => {
            let removed = Changes::between(current, old.to_vec()).added;
            let own = Changes::between(old, std::mem::take(current));
            current.extend(new.iter().filter(|it| !removed.contains(it)).cloned());
            let is_unedited = |message: &Message| old.contains(message);
            for message in own.replaced {
                let place = current.iter_mut().find(|it| it.id() == message.id());
                if let Some(place) = place.filter(|place| is_unedited(place)) {
                    *place = message;
                }
            }
            own.added
        }
    };
    for message in appended {
        upsert(current, message);
    }
}

pub(super) fn upsert(messages: &mut Vec<Message>, message: Message) {
    let is_same = |old: &&mut Message| old.id().is_some() && old.id() == message.id();
    match messages.iter_mut().find(is_same) {
        Some(old) => *old = message,
        None => messages.push(message),
    }
}
