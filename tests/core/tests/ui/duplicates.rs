use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Twice<Job> {
        nodes { work, check = work, work }
        START -> work -> check -> END;
        work -> check;
    }
}

fn main() {}
