use juncture_core::{RunnableConfig, StateGraph, node::NodeFnUpdate};
use juncture_derive::State;

#[derive(State, Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
struct Counter {
    count: u32,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut graph = StateGraph::<Counter>::new();
    let tick = |_: &Counter| async { Ok(CounterUpdate { count: Some(1) }) };
    graph.add_node_simple("tick", NodeFnUpdate(tick))?;
    graph.set_entry_point("tick");
    graph.set_finish_point("tick");
    let config = RunnableConfig::new();
    let output = graph
        .compile()?
        .invoke_async(Counter::default(), &config)
        .await?;
    assert_eq!(output.value.count, 1);
    Ok(())
}
