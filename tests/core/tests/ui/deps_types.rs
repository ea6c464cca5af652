use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    count: u32,
    #[reduce(append)]
    notes: Vec<String>,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

struct Settings;

async fn tuned(_: &Job, _: &Context<Settings>) -> Result<()> {
    Ok(())
}

graph! { NoDepsInHeader<Job> { nodes { tuned } START -> tuned -> END; } }
graph! { LocalDeps<Job, std::cell::Cell<u32>> { nodes { a = work, b = work } START -> a -> b -> END; } }

fn main() {}
