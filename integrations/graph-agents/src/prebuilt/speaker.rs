//! What agents and supervisors both do around the model call that writes their next message.

use std::sync::Arc;

use graph_runtime::{Result, TaskContext};

use super::Hook;
use super::ids::with_own_id;
use super::spending::{account, limited, notice_of};
use super::summary::{Shortening, Summaries};
use super::view::seen_by;
use crate::meter::{measure, uncounted};
use crate::model::number_calls;
use crate::{Limits, Message};

pub(super) struct Speaker<'a> {
    pub name: &'a str,
    pub hooks: &'a [Arc<dyn Hook>],
    pub limits: Limits,
    pub summaries: Option<&'a Summaries>,
    /// The key under which the cost of the work is kept through a pause or a failure.
    pub log_key: Option<String>,
}

impl Speaker<'_> {
    /// Gives the message that follows `history`, ready to be stored. `ask` makes it of the speaker's view.
    /// If the turn reaches a limit, the message is a notice, and comes with the default `T`.
    pub async fn speak<T: Default, F: Future<Output = Result<(Message, T)>>>(
        self,
        task: &TaskContext,
        history: &[Message],
        ask: impl FnOnce(Vec<Message>) -> F,
    ) -> Result<(Message, T)> {
        let mut summary = None;
        let work = async {
            let mut view = seen_by(self.name, history);
            if let Some(summaries) = self.summaries {
                let shortening = Shortening {
                    summaries,
                    task,
                    agent: self.name,
                    hooks: self.hooks,
                };
                view = Box::pin(shortening.run(history, &view, &mut summary)).await?;
            }
            ask(view).await
        };
        let work = async { (work.await).or_else(|error| Ok((notice_of(error)?, T::default()))) };
        let work = Box::pin(measure(task, "", self.log_key.clone(), Box::pin(work)));
        let (((reply, value), measured), spent) =
            limited(task, self.limits, history, self.log_key.clone(), work).await?;

        let mut reply = reply.with_name(self.name);
        // A hook may have asked more than one model, or added calls of its own.
        reply.usage += uncounted(measured, reply.usage);
        if summary.is_some() {
            reply.mark_mut().summary = summary;
        }
        account(std::slice::from_mut(&mut reply), spent);
        number_calls(&mut reply, history);
        Ok((with_own_id(reply, task, history), value))
    }
}
