//! A shop's support assistant. It remembers each customer across threads, asks an adviser about the
//! returns policy, and waits for a person before it pays a refund.

#![allow(missing_docs, reason = "the example explains what is not plain")]

mod conversation;
mod stand_in;
pub mod telemetry;
mod tools;

use std::time::Duration;

use graph_agents::{Agent, Approval, Budget, Limits, Message, Model, Tool, Turn, has_messages};
use graph_memory::Cache;
use graph_runtime::prelude::*;

pub use conversation::{Said, reply};
pub use stand_in::stand_in;
pub use tools::own_tools;

/// The customer who is signed in. Each run is given one as its context.
pub struct Customer {
    pub name: String,
}

#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conversation {
    #[reduce(upsert)]
    pub messages: Vec<Message>,
    /// The most that this conversation may refund, in pounds.
    pub allowance: u32,
    #[reduce(add)]
    pub refunded: u32,
}

has_messages!(Conversation, messages);

pub struct Desk {
    agent: Agent,
    accounts: Cache,
}

graph! {
    pub Assistant<Conversation, Desk> {
        nodes {
            account = deps.accounts.node("account", look_up_account, customer_name),
            model = &deps.agent,
            tools = deps.agent.tool_node().writing::<Update![Conversation: refunded]>(),
        }
        START -> account -> model;
        model(turn) -> match turn { Turn::Tools => tools, Turn::Answer => END };
        tools -> model;
    }
}

impl Desk {
    /// `tools` are the [`own_tools`], and any that an MCP server adds.
    pub fn new(model: &Model, tools: Vec<Tool>) -> Self {
        let agent = Agent::new("assistant", model)
            .prompt_with(prompt)
            .approval(Approval::tools(["refund"]))
            .summarize(Budget::tokens(8000), model)
            .limits(Limits::new().model_calls(20).tool_calls(40).tokens(200_000));
        Self {
            agent: tools.into_iter().fold(agent, Agent::tool),
            accounts: Cache::new(Duration::from_mins(10), 1000),
        }
    }
}

fn prompt(ctx: &graph_runtime::TaskContext) -> Result<String> {
    let Customer { name } = ctx.context()?;
    Ok(format!(
        "You are a shop's support assistant, and the customer is {name:?}. Remember what they tell \
         you about themselves, and recall it before you say that you do not know. Be brief."
    ))
}

/// A real shop would ask its accounts service, which is why the result is cached.
async fn look_up_account(_: &Conversation) -> Result<Update![Conversation: allowance]> {
    Ok(Conversation::update().allowance(500))
}

fn customer_name(_: &Conversation, ctx: &Context<Desk>, (): &()) -> Result<String> {
    Ok(ctx.context::<Customer>()?.name.clone())
}
