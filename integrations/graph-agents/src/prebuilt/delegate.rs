//! An agent as another's tool.

use graph_runtime::prelude::*;
use schemars::JsonSchema;

use super::{Agent, Chat, Exit, ReAct};
use crate::tool::expansion::spec;
use crate::{Tool, ToolOutput};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Arguments {
    /// What to do. The agent sees nothing else of the conversation, so give it all that it needs.
    task: String,
}

impl Agent {
    /// A tool with this agent's name and [description](Self::description), which gives it a `task`.
    ///
    /// The agent works in a conversation of its own, and only its answer comes back. It can read the
    /// run's context and ask a person, and what it spends counts against its caller's limits.
    ///
    /// ```
    /// use graph_agents::testing::{Scripted, ScriptedModel};
    /// use graph_agents::{Agent, ReAct, ToolCall, json};
    /// use graph_runtime::prelude::*;
    ///
    /// # #[tokio::main] async fn main() -> Result<()> {
    /// let clerk = Agent::new("clerk", ScriptedModel::new(["It ships today."])).description("Finds orders.");
    /// let ask = ToolCall::new("clerk", json!({ "task": "Find order 7." }));
    /// let desk = Agent::new("desk", ScriptedModel::new([Scripted::from(ask), "Today.".into()]));
    /// let (chat, _) = ReAct.with(desk.tool(clerk.as_tool())).invoke("When?".into()).await?;
    /// assert_eq!(chat.messages[2].text(), "It ships today.");
    /// # Ok(()) }
    /// ```
    pub fn as_tool(&self) -> Tool {
        let graph = ReAct.with(self.clone()).boxed();
        let spec = spec::<Arguments>(&self.name, &[&self.description]);
        Tool::new(spec, move |ctx| {
            let graph = graph.clone();
            Box::pin(async move {
                let Arguments { task } = ctx.arguments()?;
                let (chat, exit) = ctx.call("agent", graph, Chat::from(task)).await?;
                match (exit, chat.limit_reached()) {
                    (Exit::Handoff(next), _) => {
                        Err(format!("the agent gave no answer, and asked for {next:?}").into())
                    }
                    (_, Some(limit)) => Err(format!("the agent stopped at the {limit}").into()),
                    _ => Ok(ToolOutput::new(chat.answer().unwrap_or_default())),
                }
            })
        })
    }
}
