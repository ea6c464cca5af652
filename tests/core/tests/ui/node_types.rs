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

async fn other_state(_: &Other) -> Result<()> {
    Ok(())
}

async fn other_deps(_: &Job, _: &Context<String>) -> Result<()> {
    Ok(())
}

async fn other_update(_: &Job) -> Result<Update<Other>> {
    Ok(Other::update())
}

async fn no_result(_: &Job) -> Update<Job> {
    Job::update()
}

async fn by_value(_: Job) -> Result<()> {
    Ok(())
}

async fn by_mut(_: &mut Job) -> Result<()> {
    Ok(())
}

fn not_async(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Flow<Job> {
        nodes {
            work,
            other_state,
            other_deps,
            other_update,
            no_result,
            by_value,
            by_mut,
            not_async,
            not_a_node = 7_u8,
        }
        START -> work -> other_state -> other_deps -> other_update -> no_result;
        no_result -> by_value -> by_mut -> not_async -> not_a_node -> END;
    }
}

fn main() {}
