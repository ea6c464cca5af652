//! For the refused agents and tools in `tests/ui`, some that are much like them and must compile.

use std::sync::Arc;

use graph_agents::{
    Agent, JsonSchema, Message, ToolCall, ToolContext, Turn, has_messages, json, schemars,
    testing::{Scripted, ScriptedModel},
    tool,
};
use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Ticket {
    #[reduce(upsert)]
    talk: Vec<Message>,
}

has_messages!(Ticket, talk);

#[derive(Serialize, Deserialize, JsonSchema)]
struct City {
    name: String,
}

/// Finds a city.
#[tool]
async fn find(_ctx: &ToolContext<'_>, city: City, country: Option<String>) -> Result<City, String> {
    country.map_or(Ok(city), Err)
}

graph! {
    Help<Ticket, Arc<Agent>> {
        nodes { model = deps, tools = deps.tool_node() }
        START -> model;
        model(turn) -> match turn { Turn::Tools => tools, Turn::Answer => END };
        tools -> model;
    }
}

#[tokio::test]
async fn an_agent_and_its_tool_work_in_a_state_that_names_its_messages() {
    let call = ToolCall::new("find", json!({ "city": { "name": "Oslo" } }));
    let model = ScriptedModel::new([Scripted::from(call), Scripted::from("Found.")]);
    let agent = Arc::new(Agent::new("guide", model).tool(find::tool()));
    let talk = vec![Message::user("Where?")];
    let ticket = Help.with(agent).invoke(Ticket { talk }).await.unwrap();
    assert_eq!(ticket.talk[2].text(), r#"{"name":"Oslo"}"#);
}

#[test]
fn no_error_names_a_private_path_of_the_agents() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ui");
    for file in std::fs::read_dir(folder).unwrap() {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(
            !text.contains("graph_agents::__private"),
            "{}",
            path.display()
        );
    }
}
