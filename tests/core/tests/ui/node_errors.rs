use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

#[derive(Debug)]
struct Declined;

async fn local_error(_: &Job) -> Result<(), Box<dyn std::error::Error>> {
    Ok(())
}

async fn no_error(_: &Job) -> Result<(), Declined> {
    Err(Declined)
}

graph! { Flow<Job> { nodes { local_error, no_error } START -> local_error -> no_error -> END; } }

fn main() {}
