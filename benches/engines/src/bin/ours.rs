//! The workloads on this project's runtime.

use engines::{Chat, ChatFor, CountTo, Counter, STEP_LIMIT, streamed, threads};
use graph_runtime::{prelude::*, store::MemoryStore};
use graph_sqlite::SqliteStore;
use harness::{Product, Trial};

fn main() -> Result<()> {
    harness::measure(async |trial| {
        let size = trial.size;
        let counted = |counter: Counter| Product::Count(counter.count);
        let said = |chat: Chat| Product::Chat(chat.messages);
        Ok(match trial.workload.as_str() {
            "loop" => counted(trial.time(engines::count(size)).await?),
            "loop-stream" => counted(trial.time(streamed(engines::count(size), size)).await?),
            "chat" => said(trial.time(engines::chat(size)).await?),
            "chat-stream" => said(trial.time(streamed(engines::chat(size), size)).await?),
            "fanout" => Product::Doubled(trial.time(engines::fan_out(size)).await?.doubled),
            "many" => {
                let runs = harness::many(size, |_| async { Ok(engines::sleeper().await?.count) });
                Product::Naps(trial.time(runs).await?)
            }
            "branches" => counted(trial.time(engines::side_by_side(size)).await?),
            "branches-in-sequence" => counted(trial.time(engines::in_sequence(size)).await?),
            "durable" => said(durable(trial).await?),
            "reopen" => counted(reopen(trial).await?),
            "answers" => engines::answer_all(trial, &MemoryStore::new()).await?,
            "sqlite" => {
                let store = SqliteStore::open(trial.database()?).await?;
                let chats = threads(trial, &store).await?;
                store.close().await;
                chats
            }
            _ => trial.unknown()?,
        })
    })
}

/// Each of the stored workloads is checked by what it reads back, not by what its run returned.
async fn durable(trial: &mut Trial) -> Result<Chat> {
    let store = SqliteStore::open(trial.database()?).await?;
    let thread = ChatFor.with(trial.size).thread(&store, "thread")?;
    let run = thread.invoke(Chat::update()).step_limit(STEP_LIMIT);
    _ = trial.time(run).await?;
    let chat = thread.status().await?.state;
    store.close().await;
    Ok(chat)
}

/// Reads the state of threads with a long history and a small state. How much there is to replay
/// depends on when the last snapshot was, so a sample reads threads of several lengths.
async fn reopen(trial: &mut Trial) -> Result<Counter> {
    let store = SqliteStore::open(trial.database()?).await?;
    let lengths = (0..16).rev().map(|more| trial.size + 14 * more);
    let thread = |steps: usize| CountTo.with(steps).thread(&store, steps.to_string());
    let threads = lengths.map(thread).collect::<Result<Vec<_>, _>>()?;
    let runs = harness::many(threads.len(), |index| {
        let run = threads[index].invoke(Counter::update());
        async { Ok(run.step_limit(STEP_LIMIT).await?) }
    });
    runs.await?;

    let mut last = Counter::default();
    for _ in 0..25 {
        let read_all = async {
            for thread in &threads {
                last = thread.status().await?.state;
            }
            Result::<()>::Ok(())
        };
        trial.time(read_all).await?;
    }
    store.close().await;
    Ok(last)
}
