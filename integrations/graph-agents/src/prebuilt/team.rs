use std::collections::HashSet;

use graph_runtime::{Result, TaskContext};

use super::changes::{Changes, upsert};
use super::handoff::refusals;
use super::ids::with_own_id;
use super::spending::{account, limited, notice_of};
use super::{Exit, Member};
use crate::{Limits, Message};

/// The members of a [`Swarm`](super::Swarm), or those under a [`Supervisor`](super::Supervisor).
#[derive(Clone, Debug)]
pub struct Team {
    pub(super) members: Vec<Member>,
    pub(super) limits: Limits,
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
            limits: Limits::new(),
        };
        if team.members.is_empty() {
            return Err("a team needs at least one member".into());
        }
        let mut names = HashSet::new();
        for member in &team.members {
            let name = &member.name;
            if !names.insert(name) {
                return Err(format!("two members of the team are named {name:?}").into());
            }
            for target in &member.handoff_targets {
                team.find(target)
                    .map_err(|error| format!("{name:?} cannot hand over: {error}"))?;
            }
        }
        Ok(team)
    }

    /// Ends a turn once the members, and their supervisor if they have one, have spent this much in all.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Runs one member. If a tool of its hands over to someone who is not in the team, that call's result
    /// becomes an error, and the member is handed the conversation again.
    pub(super) async fn run(
        &self,
        member: &Member,
        ctx: &TaskContext,
        messages: &[Message],
    ) -> Result<(Vec<Message>, Exit)> {
        let work = Box::pin(async {
            let error = match member.contribute(ctx, messages).await {
                Ok(contribution) => return Ok((contribution.changes, contribution.exit)),
                Err(error) => error,
            };
            // A member's own node that calls a model fails at a limit, where an agent would give notice.
            let notice = notice_of(error)?.with_name(&member.name);
            let mut changes = Changes::default();
            changes.added.push(with_own_id(notice, ctx, messages));
            Ok((changes, Exit::Answered))
        });
        let log_key = Some(format!("member {}", member.name));
        let ((mut changes, mut exit), spent) =
            limited(ctx, self.limits, messages, log_key, work).await?;
        if let Exit::Handoff(next) = &exit
            && let Err(reason) = self.find(next)
        {
            for refusal in refusals(&changes.added, next, &reason) {
                upsert(&mut changes.added, refusal);
                exit = Exit::Handoff(member.name.clone());
            }
        }
        account(&mut changes.added, spent);
        Ok((changes.into_messages(), exit))
    }

    pub(super) fn names(&self) -> Vec<&str> {
        self.members.iter().map(|member| &*member.name).collect()
    }

    pub(super) fn find(&self, name: &str) -> Result<&Member, String> {
        let member = self.members.iter().find(|member| member.name == name);
        member.ok_or_else(|| format!("the team has no {name:?}, only {:?}", self.names()))
    }
}
