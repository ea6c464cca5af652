use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

#[derive(State, Clone)]
struct Other {
    n: u32,
}

async fn count(_: &Other) -> Result<()> {
    Ok(())
}

fn to_other(_: &Job) -> Other {
    Other { n: 0 }
}

graph! { Counts<Other> { nodes { count } START -> count -> END; } }
graph! { NeedsDeps<Job, String> { nodes { work } START -> work -> END; } }

graph! {
    Flow<Job> {
        nodes {
            unmapped = Counts,
            starved = NeedsDeps,
            backwards = Counts.map(to_other, to_other),
        }
        START -> unmapped -> starved -> backwards -> END;
    }
}

fn main() {}
