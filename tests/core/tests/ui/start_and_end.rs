use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Backwards<Job> {
        nodes { work }
        START -> work -> if state.done { END } else { START };
        END -> work;
    }
}

graph! {
    NoEntry<Job> {
        nodes { work, check = work }
        work -> check -> END;
    }
}

fn main() {}
