use graph_runtime::Path;
use graph_runtime::prelude::*;

use super::{Chat, Exit, Member, Team};
use crate::{Role, ToolOutput};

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
    let member = speaker(team, chat, ctx.path())?;
    let (messages, exit) = team.run(member, ctx, &chat.messages).await?;
    let mut update = Chat::update().messages(messages);
    if let Exit::Handoff(next) = &exit {
        update = update.active(Some(team.find(next)?.name.clone()));
    }
    Ok((update, exit))
}

/// The member who speaks next. A nested swarm cannot always rely on `active`: a [`Member`] is given only
/// the messages, and swarms that share a state also share that field.
fn speaker<'a>(team: &'a Team, chat: &Chat, path: &Path) -> Result<&'a Member, String> {
    let is_called = path
        .segments()
        .iter()
        .any(|segment| segment.key().is_some());
    match chat.active.as_deref().map(|name| team.find(name)) {
        Some(Ok(member)) => Ok(member),
        Some(Err(unknown)) if path.is_empty() => Err(unknown),
        None if !is_called => Ok(&team.members[0]),
        _ => Ok(last_handed_to(team, chat).unwrap_or(&team.members[0])),
    }
}

/// The member who last spoke, or whom a tool last handed the conversation to.
fn last_handed_to<'a>(team: &'a Team, chat: &Chat) -> Option<&'a Member> {
    let mut history = chat
        .messages
        .iter()
        .rev()
        .filter(|message| !message.restored);
    history.find_map(|message| {
        team.members.iter().find(|member| match message.role() {
            Role::Assistant => message.name() == Some(&member.name),
            Role::Tool => message
                .text()
                .starts_with(ToolOutput::handoff(&member.name).text()),
            _ => false,
        })
    })
}
