//! What a turn has spent. The count is kept in the turn's messages, so it is as durable as they are.

use std::error::Error;

use graph_runtime::{BoxError, Result, TaskContext};

use super::view::exchanges;
use crate::limits::Allowance;
use crate::message::mark::Tally;
use crate::{Limits, Message, ModelError, Role, meter};

/// Holds `work` to what `history` leaves of the limits. Gives its result, and what it spent if there
/// are any limits. With a `log_key`, that includes what it spent before a pause or a failure.
pub(super) async fn limited<T>(
    task: &TaskContext,
    limits: Limits,
    history: &[Message],
    log_key: Option<String>,
    work: impl Future<Output = Result<T>>,
) -> Result<(T, Tally)> {
    if limits == Limits::new() {
        return Ok((work.await?, Tally::default()));
    }
    let allowance = Allowance::new(limits, spent_in_turn(history));
    let log_key = log_key.map(|key| format!("limits of {key}"));
    meter::limit(task, allowance, log_key, work).await
}

/// Makes the messages that some work wrote account for all that it `spent`.
pub(super) fn account(written: &mut [Message], spent: Tally) {
    let unshown = spent.beyond(sum(&*written));
    if let Some(last) = written.last_mut().filter(|_| unshown != Tally::default()) {
        let mark = last.mark_mut();
        mark.unshown = mark.unshown + unshown;
    }
}

/// Turns the refusal of a model call into the message that ends the turn. Any other error is given back.
pub(super) fn notice_of(error: BoxError) -> Result<Message> {
    let limit = causes(&error).find_map(|cause| cause.downcast_ref::<ModelError>()?.limit);
    let limit = limit.ok_or(error)?;
    let mut notice = Message::assistant(format!("I stopped, as this turn reached its {limit}."));
    notice.mark_mut().limit = Some(limit);
    Ok(notice)
}

/// The error itself, and then each of its causes.
pub(super) fn causes(error: &BoxError) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(&**error as &dyn Error), |&error| error.source())
}

/// A stopped turn's messages are stored after the next question, and do not count against it.
fn spent_in_turn(history: &[Message]) -> Tally {
    let question = history.iter().rposition(|it| it.role() == Role::User);
    let exchanges = exchanges(&history[question.unwrap_or(0)..]);
    let own = exchanges.iter().filter(|it| !it.message.restored);
    sum(own.flat_map(|exchange| {
        let results = exchange.results.iter().filter_map(|&(_, result)| result);
        results.chain([exchange.message])
    }))
}

fn sum<'a>(messages: impl IntoIterator<Item = &'a Message>) -> Tally {
    messages.into_iter().fold(Tally::default(), |sum, message| {
        let is_reply = message.role() == Role::Assistant && message.limit_reached().is_none();
        let shown = Tally {
            model_calls: is_reply.into(),
            tool_calls: (message.role() == Role::Tool).into(),
            tokens: message.usage().total(),
        };
        let unshown = message.mark.as_ref().map(|mark| mark.unshown);
        sum + shown + unshown.unwrap_or_default()
    })
}
