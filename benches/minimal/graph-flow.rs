use std::sync::Arc;

use graph_flow::{Context, GraphBuilder, NextAction, Result, Session, Task, TaskResult};

struct Tick;

#[async_trait::async_trait]
impl Task for Tick {
    async fn run(&self, context: Context) -> Result<TaskResult> {
        context.set("count", 1)?;
        Ok(TaskResult::new(None, NextAction::End))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let graph = GraphBuilder::new("flow").add_task(Arc::new(Tick)).build()?;
    let mut session = Session::new_from_task("session".into(), Tick.id());
    graph.execute_session(&mut session).await?;
    assert_eq!(session.context.get("count"), Some(1));
    Ok(())
}
