//! The graphs that the tests serve.

use std::time::Duration;

use graph_postgres::PostgresStore;
use graph_runtime::{prelude::*, store::Store};
use graph_server::{Server, ServerBuilder};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(State, Clone, Default, Serialize, Deserialize)]
pub struct Story {
    topic: String,
    plan: String,
    draft: String,
    /// Seconds to sleep, or events to emit.
    amount: u64,
    #[reduce(append)]
    log: Vec<String>,
}

fn note(text: impl Into<String>) -> Result<Update<Story>> {
    Ok(Story::update().log(vec![text.into()]))
}

async fn plan(story: &Story) -> Result<Update<Story>> {
    Ok(note("plan")?.plan(format!("about {}", story.topic)))
}

async fn write(story: &Story, ctx: &Context) -> Result<Update<Story>> {
    ctx.emit(json!({ "progress": 50 })).await;
    for text in ["A story ", &story.plan] {
        ctx.emit(json!({ "type": "token", "text": text })).await;
    }
    Ok(note("write")?.draft(format!("A story {}", story.plan)))
}

graph! {
    /// Plans, then writes.
    pub Writer<Story> {
        nodes {
            /// Makes the plan.
            plan,
            write,
        }
        START -> plan -> write -> END;
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Approve,
    Deny,
    Edit(String),
}

async fn review(story: &Story, ctx: &Context) -> Result<Update<Story>> {
    match ctx.ask("send", json!({ "text": story.plan })).await? {
        Decision::Edit(text) => note(format!("edited to {text}")),
        decision => note(format!("{decision:?}")),
    }
}

graph! {
    pub Asker<Story> {
        nodes { plan, review }
        START -> plan -> review -> END;
    }
}

async fn vote(_: &Story, ctx: &Context, voter: String) -> Result<Update![Story: log]> {
    let agrees: bool = ctx.ask("vote", voter.clone()).await?;
    Ok(Story::update().log(vec![format!("{voter}: {agrees}")]))
}

graph! {
    Poll<Story> {
        nodes { vote }
        START -> for voter in ["ann", "bob"].map(String::from) => vote(voter);
        vote -> END;
    }
}

graph! {
    Nested<Story> {
        nodes { team = Writer, editors = Asker }
        START -> team -> editors -> END;
    }
}

async fn nap(story: &Story, ctx: &Context) -> Result<Update<Story>> {
    ctx.emit("napping").await;
    tokio::time::sleep(Duration::from_secs(story.amount)).await;
    note("nap")
}

graph! {
    Sleeper<Story> {
        nodes { plan, nap, write }
        START -> plan -> nap -> write -> END;
    }
}

async fn flaky(story: &Story, ctx: &Context) -> Result<Update<Story>> {
    ctx.emit(json!({ "type": "token", "text": format!("try {}", ctx.attempt()) }))
        .await;
    match story.topic.as_str() {
        "mended" => note("flaky"),
        topic => Err(format!("no luck with {topic}").into()),
    }
}

graph! {
    Broken<Story> {
        nodes { plan, #[retry(2)] flaky }
        START -> plan -> flaky -> END;
    }
}

async fn chatter(story: &Story, ctx: &Context) -> Result<Update<Story>> {
    for number in 0..story.amount {
        ctx.emit(json!({ "number": number, "padding": story.topic }))
            .await;
    }
    note("chatter")
}

graph! {
    Chatty<Story> {
        nodes { chatter }
        START -> chatter -> END;
    }
}

graph! {
    Looper<Story> {
        nodes { plan }
        START -> plan;
        plan -> if (state.log.len() as u64) < state.amount { plan } else { END };
    }
}

/// A later version of [`Story`], which cannot read the threads of the earlier one.
#[derive(State, Clone, Default)]
pub struct Retyped {
    plan: u32,
}

async fn idle(_: &Retyped) -> Result<()> {
    Ok(())
}

graph! {
    pub Upgraded<Retyped> {
        nodes { nap = idle }
        START -> nap -> END;
    }
}

pub fn builder(store: impl Store) -> ServerBuilder {
    with_graphs(Server::builder(store))
}

pub fn with_graphs(server: ServerBuilder) -> ServerBuilder {
    server
        .graph("writer", Writer)
        .graph("asker", Asker)
        .graph("poll", Poll)
        .graph("nested", Nested)
        .graph("sleeper", Sleeper)
        .graph("broken", Broken)
        .graph("chatty", Chatty)
        .graph("looper", Looper)
}

/// A store in a schema of its own, on the server that `.ci/checks/server.sh` starts.
pub async fn postgres(schema: &str) -> PostgresStore {
    let url = std::env::var("GRAPH_POSTGRES_URL").unwrap();
    let builder = PostgresStore::builder(url).schema(format!("{schema}_{}", std::process::id()));
    builder.connect().await.unwrap()
}
