//! A reply while it is being streamed, in the same form for every protocol.

use super::calls::Calls;
use super::ending::Ending;
use super::failure::Failure;
use super::ids::MAX_CHAT_ID;
use crate::message::call::{MAX_DEPTH, is_deeper};
use crate::message::reasoning::{Place, Reasoning, Thought};
use crate::message::{Message, Usage};

/// Far more than any model writes, so that a server that never stops cannot fill the memory.
pub(super) const MAX_REPLY_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Draft {
    pub text: String,
    pub calls: Calls,
    /// OpenAI's models refuse in a field of their own.
    pub refusal: String,
    pub usage: Option<Usage>,
    pub ending: Option<Ending>,
    /// Whether the last event has come.
    pub is_closed: bool,
    /// The bytes of reasoning that are kept, here or by the protocol's reader.
    pub reasoning_bytes: usize,
    thoughts: Vec<(Place, Thought)>,
}

impl Draft {
    pub fn here(&self) -> Place {
        Place {
            text: self.text.len(),
            calls: self.calls.len(),
        }
    }

    /// Keeps something that the provider wants back, which stood at `place`.
    pub fn keep(&mut self, place: Place, thought: Thought) {
        self.reasoning_bytes += size_of::<(Place, Thought)>();
        self.thoughts.push((place, thought));
    }

    /// Takes a finish reason, and fails if it means a failure.
    pub fn end(&mut self, reason: &str) -> Result<(), Failure> {
        self.check_refusal()?;
        self.ending = self.ending.max(Some(Ending::of(reason)?));
        Ok(())
    }

    /// Takes a second opinion on how the reply ended, which counts only if its word is known.
    pub fn heed(&mut self, reason: &str) -> Result<(), Failure> {
        self.check_refusal()?;
        self.ending = self.ending.max(Ending::if_known(reason).transpose()?);
        Ok(())
    }

    pub fn check_size(&self) -> Result<(), Failure> {
        let bytes =
            self.text.len() + self.refusal.len() + self.calls.bytes() + self.reasoning_bytes;
        if bytes > MAX_REPLY_BYTES {
            Err(Failure::too_long())
        } else {
            Ok(())
        }
    }

    fn check_refusal(&self) -> Result<(), Failure> {
        if self.refusal.is_empty() {
            Ok(())
        } else {
            Err(Failure::withheld(&self.refusal))
        }
    }

    /// `reasoning` says whose the reply is. The message keeps it only if there is a use for it.
    pub fn finish(self, mut reasoning: Reasoning) -> Result<Message, Failure> {
        self.check_refusal()?;
        let is_cut = self.ending.ok_or_else(Failure::cut_short)? == Ending::Cut;
        let end = self.here();
        let calls = self.calls.finish(is_cut)?;

        (reasoning.places, reasoning.parts) = self.thoughts.into_iter().unzip();
        if reasoning
            .places
            .iter()
            .all(|place| *place == Place::default())
        {
            reasoning.places.clear();
        } else {
            reasoning.places.push(end);
        }
        let is_too_deep =
            |part: &Thought| matches!(part, Thought::Block(json) if is_deeper(json, MAX_DEPTH));
        if reasoning.parts.iter().any(is_too_deep) {
            return Err(Failure::unreadable(format_args!(
                "its reasoning is nested over {MAX_DEPTH} deep"
            )));
        }

        let is_needed = reasoning.afresh
            || !reasoning.parts.is_empty()
            || calls
                .iter()
                .any(|call| call.signatures.is_some() || call.id().len() > MAX_CHAT_ID);
        let mut reply = Message::assistant(self.text)
            .with_usage(self.usage.unwrap_or_else(Usage::unknown))
            .with_truncated(is_cut);
        reply.reasoning = is_needed.then(|| Box::new(reasoning));
        reply.tool_calls = calls;
        Ok(reply)
    }
}
