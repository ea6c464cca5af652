use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

async fn counts(_: &Job) -> Result<()> {
    let shared = std::rc::Rc::new(1);
    std::future::ready(()).await;
    drop(shared);
    Ok(())
}

graph! {
    Flow<Job> {
        nodes { work, counts }
        START -> work -> counts -> END;
    }
}

fn main() {}
