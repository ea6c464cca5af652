use graph_agents::{Agent, Message, Turn, has_messages};
use graph_runtime::prelude::*;

#[derive(State, Clone)]
struct Ticket {
    #[reduce(upsert)]
    talk: Vec<Message>,
}

graph! {
    Help<Ticket, Agent> {
        nodes { model = deps, tools = deps.tool_node() }
        START -> model;
        model(turn) -> match turn { Turn::Tools => tools, Turn::Answer => END };
        tools -> model;
    }
}

fn main() {}

mod no_field {
    super::has_messages!(super::Ticket);
}
