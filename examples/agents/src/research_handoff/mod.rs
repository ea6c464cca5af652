//! A researcher with a search tool hands its findings to a writer, in one shared conversation.

mod stand_in;

use graph_agents::{Agent, Chat, Model, Settings, Turn, tool};
use graph_runtime::prelude::*;

use crate::library::Library;
pub use stand_in::stand_in;

const RESEARCHER: &str = "Search for facts on the user's question, then list what you found.";
const WRITER: &str = "Answer the user in one lively paragraph, from the researcher's facts alone.";

pub struct Newsroom {
    researcher: Agent,
    writer: Agent,
}

impl Newsroom {
    pub fn new(model: Model, library: Library) -> Self {
        Self {
            researcher: Agent::new("researcher", &model)
                .prompt(RESEARCHER)
                .settings(Settings::new().temperature(0.1))
                .tool(search::tool(library)),
            writer: Agent::new("writer", &model)
                .prompt(WRITER)
                .settings(Settings::new().temperature(0.8)),
        }
    }
}

graph! {
    /// Researches with tools for as long as it takes, and then writes.
    pub ResearchHandoff<Chat, Newsroom> {
        nodes {
            researcher = &deps.researcher,
            tools = deps.researcher.tool_node(),
            writer = &deps.writer,
        }

        START -> researcher;
        researcher(turn) -> match turn {
            Turn::Tools => tools,
            Turn::Answer => writer,
        };
        tools -> researcher;
        writer -> END;
    }
}

/// Searches the library, and returns the best passages.
#[tool]
pub async fn search(
    library: &Library,
    /// A few keywords.
    query: &str,
) -> Result<String> {
    let found: Vec<_> = library
        .search(query, 2)
        .iter()
        .map(|passage| &*passage.text)
        .collect();
    if found.is_empty() {
        return Err(format!("nothing matches {query:?}").into());
    }
    Ok(found.join("\n"))
}
