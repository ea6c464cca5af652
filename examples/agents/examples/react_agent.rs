//! Two turns of one thread with an agent that has a calculator.

use graph_agents::{Chat, Role};
use graph_examples::{
    cli,
    react_agent::{ReactAgent, agent, stand_in},
};
use graph_runtime::{prelude::*, store::MemoryStore};

fn main() {
    let questions = cli::options(
        "Works out a sum, and then another that builds on it.",
        [
            ("question", "What is 6 times 7 plus 8?", "the first turn"),
            ("then", "And that divided by 4?", "the second turn"),
        ],
    );
    cli::run(async {
        let graph = ReactAgent.with(agent(cli::model_or(stand_in())?));
        let thread = graph.thread(&MemoryStore::new(), "sums")?;
        for question in questions {
            let outcome = thread.invoke(Chat::say(question)).await?;
            outcome.done().ok_or("the turn paused")?;
        }
        for message in thread.status().await?.state.messages {
            let label = match message.role() {
                Role::User => "Question",
                Role::Tool => "Observation",
                _ if message.calls().is_empty() => "Answer",
                _ => "Thought",
            };
            println!("{label}: {}", message.text());
            message
                .calls()
                .iter()
                .for_each(|call| println!("Action: {call}"));
        }
        Ok(())
    });
}
