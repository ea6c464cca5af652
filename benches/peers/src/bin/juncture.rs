//! juncture. `invoke_async` writes no checkpoints, so `durable` uses `execute_with_emitter`. A
//! fan-out's `Send` carries a whole state, so each task gets an empty one that holds its item.

use std::{future::ready, sync::Arc};

use harness::{NAPS, Product, Trial};
use juncture_checkpoint::SqliteSaver;
use juncture_core::{
    Command, CompiledGraph, END, EventEmitter, JunctureError, PathMap, RunnableConfig, SendTarget,
    StateGraph, StreamMode,
    node::{NodeFnCommand, NodeFnUpdate},
};
use juncture_derive::State;
use serde::{Deserialize, Serialize};

#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
struct Work {
    count: usize,
    #[reducer(append)]
    chat: Vec<String>,
    #[reducer(append)]
    doubled: Vec<usize>,
}

type Written = Result<WorkUpdate, JunctureError>;

fn counted(work: &Work) -> Written {
    Ok(WorkUpdate {
        count: Some(work.count + harness::one()),
        ..Default::default()
    })
}

fn spoken(work: &Work) -> Written {
    Ok(WorkUpdate {
        chat: Some(vec![harness::message(work.chat.len())]),
        ..Default::default()
    })
}

fn doubled(work: &Work) -> Written {
    Ok(WorkUpdate {
        doubled: Some(vec![harness::double(work.count)]),
        ..Default::default()
    })
}

fn spread(work: &Work) -> Result<Command<Work>, JunctureError> {
    let sends = harness::items(work.count).into_iter().map(|count| {
        let state = Work {
            count,
            ..Work::default()
        };
        let node = "double".into();
        SendTarget::try_from(juncture_core::Send { node, state })
    });
    Ok(Command::send(sends.collect::<Result<_, _>>()?))
}

fn add(
    graph: &mut StateGraph<Work>,
    name: &str,
    body: fn(&Work) -> Written,
) -> harness::Result<()> {
    graph.add_node_simple(name, NodeFnUpdate(move |work: &Work| ready(body(work))))?;
    Ok(())
}

/// Goes from `last` back to the first node while there is `more` to do.
fn repeat(
    graph: &mut StateGraph<Work>,
    last: &str,
    more: impl Fn(&Work) -> bool + Send + Sync + 'static,
) {
    fn router<F: Fn(&Work) -> &str>(route: F) -> Arc<F> {
        Arc::new(route)
    }
    let route = router(move |work| if more(work) { "first" } else { END });
    let paths = PathMap::from(&[("first", "first"), (END, END)]);
    graph.add_conditional_edges(last, route, paths);
}

fn config() -> RunnableConfig {
    RunnableConfig::new().with_recursion_limit(1_000_000)
}

async fn run(graph: &CompiledGraph<Work>, input: Work) -> harness::Result<Work> {
    Ok(graph.invoke_async(input, &config()).await?.value)
}

async fn durable(trial: &mut Trial, graph: StateGraph<Work>) -> harness::Result<Work> {
    let path = trial.database()?;
    peers::create_database(&path).await?.close().await;
    let store = Arc::new(SqliteSaver::new(path).await?);
    let graph = graph.compile_with_checkpointer(Some(store))?;
    let config = config().with_thread_id("thread");

    let (events, mut received) = tokio::sync::mpsc::channel(64);
    tokio::spawn(async move { while received.recv().await.is_some() {} });
    let emitter = EventEmitter::new(events, StreamMode::Custom);
    // The first step's writes are refused unless they name a checkpoint.
    let start = config.clone().with_checkpoint_id("start");
    let run = graph.execute_with_emitter(Work::default(), &start, emitter);
    trial.time(run).await?;
    let stored = graph.get_state(&config).await?;
    Ok(stored.ok_or("nothing was stored")?.values)
}

fn main() -> harness::Result<()> {
    harness::measure(async |trial| {
        let size = trial.size;
        let mut graph = StateGraph::<Work>::new();
        graph.set_entry_point("first");
        let mut input = Work::default();
        Ok(match trial.workload.as_str() {
            "loop" => {
                add(&mut graph, "first", counted)?;
                add(&mut graph, "second", counted)?;
                graph.add_edge("first", "second");
                repeat(&mut graph, "second", move |work| work.count < size);
                Product::Count(trial.time(run(&graph.compile()?, input)).await?.count)
            }
            "chat" | "durable" => {
                add(&mut graph, "first", spoken)?;
                repeat(&mut graph, "first", move |work| work.chat.len() < size);
                let work = match trial.workload.as_str() {
                    "chat" => trial.time(run(&graph.compile()?, input)).await?,
                    _ => durable(trial, graph).await?,
                };
                Product::Chat(work.chat)
            }
            "fanout" => {
                graph.add_node_simple("first", NodeFnCommand(|work: &Work| ready(spread(work))))?;
                add(&mut graph, "double", doubled)?;
                graph.add_edge("first", "double");
                graph.set_finish_point("double");
                input.count = size;
                Product::Doubled(trial.time(run(&graph.compile()?, input)).await?.doubled)
            }
            "many" => {
                let nap = |work: &Work| {
                    let written = counted(work);
                    async move {
                        harness::nap().await;
                        written
                    }
                };
                graph.add_node_simple("first", NodeFnUpdate(nap))?;
                repeat(&mut graph, "first", |work| work.count < NAPS);
                let graph = Arc::new(graph.compile()?);
                let runs = harness::many(size, |_| {
                    let graph = graph.clone();
                    async move { Ok(run(&graph, Work::default()).await?.count) }
                });
                Product::Naps(trial.time(runs).await?)
            }
            _ => trial.unknown()?,
        })
    })
}
