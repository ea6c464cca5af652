use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

async fn finish(_: &Job) -> Result<Update![Job: done]> {
    Ok(Job::update().done(true))
}

graph! {
    Flow<Job> {
        nodes { work, forgotten = work, left = finish, right = finish }
        START -> work -> if state.finished { END } else { [left, right] };
        [left, right] -> END;
    }
}

fn main() {}
