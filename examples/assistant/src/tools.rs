//! What the assistant can do. No tool takes the customer as an argument, so no model can name another.

use graph_agents::{Agent, JsonSchema, Model, Tool, ToolContext, ToolOutput, json, tool};
use graph_memory::{Memory, MemoryError, Namespace, Search};
use graph_runtime::prelude::*;

use crate::{Conversation, Customer};

pub fn own_tools(model: &Model) -> Vec<Tool> {
    vec![
        remember::tool(),
        recall::tool(),
        refund::tool(),
        adviser(model).as_tool(),
    ]
}

/// Keeps a fact about the customer for later conversations.
#[tool]
async fn remember(ctx: &ToolContext<'_>, text: String) -> Result<&'static str> {
    // With this key, a call that runs again after a crash stores no second copy.
    let key = ctx.idempotency_key();
    let memory = ctx.context::<Memory>()?;
    memory.put(namespace(ctx)?, key, text).await?;
    Ok("Remembered.")
}

/// Finds what is known about the customer, with the best match first.
#[tool]
async fn recall(ctx: &ToolContext<'_>, query: String) -> Result<String> {
    let memory = ctx.context::<Memory>()?;
    let search = Search::under(namespace(ctx)?).query(query).limit(5);
    let found = match memory.search(search.clone()).await {
        Err(MemoryError::NeedsReindex) => {
            ctx.progress("Indexing older memories.").await;
            memory.reindex(namespace(ctx)?).await?;
            memory.search(search).await?
        }
        found => found?,
    };
    if found.is_empty() {
        return Ok("Nothing is known about that.".into());
    }
    let facts: Result<Vec<String>, _> = found.iter().map(|fact| fact.value()).collect();
    Ok(facts?.join("\n"))
}

fn namespace(ctx: &ToolContext<'_>) -> Result<Namespace> {
    Ok(["customers", &ctx.context::<Customer>()?.name].into())
}

/// Pays back an amount, in whole pounds, for an order.
#[tool]
async fn refund(
    ctx: &ToolContext<'_>,
    order: String,
    amount: u32,
) -> Result<(Update![Conversation: refunded], ToolOutput)> {
    let state = ctx.state::<Conversation>()?;
    let left = state.allowance.saturating_sub(state.refunded);
    if amount > left {
        return Err(format!("at most £{left} can be refunded").into());
    }
    ctx.progress("Paying the refund.").await;
    // A real shop would give this key to its payment service.
    let receipt = json!({ "payment": ctx.idempotency_key() });
    let output = ToolOutput::new(format!("Refunded £{amount} for order {order}."));
    let update = Conversation::update().refunded(amount);
    Ok((update, output.with_artifact(receipt)))
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the assistant's model reads it, as JSON")]
struct Ruling {
    may_return: bool,
    reason: String,
}

fn adviser(model: &Model) -> Agent {
    Agent::new("adviser", model)
        .description("Says whether an item may be returned.")
        .prompt("Apply the returns policy: anything but food may be returned within 30 days.")
        .returning::<Ruling>()
}
