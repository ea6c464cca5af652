//! Thought, action, observation: a model works out sums with a tool, and remembers earlier turns.
//!
//! This spells out the loop, to be changed. `graph_agents::ReAct` has it ready-made.

mod stand_in;

use graph_agents::{Agent, Budget, Chat, JsonSchema, Model, Turn, tool};
use graph_runtime::prelude::*;

pub use stand_in::stand_in;

graph! {
    /// Asks the model, runs the tools that it calls, and asks again until it answers.
    pub ReactAgent<Chat, Agent> {
        nodes {
            model = deps,
            tools = deps.tool_node(),
        }

        START -> model;
        model(turn) -> match turn {
            Turn::Tools => tools,
            Turn::Answer => END,
        };
        tools -> model;
    }
}

pub fn agent(model: Model) -> Agent {
    Agent::new("assistant", model)
        .prompt("Say what you will do next, then do it. Use the calculator for every sum.")
        .budget(Budget::tokens(4000))
        .tool(calculate::tool())
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Operation {
    Plus,
    Minus,
    Times,
    Over,
}

/// Does one step of arithmetic.
#[tool]
async fn calculate(a: f64, operation: Operation, b: f64) -> Result<String> {
    let result = match operation {
        Operation::Plus => a + b,
        Operation::Minus => a - b,
        Operation::Times => a * b,
        Operation::Over => a / b,
    };
    if !result.is_finite() {
        return Err("the result is not a finite number".into());
    }
    Ok(result.to_string())
}
