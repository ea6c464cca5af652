//! What is said in the workloads that are conversations.

use crate::{Product, Result, Trial};

/// How many turns `turn` and `team-turn` time, after one that they do not.
pub const TURNS: usize = 15;

/// How many turns `agent` times, after one that it does not.
const AGENT_TURNS: usize = 5;

/// How many tools the mock model calls, one after another, before it answers.
pub const TOOL_CALLS: usize = 5;

/// How many tokens a reply of `serve` has.
pub const SERVED_TOKENS: usize = 20;

/// Each token of a streamed reply.
pub const TOKEN: &str = "word ";

/// What an agent is asked.
pub const QUESTION: &str = "What do I wear in Oslo?";

/// The description of the agent's one tool.
pub const WEATHER: &str = "Tells the weather in a city.";

/// The message at `index`: a question of 280 bytes, or an answer of 400.
pub fn text(index: usize) -> String {
    let (mark, len) = if is_question(index) {
        ('Q', 280)
    } else {
        ('A', 400)
    };
    format!("{mark}{index:08}{}", "x".repeat(len - 9))
}

/// Whether the user sends the message at `index`.
pub fn is_question(index: usize) -> bool {
    index.is_multiple_of(2)
}

/// The id of the message at `index`, which is as long as a UUID.
pub fn id(index: usize) -> String {
    format!(
        "{:036x}",
        (index as u128).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835)
    )
}

/// What the agent's tool gives.
pub fn weather(city: &str) -> String {
    format!("Snow in {city}.")
}

/// Times an agent's turns. Each is spawned, as in a server. On the main thread it would wait for a worker to
/// hand over each chunk of the response, which costs every engine more than all its own work.
pub async fn agent_turns<Turn>(trial: &mut Trial, turn: impl Fn(usize) -> Turn) -> Result<Product>
where
    Turn: Future<Output = Result<Product>> + Send + 'static,
{
    let mut answer = tokio::spawn(turn(0)).await??;
    for number in 1..=AGENT_TURNS {
        answer = trial
            .time_cpu(async { tokio::spawn(turn(number)).await })
            .await??;
    }
    Ok(answer)
}
