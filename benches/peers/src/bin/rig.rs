//! The `agent` workload on rig's own agent loop. It has no store, so it commits nothing.

use std::{convert::Infallible, env, sync::Arc};

use futures::StreamExt;
use harness::{Product, Result, talk};
use rig_agent::{prelude::*, tool::ToolContext};
use rig_core::{
    providers::openai::{OpenAI, OpenAIConfig},
    streaming::{Item, StreamEvent},
};
use serde::Deserialize;
use serde_json::{Value, json};

struct Weather;

#[derive(Deserialize)]
struct Arguments {
    city: String,
}

impl Tool for Weather {
    const NAME: &'static str = "weather";
    type Args = Arguments;
    type Output = String;
    type Error = Infallible;

    fn description(&self) -> String {
        talk::WEATHER.to_owned()
    }

    fn parameters(&self) -> Value {
        json!({ "type": "object", "properties": { "city": { "type": "string" } } })
    }

    async fn call(
        &self,
        _: &mut ToolContext,
        arguments: Arguments,
    ) -> std::result::Result<String, Infallible> {
        Ok(talk::weather(&arguments.city))
    }
}

fn main() -> Result<()> {
    harness::measure(async |trial| {
        if trial.workload != "agent" {
            return trial.unknown();
        }
        let provider: OpenAI = OpenAIConfig::new("key")
            .with_base_url(env::var("BENCH_MODEL_URL")?)
            .client();
        let agent = AgentBuilder::new(provider.chat("mock"))
            .tool(Weather)
            .build();
        let agent = Arc::new(agent);
        talk::agent_turns(trial, |_| turn(agent.clone())).await
    })
}

async fn turn(agent: Arc<Agent>) -> Result<Product> {
    let mut events = agent
        .prompt(talk::QUESTION)
        .max_turns(talk::TOOL_CALLS + 1)
        .stream();
    let (mut streamed, mut results) = (String::new(), Vec::new());
    while let Some(event) = events.next().await {
        match event? {
            MultiTurnStreamItem::StreamAssistantItem(Item::Event(StreamEvent::Text {
                text,
                ..
            })) => {
                streamed.push_str(&text);
            }
            MultiTurnStreamItem::ToolResult { tool_result, .. } => {
                let texts = tool_result.content.iter().filter_map(|part| part.as_text());
                results.push(texts.collect());
            }
            _ => {}
        }
    }
    Ok(Product::Answer(streamed, results))
}
