use std::collections::HashSet;

use async_trait::async_trait;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;

use super::{Agent, Chat, Exit, HasMessages, ReAct};
use crate::Message;

/// A whole agent under a name: an [`Agent`] in its [`ReAct`] loop, or any graph of that form.
///
/// As a node it runs to its end, adds its new messages to the conversation, and returns its [`Exit`].
#[derive(Clone, Debug)]
pub struct Member {
    pub(super) name: String,
    pub(super) description: String,
    graph: BoxedGraph<Chat, (Chat, Exit)>,
    /// The agents that it is known to hand over to.
    peers: Vec<String>,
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
            peers: Vec::new(),
        }
    }

    /// The node's work, for use in a node of your own: what it adds to `messages`, and how it ended.
    ///
    /// # Errors
    ///
    /// If its graph fails, or if one task calls this twice for one member.
    pub async fn converse(
        &self,
        ctx: &TaskContext,
        messages: &[Message],
    ) -> Result<(Vec<Message>, Exit)> {
        let (chat, exit) = ctx
            .call(&self.name, &self.graph, Chat::new(messages.to_vec()))
            .await?;
        Ok((added(messages, chat.messages), exit))
    }
}

impl From<Agent> for Member {
    fn from(agent: Agent) -> Self {
        let peers = agent
            .tools
            .tools
            .handoff_targets()
            .map(String::from)
            .collect();
        let (name, description) = (agent.name.clone(), agent.description.clone());
        Self {
            peers,
            ..Self::new(name, description, ReAct.with(agent))
        }
    }
}

#[async_trait]
impl<S: HasMessages, D: Send + Sync> Node<S, D, (S::Added, Exit)> for Member {
    async fn run(&self, state: &S, ctx: &Context<D>, (): ()) -> Result<(S::Added, Exit)> {
        let (messages, exit) = self.converse(ctx, state.messages()).await?;
        Ok((S::add_messages(messages), exit))
    }
}

/// A graph may also have removed messages, so position alone does not tell which are new.
fn added(before: &[Message], mut after: Vec<Message>) -> Vec<Message> {
    let ids: HashSet<_> = before.iter().filter_map(Message::id).collect();
    let mut unnamed = before.iter().filter(|message| message.id().is_none());
    after.retain(|message| match message.id() {
        Some(id) => !ids.contains(id),
        None => !unnamed.any(|old| old == message),
    });
    after
}

/// The members of a [`Swarm`](super::Swarm), or those under a [`Supervisor`](super::Supervisor).
#[derive(Clone, Debug)]
pub struct Team {
    pub(super) members: Vec<Member>,
}

impl Team {
    /// A team of agents, or of any [`Member`]s.
    ///
    /// # Errors
    ///
    /// If there is no member, if two share a name, or if a
    /// [handoff tool](crate::Tool::handoff) names someone who is not here.
    pub fn new(members: impl IntoIterator<Item = impl Into<Member>>) -> Result<Self> {
        let team = Self {
            members: members.into_iter().map(Into::into).collect(),
        };
        if team.members.is_empty() {
            return Err("a team needs at least one member".into());
        }
        let mut names = HashSet::new();
        for Member { name, peers, .. } in &team.members {
            if !names.insert(name) {
                return Err(format!("two members of the team are named {name:?}").into());
            }
            for peer in peers {
                team.find(peer)
                    .map_err(|error| format!("{name:?} cannot hand over: {error}"))?;
            }
        }
        Ok(team)
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.members.iter().map(|member| &*member.name).collect()
    }

    pub(super) fn find(&self, name: &str) -> Result<&Member, String> {
        let member = self.members.iter().find(|member| member.name == name);
        member.ok_or_else(|| format!("the team has no {name:?}, only {:?}", self.names()))
    }
}
