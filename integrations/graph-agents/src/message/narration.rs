//! The user messages that the library writes into a request, and how to tell them from a person's.
//!
//! Their text is their only mark, because users' recordings hold requests exactly as they are.

use super::{Message, Role, ToolCall};

const GO_ON: &str = "Continue.";

/// Every supervisor's name ends with this.
pub(crate) const SUPERVISOR: &str = "supervisor";

/// Tells a model what another agent said.
pub(crate) fn said(agent: &str, text: &str) -> Message {
    Message::user(format!("[{agent} said] {text}")).with_name(agent)
}

/// Tells a model what another agent did.
pub(crate) fn called(agent: &str, call: &ToolCall, result: &str) -> Message {
    Message::user(format!("[{agent} called {call}] {result}")).with_name(agent)
}

/// Ends a request that would otherwise end with the model's own words, which providers refuse.
pub(crate) fn go_on() -> Message {
    Message::user(GO_ON)
}

/// Whether the message is one in which a person asks for something.
pub(crate) fn is_question(message: &Message) -> bool {
    message.role() == Role::User && message.text() != GO_ON && deed(message).is_none()
}

/// Whether the message tells of a supervisor that gave a member its task.
pub(crate) fn is_assignment(message: &Message) -> bool {
    message
        .name()
        .is_some_and(|name| name.ends_with(SUPERVISOR))
        && deed(message).is_some_and(|deed| deed.starts_with(" said] @"))
}

/// The text after the agent's name, if the message is from [`said`] or [`called`].
fn deed(message: &Message) -> Option<&str> {
    let deed = message
        .text()
        .strip_prefix('[')?
        .strip_prefix(message.name()?)?;
    (deed.starts_with(" said] ") || deed.starts_with(" called ")).then_some(deed)
}
