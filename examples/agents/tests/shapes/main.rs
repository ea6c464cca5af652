//! The shapes of well-known agent applications, with stand-in nodes: each must be natural to write.

mod deep_research;
mod deer_flow;
mod executive_assistant;
mod sectioned_report;
mod trading_agents;

use graph_runtime::{EventKind, Run};

/// The nodes of the outermost graph that a run starts, in order, and its result.
async fn visits<T: Send + 'static>(run: Run<T>) -> (String, T) {
    let (mut events, mut nodes) = (run.stream(), Vec::new());
    while let Some(event) = events.next().await {
        if let (Some(task), EventKind::NodeStart { .. }) = (event.task, event.kind)
            && event.path.is_empty()
        {
            nodes.push(task.node().name());
        }
    }
    (nodes.join(" "), events.finish().await.unwrap())
}
