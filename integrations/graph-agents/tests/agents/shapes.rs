//! One agent, in each of the ways that a program can run it.

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::BoxedGraph;
use graph_runtime::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    ReAct,
    /// Nodes of the user's own, which call `reply` and `answer`.
    OwnLoop,
    Member,
    /// A node of the user's own, which calls `converse`.
    OwnMember,
    Swarm,
    Supervisor,
    /// A supervisor over a swarm, which is deep enough for the agent to get a tokio task of its own.
    Nested,
}

impl Shape {
    pub const ALL: [Self; 7] = [
        Self::ReAct,
        Self::OwnLoop,
        Self::Member,
        Self::OwnMember,
        Self::Swarm,
        Self::Supervisor,
        Self::Nested,
    ];

    pub fn around(self, agent: Agent) -> BoxedGraph<Chat> {
        match self {
            Self::ReAct => Loop.with(agent).boxed(),
            Self::OwnLoop => OwnLoop.with(agent).boxed(),
            Self::Member => Solo.with(agent.into()).boxed(),
            Self::OwnMember => OwnMember.with(agent.into()).boxed(),
            Self::Swarm => swarm([agent]),
            Self::Supervisor => supervised(agent.into(), &director("ada")),
            Self::Nested => {
                let squad = member("squad", swarm([agent]));
                let unit = member("unit", Solo.with(squad).boxed());
                supervised(unit, &director("unit"))
            }
        }
    }
}

pub fn swarm(members: impl IntoIterator<Item = impl Into<Member>>) -> BoxedGraph<Chat> {
    Swarm.with(Team::new(members).unwrap()).boxed()
}

pub fn member(name: &str, graph: BoxedGraph<Chat>) -> Member {
    Member::new(name, "", Answering.with(graph))
}

/// A supervisor's model. It gives each question to `member`, and finishes once that has spoken.
pub fn director(member: &'static str) -> ScriptedModel {
    ScriptedModel::from_fn(move |request| {
        let last = request.last_text();
        if last.starts_with('[') && !last.contains("said] @") {
            json!({ "next": "FINISH", "message": "Over." })
        } else {
            json!({ "next": member, "message": "Yours." })
        }
    })
}

pub fn supervised(member: Member, model: &ScriptedModel) -> BoxedGraph<Chat> {
    let supervision = Supervision::new(model.clone(), Team::new([member]).unwrap());
    Supervisor.with(supervision.unwrap()).boxed()
}

graph! {
    Answering<Chat, BoxedGraph<Chat>> -> Exit {
        nodes { inner = deps }
        START -> inner -> END(Exit::Answered);
    }
}

graph! { pub Solo<Chat, Member> { nodes { member = deps } START -> member -> END; } }

graph! {
    Loop<Chat, Agent> {
        nodes { model = deps, tools = deps.tool_node() }
        START -> model;
        model(turn) -> match turn { Turn::Tools => tools, Turn::Answer => END };
        tools -> model;
    }
}

async fn think(chat: &Chat, ctx: &Context<Agent>) -> Result<(Update<Chat>, bool)> {
    let reply = ctx.deps().reply(ctx, &chat.messages).await?;
    let is_answer = reply.calls().is_empty();
    Ok((Chat::update().messages(vec![reply]), is_answer))
}

async fn act(chat: &Chat, ctx: &Context<Agent>) -> Result<Update<Chat>> {
    let (results, _) = ctx.deps().tool_node().answer(ctx, &chat.messages).await?;
    Ok(Chat::update().messages(results))
}

graph! {
    OwnLoop<Chat, Agent> {
        nodes { think, act }
        START -> think;
        think(is_answer) -> if is_answer { END } else { act };
        act -> think;
    }
}

async fn consult(chat: &Chat, ctx: &Context<Member>) -> Result<Update<Chat>> {
    Ok(Chat::update().messages(ctx.deps().converse(ctx, &chat.messages).await?.0))
}

graph! { OwnMember<Chat, Member> { nodes { consult } START -> consult -> END; } }

/// A user's own state, which counts its usage.
#[derive(State, Clone, Default)]
pub struct Ticket {
    #[reduce(upsert)]
    pub talk: Vec<Message>,
    #[reduce(add)]
    pub spent: Usage,
}

has_messages!(Ticket, talk, usage = spent);

impl Ticket {
    pub fn new(talk: impl IntoIterator<Item = Message>) -> Self {
        let talk = talk.into_iter().collect();
        Self {
            talk,
            spent: Usage::default(),
        }
    }
}

graph! { pub Desk<Ticket, Member> { nodes { member = deps } START -> member -> END; } }

/// A model that gives `first` until it sees a tool's result, and then answers.
pub fn calling(first: Message) -> ScriptedModel {
    ScriptedModel::from_fn(move |request| {
        if request.messages.iter().any(|it| it.role() == Role::Tool) {
            Message::assistant("Done.")
        } else {
            first.clone()
        }
    })
}

/// The conversation of the last request that `model` got.
pub fn last_seen(model: &ScriptedModel) -> Vec<String> {
    crate::support::lines(&model.requests().pop().unwrap().messages)
}

/// How often `text` is in the stored form of `messages`.
pub fn times_stored(messages: &[Message], text: &str) -> usize {
    json!(messages).to_string().matches(text).count()
}
