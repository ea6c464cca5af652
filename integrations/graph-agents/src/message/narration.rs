//! The user messages that the library writes into a request, and how to tell them from a person's.
//!
//! Their text is their only mark, because users' recordings hold requests exactly as they are.

use super::{Message, Role, ToolCall};

const GO_ON: &str = "Continue.";

const SUMMARY: &str = "[A summary of the conversation so far] ";

/// Every supervisor's name ends with this.
pub(crate) const SUPERVISOR: &str = "supervisor";

/// Tells a model what another agent said.
pub(crate) fn said(agent: &str, message: &Message) -> Message {
    let told = Message::user(format!("[{agent} said] {}", message.text()));
    with_files_of(told.with_name(agent), message)
}

/// Tells a model what another agent did.
pub(crate) fn called(agent: &str, call: &ToolCall, result: &Message) -> Message {
    let told = Message::user(format!("[{agent} called {call}] {}", result.text()));
    with_files_of(told.with_name(agent), result)
}

/// Tells a model of the messages that it no longer sees.
pub(crate) fn summary(text: &str) -> Message {
    Message::user(format!("{SUMMARY}{text}")).with_name("summary")
}

/// Gives a message that tells of another the files of that other.
pub(crate) fn with_files_of(told: Message, original: &Message) -> Message {
    (original.files().iter().cloned()).fold(told, Message::with_file)
}

/// Ends a request that would otherwise end with the model's own words, which providers refuse.
pub(crate) fn go_on() -> Message {
    Message::user(GO_ON)
}

/// Whether the message is one in which a person asks for something.
pub(crate) fn is_question(message: &Message) -> bool {
    let is_ours = message.text() == GO_ON || deed(message).is_some() || is_summary(message);
    message.role() == Role::User && !is_ours
}

/// Whether the message is from [`summary`].
pub(crate) fn is_summary(message: &Message) -> bool {
    message.name() == Some("summary") && message.text().starts_with(SUMMARY)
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
