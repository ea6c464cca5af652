//! cano. State lives in its `MemoryStore`, which belongs to a workflow, so each run has its own.
//! It has no fan-out over a run-time list: a split of that many tasks is built before the clock
//! starts. It has no SQLite store.

use cano::prelude::*;
use harness::{NAPS, Product};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Ping,
    Pong,
    Done,
}

type Next = Result<TaskResult<Step>, CanoError>;

/// Counts a step, and goes on to `next` until the count is `size`.
fn advance(store: &MemoryStore, count: usize, size: usize, next: &Step) -> Next {
    let count = count + harness::one();
    store.put("count", count)?;
    let next = if count < size { next } else { &Step::Done };
    Ok(TaskResult::Single(next.clone()))
}

struct Tick {
    size: usize,
    next: Step,
}

#[task(state = Step)]
impl Tick {
    async fn run(&self, resources: &Resources) -> Result<TaskResult<Step>, CanoError> {
        let store = resources.get::<MemoryStore, _>("store")?;
        advance(&store, store.get("count")?, self.size, &self.next)
    }
}

struct Speak {
    size: usize,
}

#[task(state = Step)]
impl Speak {
    async fn run(&self, resources: &Resources) -> Result<TaskResult<Step>, CanoError> {
        let store = resources.get::<MemoryStore, _>("store")?;
        let said = store.get_shared::<Vec<String>>("chat")?.len();
        store.append("chat", harness::message(said))?;
        let more = said + 1 < self.size;
        Ok(TaskResult::Single(if more {
            Step::Ping
        } else {
            Step::Done
        }))
    }
}

struct Double(usize);

#[task(state = Step)]
impl Double {
    async fn run(&self, resources: &Resources) -> Result<TaskResult<Step>, CanoError> {
        let store = resources.get::<MemoryStore, _>("store")?;
        store.append("doubled", harness::double(self.0))?;
        Ok(TaskResult::Single(Step::Done))
    }
}

struct Nap;

#[task(state = Step)]
impl Nap {
    async fn run(&self, resources: &Resources) -> Result<TaskResult<Step>, CanoError> {
        harness::nap().await;
        let store = resources.get::<MemoryStore, _>("store")?;
        advance(&store, store.get("count")?, NAPS, &Step::Ping)
    }
}

fn workflow(store: &MemoryStore) -> Workflow<Step> {
    Workflow::new(Resources::new().insert("store", store.clone())).add_exit_state(Step::Done)
}

async fn run(workflow: &Workflow<Step>) -> Result<Step, CanoError> {
    let never = CancellationToken::disabled();
    workflow.orchestrate(Step::Ping, never).await
}

async fn sleeper() -> harness::Result<usize> {
    let store = MemoryStore::new();
    store.put("count", 0_usize)?;
    run(&workflow(&store).register(Step::Ping, Nap)).await?;
    Ok(store.get("count")?)
}

fn main() -> harness::Result<()> {
    harness::measure(async |trial| {
        let size = trial.size;
        let store = MemoryStore::new();
        let flow = workflow(&store);
        Ok(match trial.workload.as_str() {
            "loop" => {
                store.put("count", 0_usize)?;
                let tick = |next| Tick { size, next };
                let flow = flow
                    .register(Step::Ping, tick(Step::Pong))
                    .register(Step::Pong, tick(Step::Ping));
                trial.time(run(&flow)).await?;
                Product::Count(store.get("count")?)
            }
            "chat" => {
                store.put("chat", Vec::<String>::new())?;
                let flow = flow.register(Step::Ping, Speak { size });
                trial.time(run(&flow)).await?;
                // The original is kept too, as other engines' is.
                std::mem::forget(store.clone());
                Product::Chat(store.get("chat")?)
            }
            "fanout" => {
                let tasks = harness::items(size).into_iter().map(Double);
                let join = JoinConfig::new(JoinStrategy::All, Step::Done);
                let flow = flow.register_split(Step::Ping, tasks, join);
                trial.time(run(&flow)).await?;
                Product::Doubled(store.get("doubled")?)
            }
            "many" => Product::Naps(trial.time(harness::many(size, |_| sleeper())).await?),
            _ => trial.unknown()?,
        })
    })
}
