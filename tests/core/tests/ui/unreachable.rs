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
        nodes { work, audit = work, report = work }
        START -> work -> END;
        audit -> report -> END;
    }
}

fn main() {}
