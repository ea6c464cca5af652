//! Effects with errors of their own, and questions with schemas of their own.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use graph_runtime::{prelude::*, store::MemoryStore};
use serde_json::json;

use crate::language::Walk;

#[derive(Debug, PartialEq)]
struct Declined;

#[derive(Deserialize)]
#[serde(untagged)]
enum Tip {
    Cents(u32),
    Words(String),
}

#[derive(Deserialize)]
#[serde(tag = "action")]
enum Verdict {
    Pay,
}

async fn charge(calls: &AtomicU32) -> anyhow::Result<u32> {
    Ok(calls.fetch_add(1, Relaxed) + 40)
}

async fn pay(_: &Walk, ctx: &Context<AtomicU32>) -> anyhow::Result<Update<Walk>> {
    let refused = ctx.try_once("gift card", async { Err::<u32, _>(Declined) });
    assert_eq!(refused.await?, Err(Declined));
    let paid = ctx.try_once("card", charge(ctx.deps())).await??;
    let schema = json!({ "type": ["integer", "string"] });
    let tip = match ctx.ask_with_schema("tip", "A tip?", schema).await? {
        Tip::Cents(cents) => cents,
        Tip::Words(words) => words.parse()?,
    };
    let Verdict::Pay = ctx.ask("verdict", "Pay?").await?;
    Ok(Walk::update().laps(paid + tip))
}

graph! { Shop<Walk, AtomicU32> { nodes { pay } START -> pay -> END; } }

#[tokio::test]
async fn an_effect_keeps_its_own_error_and_a_question_its_own_schema() -> Result<()> {
    let thread = Shop
        .with(AtomicU32::new(0))
        .thread(&MemoryStore::new(), "t")?;
    let schema =
        |outcome: Outcome<Walk>| json!(outcome.paused().unwrap().questions[0].answer_schema);

    let given = schema(thread.invoke(Walk::update()).await?);
    assert_eq!(given, json!({ "type": ["integer", "string"] }));
    let inferred = schema(thread.resume().answer("tip", 2).await?);
    assert_eq!(
        inferred["anyOf"][0]["properties"],
        json!({ "action": { "const": "Pay" } })
    );

    // The node has now run three times, and has charged the card only in the first.
    let done = thread
        .resume()
        .answer("verdict", json!({ "action": "Pay" }));
    assert_eq!(done.await?.done().unwrap().laps, 42);
    Ok(())
}
