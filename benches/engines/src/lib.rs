//! The workloads as graphs, through the public API. Only the step limit is not the default.

use std::sync::atomic::{AtomicUsize, Ordering};

use graph_runtime::{Run, Topics, prelude::*, store::Store};
use harness::{NAPS, Product, STEPS_PER_THREAD, Trial};

/// How often a [`Counter`] or a [`Chat`] has been cloned.
pub static CLONES: AtomicUsize = AtomicUsize::new(0);

/// Above the longest workload.
pub const STEP_LIMIT: u64 = 1_000_000;

#[derive(State, Default)]
pub struct Counter {
    #[reduce(add)]
    pub count: usize,
}

#[derive(State, Default)]
pub struct Chat {
    #[reduce(append)]
    pub messages: Vec<String>,
}

#[derive(State, Clone, Default)]
pub struct Fan {
    pub items: Vec<usize>,
    #[reduce(append)]
    pub doubled: Vec<usize>,
}

impl Clone for Counter {
    fn clone(&self) -> Self {
        CLONES.fetch_add(1, Ordering::Relaxed);
        Self { count: self.count }
    }
}

impl Clone for Chat {
    fn clone(&self) -> Self {
        CLONES.fetch_add(1, Ordering::Relaxed);
        let messages = self.messages.clone();
        Self { messages }
    }
}

async fn tick(_: &Counter) -> Result<Update<Counter>> {
    Ok(Counter::update().count(harness::one()))
}

async fn speak(chat: &Chat) -> Result<Update<Chat>> {
    Ok(Chat::update().messages(vec![harness::message(chat.messages.len())]))
}

async fn double(_: &Fan, _: &Context, item: usize) -> Result<Update![Fan: doubled]> {
    Ok(Fan::update().doubled(vec![harness::double(item)]))
}

async fn nap(_: &Counter) -> Result<Update<Counter>> {
    harness::nap().await;
    Ok(Counter::update().count(1))
}

async fn crunch(_: &Counter, ctx: &Context<usize>) -> Result<Update![Counter: count]> {
    Ok(Counter::update().count(harness::crunch(ctx.deps() / 2)))
}

async fn double_once(_: &Fan, ctx: &Context, item: usize) -> Result<Update![Fan: doubled]> {
    let doubled = ctx
        .once("double", async { Ok(harness::double(item)) })
        .await?;
    Ok(Fan::update().doubled(vec![doubled]))
}

async fn ask_double(_: &Fan, ctx: &Context, item: usize) -> Result<Update![Fan: doubled]> {
    Ok(Fan::update().doubled(vec![ctx.ask(&format!("item-{item}"), item).await?]))
}

graph! {
    FanOutOnce<Fan> {
        nodes { double_once }
        START -> for item in state.items.clone() => double_once(item);
        double_once -> END;
    }
}

graph! {
    Ask<Fan> {
        nodes { ask_double }
        START -> for item in state.items.clone() => ask_double(item);
        ask_double -> END;
    }
}

graph! {
    pub CountTo<Counter, usize> {
        nodes { ping = tick, pong = tick }
        START -> ping -> pong -> if state.count < *deps { ping } else { END };
    }
}

graph! {
    pub ChatFor<Chat, usize> {
        nodes { speak }
        START -> speak -> if state.messages.len() < *deps { speak } else { END };
    }
}

graph! {
    FanOut<Fan> {
        nodes { double }
        START -> for item in state.items.clone() => double(item);
        double -> END;
    }
}

graph! {
    Sleeper<Counter> {
        nodes { nap }
        START -> nap -> if state.count < NAPS { nap } else { END };
    }
}

graph! {
    SideBySide<Counter, usize> {
        nodes { left = crunch, right = crunch }
        START -> [left, right] -> END;
    }
}

graph! {
    InSequence<Counter, usize> {
        nodes { left = crunch, right = crunch }
        START -> left -> right -> END;
    }
}

pub fn count(size: usize) -> Run<Counter> {
    let run = CountTo.with(size).invoke(Counter::default());
    run.step_limit(STEP_LIMIT)
}

pub fn chat(size: usize) -> Run<Chat> {
    let run = ChatFor.with(size).invoke(Chat::default());
    run.step_limit(STEP_LIMIT)
}

pub fn fan_out(size: usize) -> Run<Fan> {
    let (items, doubled) = (harness::items(size), Vec::new());
    FanOut.invoke(Fan { items, doubled })
}

pub fn sleeper() -> Run<Counter> {
    Sleeper.invoke(Counter::default())
}

pub fn side_by_side(size: usize) -> Run<Counter> {
    SideBySide.with(size).invoke(Counter::default())
}

pub fn in_sequence(size: usize) -> Run<Counter> {
    InSequence.with(size).invoke(Counter::default())
}

/// Reads the run's updates as a stream, and checks that there is one for each step.
pub async fn streamed<S: 'static + Send>(run: Run<S>, steps: usize) -> Result<S> {
    let mut events = run.topics(Topics::UPDATES).stream();
    let mut updates = 0;
    while let Some(event) = events.next().await {
        std::hint::black_box(&event);
        updates += 1;
    }
    let state = events.finish().await?;
    if updates != steps {
        return Err(format!("{updates} updates in {steps} steps").into());
    }
    Ok(state)
}

/// Runs a chat on each of `size` threads at once.
pub async fn threads(trial: &mut Trial, store: &(impl Store + Clone)) -> Result<Product> {
    let graph = ChatFor.with(STEPS_PER_THREAD);
    let threads = (0..trial.size).map(|id| graph.thread(store, id.to_string()));
    let threads = threads.collect::<Result<Vec<_>, _>>()?;
    let runs = harness::many(threads.len(), |index| {
        let run = threads[index].invoke(Chat::update());
        async { Ok(run.await?) }
    });
    trial.time(runs).await?;

    let mut chats = Vec::new();
    for thread in threads {
        chats.push(thread.status().await?.state.messages);
        thread.delete().await?;
    }
    Ok(Product::Chats(chats))
}

/// A stored fan-out in which each task records an effect.
pub async fn fan_out_once(trial: &mut Trial, store: &(impl Store + Clone)) -> Result<Product> {
    let thread = FanOutOnce.thread(store, "fan-out")?;
    let run = thread.invoke(Fan::update().items(harness::items(trial.size)));
    _ = trial.time(run).await?;
    let doubled = thread.status().await?.state.doubled;
    thread.delete().await?;
    Ok(Product::Doubled(doubled))
}

/// One resume that answers every question of a fan-out by its key.
pub async fn answer_all(trial: &mut Trial, store: &(impl Store + Clone)) -> Result<Product> {
    let (thread, items) = (Ask.thread(store, "questions")?, harness::items(trial.size));
    _ = thread.invoke(Fan::update().items(items.clone())).await?;
    let answer = |run: Run<_>, item| run.answer(&format!("item-{item}"), harness::double(item));
    _ = trial
        .time(items.into_iter().fold(thread.resume(), answer))
        .await?;
    Ok(Product::Doubled(thread.status().await?.state.doubled))
}
