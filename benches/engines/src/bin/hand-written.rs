//! The workloads with no framework: the floor for every other engine.

use futures_util::future::join_all;
use harness::{NAPS, Product, Result, Trial};
use rusqlite::Connection;

fn main() -> Result<()> {
    harness::measure(async |trial| {
        let size = trial.size;
        Ok(match trial.workload.as_str() {
            "loop" => Product::Count(trial.time(count(size)).await),
            "chat" => Product::Chat(trial.time(chat(size)).await),
            "fanout" => Product::Doubled(trial.time(fan_out(harness::items(size))).await),
            "many" => Product::Naps(trial.time(harness::many(size, |_| sleeper())).await?),
            "durable" => Product::Chat(durable(trial).await?),
            "branches" => Product::Count(trial.time(branches(size)).await?),
            _ => trial.unknown()?,
        })
    })
}

async fn tick() -> usize {
    harness::one()
}

async fn count(size: usize) -> usize {
    let mut count = 0;
    while count < size {
        count += tick().await;
        count += tick().await;
    }
    count
}

async fn speak(chat: &[String]) -> String {
    harness::message(chat.len())
}

async fn chat(size: usize) -> Vec<String> {
    let mut chat = Vec::new();
    while chat.len() < size {
        chat.push(speak(&chat).await);
    }
    chat
}

async fn fan_out(items: Vec<usize>) -> Vec<usize> {
    join_all(items.into_iter().map(async |item| harness::double(item))).await
}

async fn sleeper() -> Result<usize> {
    let mut naps = 0;
    while naps < NAPS {
        harness::nap().await;
        naps += 1;
    }
    Ok(naps)
}

async fn branches(size: usize) -> Result<usize> {
    let halves = harness::many(2, |_| async move { Ok(harness::crunch(size / 2)) });
    Ok(halves.await?.iter().sum())
}

/// One prepared insert for each step, made on the calling thread.
async fn durable(trial: &mut Trial) -> Result<Vec<String>> {
    let size = trial.size;
    let database = Connection::open(trial.database()?)?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         CREATE TABLE chat (step INTEGER PRIMARY KEY, message TEXT NOT NULL)",
    )?;
    let mut insert = database.prepare("INSERT INTO chat (message) VALUES (?)")?;
    let run = async {
        let mut chat = Vec::new();
        while chat.len() < size {
            let message = speak(&chat).await;
            insert.execute([&message])?;
            chat.push(message);
        }
        Result::Ok(chat)
    };
    trial.time(run).await?;

    let mut select = database.prepare("SELECT message FROM chat ORDER BY step")?;
    let stored = select.query_map([], |row| row.get(0))?;
    Ok(stored.collect::<rusqlite::Result<_>>()?)
}
