//! graph-flow. A chat goes in its built-in history, which appends in place. It has no fan-out over
//! a run-time list: a `FanOutTask` with that many children is built before the clock starts. It has
//! no SQLite store.

use std::sync::Arc;

use async_trait::async_trait;
use graph_flow::{
    Context, FanOutTask, Graph, GraphBuilder, NextAction, Result, Session, Task, TaskResult,
};
use harness::{NAPS, Product};

fn go_on_if(more: bool) -> Result<TaskResult> {
    let next = match more {
        true => NextAction::ContinueAndExecute,
        false => NextAction::End,
    };
    Ok(TaskResult::new(None, next))
}

fn count_to(size: usize, context: &Context) -> Result<TaskResult> {
    let count = context.get::<usize>("count").unwrap_or(0) + harness::one();
    context.set("count", count)?;
    go_on_if(count < size)
}

struct Node {
    id: String,
    job: Job,
}

enum Job {
    Tick { size: usize },
    Speak { size: usize },
    Double { item: usize },
    Nap,
}

#[async_trait]
impl Task for Node {
    fn id(&self) -> &str {
        &self.id
    }

    async fn run(&self, context: Context) -> Result<TaskResult> {
        match self.job {
            Job::Tick { size } => count_to(size, &context),
            Job::Speak { size } => {
                let said = context.chat_history_len();
                context.add_user_message(harness::message(said));
                go_on_if(said + 1 < size)
            }
            Job::Double { item } => {
                context.set(&self.id, harness::double(item))?;
                go_on_if(false)
            }
            Job::Nap => {
                // Boxed, so that the other jobs' futures stay small.
                Box::pin(harness::nap()).await;
                count_to(NAPS, &context)
            }
        }
    }
}

fn node(id: impl ToString, job: Job) -> Arc<dyn Task> {
    let id = id.to_string();
    Arc::new(Node { id, job })
}

fn repeat(job: Job) -> Result<Graph> {
    let graph = GraphBuilder::new("repeat").add_task(node("first", job));
    graph.add_edge("first", "first").build()
}

async fn run(graph: &Graph) -> Result<Context> {
    let mut session = Session::new_from_task("session".into(), "first");
    graph.execute_session(&mut session).await?;
    Ok(session.context)
}

fn count(context: &Context) -> harness::Result<usize> {
    Ok(context.get("count").ok_or("no count")?)
}

fn main() -> harness::Result<()> {
    harness::measure(async |trial| {
        let size = trial.size;
        Ok(match trial.workload.as_str() {
            "loop" => {
                let graph = GraphBuilder::new("loop")
                    .add_task(node("first", Job::Tick { size }))
                    .add_task(node("second", Job::Tick { size }))
                    .add_edge("first", "second")
                    .add_edge("second", "first")
                    .build()?;
                Product::Count(count(&trial.time(run(&graph)).await?)?)
            }
            "chat" => {
                let graph = repeat(Job::Speak { size })?;
                let context = trial.time(run(&graph)).await?;
                let chat = context.get_all_messages();
                // The original is kept too, as other engines' is.
                std::mem::forget(context);
                Product::Chat(chat.into_iter().map(|message| message.content).collect())
            }
            "fanout" => {
                let children = (0..size).map(|item| node(item, Job::Double { item }));
                let fan =
                    FanOutTask::new("first", children.collect()).with_next_action(NextAction::End);
                let graph = GraphBuilder::new("fanout").add_task(fan).build()?;
                let context = trial.time(run(&graph)).await?;
                let doubled = (0..size).filter_map(|item| context.get(&item.to_string()));
                Product::Doubled(doubled.collect())
            }
            "many" => {
                let graph = Arc::new(repeat(Job::Nap)?);
                let runs = harness::many(size, |_| {
                    let graph = graph.clone();
                    async move { count(&run(&graph).await?) }
                });
                Product::Naps(trial.time(runs).await?)
            }
            _ => trial.unknown()?,
        })
    })
}
