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
        nodes { plan = work, a1 = work, a2 = work, b1 = work, b2 = work, b3 = work, merge = work }
        START -> plan -> [a1, b1];
        a1 -> a2 -> merge;
        b1 -> b2 -> b3 -> merge;
        merge -> if state.done { END } else { plan };
    }
}

fn main() {}
