use adk_graph::prelude::*;

#[tokio::main]
async fn main() -> Result<()> {
    let graph = StateGraph::with_channels(&["count"])
        .add_node_fn("tick", |_| async {
            Ok(NodeOutput::new().with_update("count", 1))
        })
        .add_edge(START, "tick")
        .add_edge("tick", END)
        .compile()?;
    let state = graph
        .invoke(State::new(), ExecutionConfig::new("thread"))
        .await?;
    assert_eq!(state["count"], 1);
    Ok(())
}
