//! Ids for the messages that prebuilt nodes write.

use graph_runtime::TaskContext;

use crate::Message;
use crate::live::Live;

/// Gives `message` the id that it is stored under. In a live run that is the id that it was streamed
/// with, unless a hook has answered with a message that the conversation already has.
pub(super) fn with_own_id(message: Message, ctx: &TaskContext, history: &[Message]) -> Message {
    match (Live::of(ctx), message.id()) {
        (None, _) => with_stable_id(message, ctx, history),
        (Some(_), id @ Some(_)) if history.iter().all(|earlier| earlier.id() != id) => message,
        (Some(live), _) => message.with_id((live.new_id)()),
    }
}

/// Gives `message` an id that follows from where it was written. The id is unique, and yet the same in
/// every run of a test.
pub(super) fn with_stable_id(message: Message, ctx: &TaskContext, history: &[Message]) -> Message {
    let key = ctx.idempotency_key();
    // Only this key tells one lap of an outer graph from the next. Its first part is a random number
    // for the run, as the test `ids_differ_from_lap_to_lap_but_not_from_run_to_run` checks.
    let task = key.split_once('/').map_or(&*key, |(_, task)| task);
    let last_id = history.iter().rev().find_map(Message::id);
    let last_text = history.last().map(Message::text);
    let place = (
        task,
        history.len(),
        last_id,
        last_text,
        message.call_id(),
        message.text(),
    );
    let id = fingerprint(&format!("{place:?}"));
    message.with_id(id)
}

/// A hash for storing. It is FNV-1a, since the standard hasher may change between releases.
pub(super) fn fingerprint(text: &str) -> String {
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016x}")
}
