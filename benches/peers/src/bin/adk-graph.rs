//! adk-graph. It has no fan-out over a run-time list: one node runs the items' futures together,
//! each as a child node. Its `DeltaCheckpointer` is left out: it is far slower here, and no smaller.

use std::sync::Arc;

use adk_graph::{
    checkpoint::SqliteCheckpointer,
    child::RunNodeOptions,
    edge::{END, START},
    error::Result,
    graph::{CompiledGraph, StateGraph},
    node::{ExecutionConfig, NodeContext, NodeOutput},
    state::{State, StateSchema},
};
use futures::future::try_join_all;
use harness::{NAPS, Product, Trial};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn graph() -> StateGraph {
    let schema = StateSchema::builder().channel("count").list_channel("list");
    StateGraph::new(schema.build()).add_edge(START, "first")
}

fn number(value: Option<&Value>) -> usize {
    value.and_then(Value::as_u64).unwrap_or(0) as usize
}

fn count(state: &State) -> usize {
    number(state.get("count"))
}

fn said(state: &State) -> usize {
    let list = state.get("list").and_then(Value::as_array);
    list.map_or(0, Vec::len)
}

fn list<T: DeserializeOwned>(mut state: State) -> harness::Result<Vec<T>> {
    let list = state.remove("list").ok_or("no list")?;
    Ok(serde_json::from_value(list)?)
}

/// Goes from `last` back to the first node until `progress` is `size`.
fn repeat(
    graph: StateGraph,
    last: &str,
    progress: fn(&State) -> usize,
    size: usize,
) -> Result<CompiledGraph> {
    let route = move |state: &State| if progress(state) < size { "first" } else { END }.into();
    let graph = graph.add_conditional_edges(last, route, [("first", "first"), (END, END)]);
    Ok(graph.compile()?.with_recursion_limit(usize::MAX))
}

async fn tick(context: NodeContext) -> Result<NodeOutput> {
    Ok(NodeOutput::new().with_update("count", count(&context.state) + harness::one()))
}

async fn speak(context: NodeContext) -> Result<NodeOutput> {
    Ok(NodeOutput::new().with_update("list", harness::message(said(&context.state))))
}

async fn nap(context: NodeContext) -> Result<NodeOutput> {
    harness::nap().await;
    tick(context).await
}

async fn double(context: NodeContext) -> Result<NodeOutput> {
    Ok(NodeOutput::new().with_update("doubled", harness::double(number(context.get("item")))))
}

async fn spread(context: NodeContext, size: usize) -> Result<NodeOutput> {
    let children = harness::items(size).into_iter().map(|item| {
        let options = RunNodeOptions::with_run_id(item.to_string());
        context.run_node_with("double", json!({ "item": item }), options)
    });
    let outputs = try_join_all(children).await?;
    let doubled = outputs.iter().map(|output| output["doubled"].clone());
    Ok(NodeOutput::new().with_update("list", doubled.collect::<Value>()))
}

fn chat(size: usize) -> Result<CompiledGraph> {
    repeat(graph().add_node_fn("first", speak), "first", said, size)
}

async fn run(graph: &CompiledGraph) -> Result<State> {
    let config = ExecutionConfig::new("thread").with_recursion_limit(usize::MAX);
    graph.invoke(State::new(), config).await
}

async fn durable(trial: &mut Trial) -> harness::Result<Product> {
    let pool = peers::create_database(&trial.database()?).await?;
    let store = SqliteCheckpointer::from_pool(pool.clone()).await?;
    let graph = chat(trial.size)?.with_checkpointer(store);
    trial.time(run(&graph)).await?;
    let stored = graph.get_state("thread").await?;
    pool.close().await;
    Ok(Product::Chat(list(stored.ok_or("nothing was stored")?)?))
}

fn main() -> harness::Result<()> {
    harness::measure(async |trial| {
        let size = trial.size;
        Ok(match trial.workload.as_str() {
            "loop" => {
                let nodes = graph()
                    .add_node_fn("first", tick)
                    .add_node_fn("second", tick)
                    .add_edge("first", "second");
                let graph = repeat(nodes, "second", count, size)?;
                Product::Count(count(&trial.time(run(&graph)).await?))
            }
            "chat" => Product::Chat(list(trial.time(run(&chat(size)?)).await?)?),
            "fanout" => {
                let graph = graph()
                    .add_node_fn("first", move |context| spread(context, size))
                    .add_node_fn("double", double)
                    .add_edge("first", END)
                    .compile()?;
                Product::Doubled(list(trial.time(run(&graph)).await?)?)
            }
            "many" => {
                let nodes = graph().add_node_fn("first", nap);
                let graph = Arc::new(repeat(nodes, "first", count, NAPS)?);
                let runs = harness::many(size, |_| {
                    let graph = graph.clone();
                    async move { Ok(count(&run(&graph).await?)) }
                });
                Product::Naps(trial.time(runs).await?)
            }
            "durable" => durable(trial).await?,
            _ => trial.unknown()?,
        })
    })
}
