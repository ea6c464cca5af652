use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    DeadEnd<Job> {
        nodes { plan = work, work, review = work }
        START -> plan -> work -> review;
    }
}

graph! {
    Trapped<Job> {
        nodes { plan = work, work, review = work }
        START -> plan -> work -> review;
        review -> if state.done { review } else { work };
    }
}

fn main() {}
