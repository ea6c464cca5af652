use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Flow<Job> {
        nodes { work, review }
        START -> work -> review -> END;
    }
}

fn main() {}
