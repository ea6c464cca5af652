use graph_runtime::prelude::*;

use super::{Chat, Exit, Team};

graph! {
    /// Agents that hand the conversation to each other. The team's first member starts, and on a
    /// thread whoever spoke last takes the next turn.
    pub Swarm<Chat, Team> {
        nodes { agent }
        START -> agent;
        agent(exit) -> match exit {
            Exit::Handoff(_) => agent,
            Exit::Answered => END,
        };
    }
}

async fn agent(
    chat: &Chat,
    ctx: &Context<Team>,
) -> Result<(Update![Chat: messages, active], Exit)> {
    let team = ctx.deps();
    let member = match &chat.active {
        Some(name) => team.find(name)?,
        None => &team.members[0],
    };
    let (messages, exit) = member.converse(ctx, &chat.messages).await?;
    let mut update = Chat::update().messages(messages);
    if let Exit::Handoff(next) = &exit {
        update = update.active(Some(team.find(next)?.name.clone()));
    }
    Ok((update, exit))
}
