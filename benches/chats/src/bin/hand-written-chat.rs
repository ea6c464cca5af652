//! Stored conversations and an agent with no framework. They use our `Message` only as a plain struct.

use std::{
    env,
    hint::black_box,
    sync::{Arc, Mutex, PoisonError},
};

use chats::{
    http_client, message, read_lines,
    table::{SharedTable, Table},
    talk_of,
};
use graph_agents::Message;
use harness::{Product, Result, Trial, talk};
use serde::Deserialize;
use serde_json::{Value, json};

fn main() -> Result<()> {
    harness::measure(async |trial| match trial.workload.as_str() {
        "history" => history(trial).await,
        "turn" => turns(trial).await,
        "turn-cold" => cold_turn(trial).await,
        "turn-cold-untyped" => untyped_cold_turn(trial).await,
        "agent" => agent(trial).await,
        _ => trial.unknown(),
    })
}

async fn history(trial: &mut Trial) -> Result<Product> {
    let (table, mut indexes) = (Table::open(&trial.database()?)?, 0..2 * trial.size);
    let add_all = |table: &Table| indexes.try_for_each(|index| table.add("chat", &message(index)));
    trial.time(async { table.unsynced(add_all) }).await?;
    Ok(talk_of(&table.messages("chat")?, 0))
}

fn turn(table: &Table, chat: &mut Vec<Message>) -> Result<()> {
    table.lease("chat", true)?;
    for _ in ["question", "answer"] {
        let next = message(chat.len());
        table.add("chat", &next)?;
        chat.push(next);
    }
    table.lease("chat", false)
}

/// Keeps the list in memory, and gives the caller a clone of it after each turn.
async fn turns(trial: &mut Trial) -> Result<Product> {
    let table = Table::open(&trial.history()?)?;
    let mut chat = table.messages("chat")?;
    turn(&table, &mut chat)?;
    for _ in 0..talk::TURNS {
        let work = async { turn(&table, &mut chat).map(|()| drop(black_box(chat.clone()))) };
        trial.time(work).await?;
    }
    Ok(talk_of(&table.messages("chat")?, 1 + talk::TURNS))
}

async fn cold_turn(trial: &mut Trial) -> Result<Product> {
    let table = Table::open(&trial.history()?)?;
    trial
        .time(async { turn(&table, &mut table.messages("chat")?) })
        .await?;
    Ok(talk_of(&table.messages("chat")?, 1))
}

/// A cold turn under two of our rules: the history is read and kept without its type, and no call to the
/// database blocks the caller's task.
async fn untyped_cold_turn(trial: &mut Trial) -> Result<Product> {
    let table = SharedTable::open(&trial.history()?)?;
    // This starts the thread that makes the calls.
    table.with("chat", |_, _| Ok(())).await?;
    let work = async {
        table
            .with("chat", |table, id| table.lease(id, true))
            .await?;
        let kept = table
            .with("chat", Table::messages::<graph_runtime::Value>)
            .await?;
        let mut chat = Vec::<Message>::with_capacity(kept.len() + 2);
        for message in &kept {
            chat.push(message.parse()?);
        }
        for _ in ["question", "answer"] {
            let next = message(chat.len());
            chat.push(next.clone());
            table
                .with("chat", move |table, id| table.add(id, &next))
                .await?;
        }
        table
            .with("chat", |table, id| table.lease(id, false))
            .await?;
        Result::Ok(kept)
    };
    trial.time(work).await?;
    Ok(talk_of(&table.with("chat", Table::messages).await?, 1))
}

#[derive(Deserialize)]
struct Chunk {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Delta,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<String>,
    #[serde(default)]
    tool_calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    arguments: String,
}

#[derive(Deserialize)]
struct Arguments {
    city: String,
}

#[derive(Default)]
struct Reply {
    text: String,
    call_id: Option<String>,
    arguments: String,
}

async fn ask(client: &reqwest::Client, url: &str, messages: &[Value]) -> Result<Reply> {
    let city = json!({ "type": "object", "properties": { "city": { "type": "string" } } });
    let weather = json!({ "name": "weather", "description": talk::WEATHER, "parameters": city });
    let tools = json!([{ "type": "function", "function": weather }]);
    let body = json!({ "model": "mock", "stream": true, "messages": messages, "tools": tools });
    let mut reply = Reply::default();
    read_lines(
        client.post(url).body(body.to_string()).send().await?,
        |line| {
            let Some(data) = line
                .strip_prefix(b"data: ")
                .filter(|data| *data != b"[DONE]")
            else {
                return Ok(());
            };
            for Choice { delta } in serde_json::from_slice::<Chunk>(data)?.choices {
                reply.text.extend(delta.content);
                for call in delta.tool_calls {
                    reply.call_id = reply.call_id.take().or(call.id);
                    reply.arguments += &call.function.arguments;
                }
            }
            Ok(())
        },
    )
    .await?;
    Ok(reply)
}

async fn agent(trial: &mut Trial) -> Result<Product> {
    let (table, client) = (Table::open(&trial.database()?)?, http_client()?);
    let (table, url) = (
        Arc::new(Mutex::new(table)),
        env::var("BENCH_MODEL_URL")? + "/chat/completions",
    );
    let turn = |id: usize| agent_turn(table.clone(), client.clone(), url.clone(), id.to_string());
    talk::agent_turns(trial, turn).await
}

async fn agent_turn(
    table: Arc<Mutex<Table>>,
    client: reqwest::Client,
    url: String,
    thread: String,
) -> Result<Product> {
    let table = || table.lock().unwrap_or_else(PoisonError::into_inner);
    let add = |messages: &mut Vec<Value>, message| {
        table()
            .add(&thread, &message)
            .map(|()| messages.push(message))
    };
    let (mut messages, mut results) = (Vec::new(), Vec::new());
    table().lease(&thread, true)?;
    add(
        &mut messages,
        json!({ "role": "user", "content": talk::QUESTION }),
    )?;
    loop {
        let Reply {
            text,
            call_id,
            arguments,
        } = ask(&client, &url, &messages).await?;
        let Some(id) = call_id else {
            add(
                &mut messages,
                json!({ "role": "assistant", "content": text }),
            )?;
            table().lease(&thread, false)?;
            return Ok(Product::Answer(text, results));
        };
        let function = json!({ "name": "weather", "arguments": arguments });
        let call = json!({ "id": id, "type": "function", "function": function });
        add(
            &mut messages,
            json!({ "role": "assistant", "tool_calls": [call] }),
        )?;
        let result = talk::weather(&serde_json::from_str::<Arguments>(&arguments)?.city);
        // We must store each result as soon as it is known, and then the step that it was part of.
        table().add("effects", &result)?;
        add(
            &mut messages,
            json!({ "role": "tool", "tool_call_id": id, "content": result }),
        )?;
        results.push(result);
    }
}
