//! Stored conversations and an agent, on this project's crates.

use std::env;

use chats::{counted::Counted, message, talk_of};
use graph_agents::{
    Agent, AgentEvent, Chat, ChatModel, Message, ModelError, Provider, ReAct, Request, Role,
    Supervision, Supervisor, Swarm, Team, Tokens, json, tool,
};
use graph_runtime::{Durable, WithDeps, async_trait, prelude::*, store::Durability};
use graph_sqlite::SqliteStore;
use harness::{Product, Trial, talk};

fn main() -> Result<()> {
    harness::measure(async |trial| {
        let team = || Team::new([Agent::new("guide", Guide)]);
        match trial.workload.as_str() {
            "history" => history(trial).await,
            "turn" => turns(trial, Talk, 1, talk::TURNS).await,
            "turn-cold" => turns(trial, Talk, 0, 1).await,
            "team-turn-subgraph" => turns(trial, Nested, 1, talk::TURNS).await,
            "team-turn-swarm" => turns(trial, Swarm.with(team()?), 1, talk::TURNS).await,
            "team-turn-supervisor" => {
                let supervisor = Supervisor.with(Supervision::new(Director, team()?)?);
                turns(trial, supervisor, 1, talk::TURNS).await
            }
            "agent" => agent(trial).await,
            _ => trial.unknown(),
        }
    })
}

async fn speak(chat: &Chat) -> Result<Update<Chat>> {
    Ok(Chat::update().messages(vec![message(chat.messages.len())]))
}

graph! { Talk<Chat> { nodes { speak } START -> speak -> END; } }
graph! { Nested<Chat> { nodes { talk = Talk } START -> talk -> END; } }

graph! {
    TalkUntil<Chat, usize> {
        nodes { speak }
        START -> speak -> if state.messages.len() < *deps { speak } else { END };
    }
}

/// Answers the last question that it sees.
struct Guide;

#[async_trait]
impl ChatModel for Guide {
    async fn reply(&self, request: &Request, _: Tokens<'_>) -> Result<Message, ModelError> {
        let mut texts = request.messages.iter().rev().map(Message::text);
        let asked = texts.find_map(|text| text.strip_prefix('Q')?.get(..8)?.parse::<usize>().ok());
        Ok(Message::assistant(talk::text(
            asked.unwrap_or_default() + 1,
        )))
    }
}

/// Gives each question to the guide, and then ends the turn.
struct Director;

#[async_trait]
impl ChatModel for Director {
    async fn reply(&self, request: &Request, _: Tokens<'_>) -> Result<Message, ModelError> {
        let next = if request.last_text().starts_with('Q') {
            "guide"
        } else {
            "FINISH"
        };
        Ok(Message::assistant(
            json!({ "next": next, "message": "Go on." }).to_string(),
        ))
    }
}

/// Writes one checkpoint for each message, as turns do, but far sooner.
async fn history(trial: &mut Trial) -> Result<Product> {
    let store = SqliteStore::builder(trial.database()?).durability(Durability::Relaxed);
    let store = store.open().await?;
    let thread = TalkUntil.with(2 * trial.size).thread(&store, "chat")?;
    let run = thread.invoke(Chat::update()).step_limit(u64::MAX);
    let chat = trial.time(run).await?.done().ok_or("it paused")?;
    store.close().await;
    Ok(talk_of(&chat.messages, 0))
}

/// Takes each turn through a new handle, as a server does.
async fn turns(
    trial: &mut Trial,
    graph: impl Graph<State = Chat> + Durable,
    untimed: usize,
    timed: usize,
) -> Result<Product> {
    let database = SqliteStore::open(trial.history()?).await?;
    let (store, mut traffic) = (Counted::new(database.clone()), Vec::new());
    for number in 0..untimed + timed {
        let question = Chat::update().messages(vec![message(2 * (trial.size + number))]);
        let turn = async {
            graph
                .thread(&store, "chat")?
                .invoke(question)
                .await
                .map(drop)
        };
        if number < untimed {
            turn.await?
        } else {
            trial.time(turn).await?
        }
        traffic.push(store.take());
    }
    let median = |side: fn(&(usize, usize)) -> usize| {
        let mut bytes = Vec::from_iter(traffic[untimed..].iter().map(side));
        *bytes.select_nth_unstable(timed / 2).1
    };
    trial.note("read_bytes", median(|turn| turn.0));
    trial.note("written_bytes", median(|turn| turn.1));

    let mut chat = graph.thread(&store, "chat")?.status().await?.state;
    chat.messages
        .retain(|message| message.name() != Some("supervisor"));
    database.close().await;
    Ok(talk_of(&chat.messages, untimed + timed))
}

/// Tells the weather in a city.
#[tool]
async fn weather(city: String) -> String {
    talk::weather(&city)
}

async fn agent(trial: &mut Trial) -> Result<Product> {
    let store = SqliteStore::open(trial.database()?).await?;
    let model = Provider::builder("mock")
        .url(env::var("BENCH_MODEL_URL")?)
        .build()?;
    let graph = ReAct.with(Agent::new("guide", model).tool(weather::tool()));
    let turn = |id: usize| agent_turn(graph.clone(), store.clone(), id);
    let answer = talk::agent_turns(trial, turn).await;
    store.close().await;
    answer
}

async fn agent_turn(graph: WithDeps<ReAct>, store: SqliteStore, id: usize) -> Result<Product> {
    let run = graph
        .thread(&store, id.to_string())?
        .invoke(Chat::say(talk::QUESTION));
    let (mut events, mut streamed) = (run.topics(Topics::CUSTOM).stream(), String::new());
    while let Some(event) = events.next().await {
        if let EventKind::Custom { payload, .. } = &event.kind
            && let Some(AgentEvent::Token { text, .. }) = payload.get()
        {
            streamed.push_str(text);
        }
    }
    let (chat, _) = events.finish().await?.done().ok_or("it paused")?;
    let results = chat
        .messages
        .iter()
        .filter(|message| message.role() == Role::Tool);
    Ok(Product::Answer(
        streamed,
        results.map(|it| it.text().to_owned()).collect(),
    ))
}
