use graph_runtime::prelude::*;

use super::{Agent, Chat, Turn};

/// How an agent's loop ended. It will gain no variant, so that graphs can match it in full.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Exit {
    /// It answered, or the turn [reached a limit](Chat::limit_reached).
    Answered,
    /// A tool handed the conversation to the agent of this name.
    Handoff(String),
}

graph! {
    /// Asks the model and runs its tools, until it answers or hands over.
    pub ReAct<Chat, Agent> -> Exit {
        nodes {
            model = deps,
            tools = deps.tool_node(),
        }
        START -> model;
        model(turn) -> match turn {
            Turn::Tools => tools,
            Turn::Answer => END(Exit::Answered),
        };
        tools(handoff) -> match handoff {
            None => model,
            Some(agent) => END(Exit::Handoff(agent)),
        };
    }
}
