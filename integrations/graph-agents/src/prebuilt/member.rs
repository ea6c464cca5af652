use async_trait::async_trait;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;

use super::changes::{Changes, carry_edit};
use super::finished::abandoned_messages;
use super::{Agent, Chat, Exit, HasMessages, ReAct};
use crate::meter::{measure, uncounted};
use crate::{Message, Usage};

/// A whole agent under a name: an [`Agent`] in its [`ReAct`] loop, or any graph of that form.
///
/// As a node it runs to its end and returns its [`Exit`]. The messages that it adds or replaces are added
/// or replaced in the conversation. Those that it removes are removed only from its own copy.
#[derive(Clone, Debug)]
pub struct Member {
    pub(super) name: String,
    pub(super) description: String,
    graph: BoxedGraph<Chat, (Chat, Exit)>,
    /// The agents that it is known to hand over to.
    pub(super) handoff_targets: Vec<String>,
    /// Whether its messages are sure to hold all that it spends. A user's graph may discard replies.
    keeps_usage: bool,
}

/// What one run of a member did to the conversation.
pub(super) struct Contribution {
    pub changes: Changes,
    /// What the run cost. A replaced message may also hold usage that was counted before.
    pub spent: Usage,
    pub exit: Exit,
}

impl Member {
    /// A graph of your own. `description` tells a supervisor what it is good for.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        graph: impl Graph<State = Chat, Output = (Chat, Exit)>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            graph: graph.boxed(),
            handoff_targets: Vec::new(),
            keeps_usage: false,
        }
    }

    /// Does the node's work, for use in a node of your own. It gives the messages that the member wrote,
    /// and how it ended. A message that has the id of one in `messages` replaces that one.
    ///
    /// # Errors
    ///
    /// If its graph fails, or if one task calls this twice for one member.
    pub async fn converse(
        &self,
        ctx: &TaskContext,
        messages: &[Message],
    ) -> Result<(Vec<Message>, Exit)> {
        let Contribution { changes, exit, .. } = self.contribute(ctx, messages).await?;
        Ok((changes.into_messages(), exit))
    }

    pub(super) async fn contribute(
        &self,
        ctx: &TaskContext,
        messages: &[Message],
    ) -> Result<Contribution> {
        let input = Chat::new(messages.to_vec());
        let on_edit = |old: &Chat, new: &Chat, chat: &mut Chat| {
            carry_edit(&old.messages, &new.messages, &mut chat.messages);
        };
        let run = async {
            Ok(ctx
                .call_resuming(&self.name, &self.graph, input, on_edit)
                .await?)
        };
        let ((chat, exit), measured) = if self.keeps_usage {
            (run.await?, Usage::default())
        } else {
            let log_key = format!("usage of member {}", self.name);
            measure(ctx, &self.name, Some(log_key), run).await?
        };

        let mut changes = Changes::between(messages, chat.messages);
        let counted = changes.added.iter().map(Message::usage).sum();
        let mut spent = counted + uncounted(measured, counted);
        spread_usage(spent, messages, &mut changes);

        // A graph without an `Agent` does not restore what a stopped turn had done.
        if !ctx.abandoned_effects().is_empty() {
            let restored = abandoned_messages(ctx, &[messages, &changes.added].concat());
            spent += restored.iter().map(Message::usage).sum();
            changes.added.splice(..0, restored);
        }
        Ok(Contribution {
            changes,
            spent,
            exit,
        })
    }
}

/// Makes the usage in the conversation's messages grow by `spent`, since a [`Chat`] counts nowhere else.
/// The last message that was written takes whatever no other holds.
fn spread_usage(spent: Usage, before: &[Message], changes: &mut Changes) {
    let Changes { replaced, added } = changes;
    let original = |new: &Message| before.iter().find(|old| old.id() == new.id());
    let overwritten: Usage = replaced
        .iter()
        .filter_map(original)
        .map(Message::usage)
        .sum();
    let written = replaced.iter().chain(&*added).map(Message::usage).sum();
    if let Some(last) = added.last_mut().or(replaced.last_mut()) {
        last.usage += uncounted(spent + overwritten, written);
    }
}

impl From<Agent> for Member {
    fn from(agent: Agent) -> Self {
        let (name, description) = (agent.name.clone(), agent.description.clone());
        Self {
            handoff_targets: agent
                .tools
                .tools
                .handoff_targets()
                .map(String::from)
                .collect(),
            keeps_usage: true,
            ..Self::new(name, description, ReAct.with(agent))
        }
    }
}

#[async_trait]
impl<S: HasMessages, D: Send + Sync> Node<S, D, (S::Added, Exit)> for Member {
    async fn run(&self, state: &S, ctx: &Context<D>, (): ()) -> Result<(S::Added, Exit)> {
        let Contribution {
            changes,
            spent,
            exit,
        } = self.contribute(ctx, state.messages()).await?;
        if !changes.replaced.is_empty() && !replaces_by_id(state, &changes.replaced)? {
            let name = &self.name;
            let cure = "give the conversation's field `#[reduce(upsert)]`";
            return Err(format!(
                "{name:?} replaced a message, which this state would append; {cure}"
            )
            .into());
        }
        Ok((
            S::__add_messages_costing(changes.into_messages(), spent),
            exit,
        ))
    }
}

/// Only a trial tells which reducer the conversation's field has.
fn replaces_by_id<S: HasMessages>(state: &S, replaced: &[Message]) -> Result<bool> {
    let mut trial = state.clone();
    trial.apply(S::add_messages(replaced.to_vec()).widen())?;
    Ok(trial.messages().len() <= state.messages().len())
}
