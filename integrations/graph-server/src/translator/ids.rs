//! Gives ids to the messages that a node makes by itself.

use std::{
    any::Any,
    collections::HashMap,
    mem,
    sync::{Mutex, MutexGuard, PoisonError},
};

use graph_agents::{Message, Role};
use graph_runtime::{Path, TaskContext, TaskId};

use crate::dialect::new_message_id;

/// A task's graph, the task, its step and its attempt.
pub(super) type Attempt = (Path, TaskId, u64, u32);

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Stream,
    Store,
}

/// A node that emits its own tokens, and then writes a reply with no id, is seen from two sides, in either
/// order. The first side to ask leaves its id here for the other.
#[derive(Default)]
pub(crate) struct MessageIds(Mutex<HashMap<Attempt, (Side, String)>>);

impl MessageIds {
    fn waiting(&self) -> MutexGuard<'_, HashMap<Attempt, (Side, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn claim(&self, attempt: Attempt, side: Side) -> String {
        let mut waiting = self.waiting();
        match waiting.remove(&attempt) {
            Some((other, id)) if other != side => id,
            _ => {
                let id = new_message_id();
                waiting.insert(attempt, (side, id.clone()));
                id
            }
        }
    }

    pub(super) fn for_tokens(&self, attempt: Attempt) -> String {
        self.claim(attempt, Side::Stream)
    }

    pub(super) fn forget(&self, attempt: &Attempt) {
        self.waiting().remove(attempt);
    }

    /// Names the messages in a value that `task` writes. Its tokens are taken to be those of its last reply.
    pub fn name(&self, task: &TaskContext, written: &mut dyn Any) {
        let mut attempt = Some((task.path().clone(), task.id(), task.step(), task.attempt()));
        let messages = messages_in(written).iter_mut().rev();
        for message in messages.filter(|message| message.id().is_none()) {
            let streamed = attempt.take_if(|_| message.role() == Role::Assistant);
            let id =
                streamed.map_or_else(new_message_id, |attempt| self.claim(attempt, Side::Store));
            *message = mem::replace(message, Message::user("")).with_id(id);
        }
    }
}

fn messages_in(value: &mut dyn Any) -> &mut [Message] {
    if value.is::<Message>() {
        value.downcast_mut().map_or(&mut [], std::slice::from_mut)
    } else if value.is::<Option<Message>>() {
        value.downcast_mut().map_or(&mut [], Option::as_mut_slice)
    } else {
        value
            .downcast_mut::<Vec<_>>()
            .map_or(&mut [], Vec::as_mut_slice)
    }
}
