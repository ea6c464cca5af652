use graph_runtime::prelude::*;

#[derive(Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

async fn judge(job: &Job) -> Result<((), bool)> {
    Ok(((), job.done))
}

graph! {
    Flow<Job> {
        nodes { a = work, b = work, judge }
        START -> [a, b] -> judge;
        judge(done) -> if done { END } else { [a, b] };
    }
}

fn main() {
    let _ = Flow.invoke(Job::default());
}
