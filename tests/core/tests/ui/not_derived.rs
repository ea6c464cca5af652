// rustc repeats this error in each signature and at each `update()`. The first must be the right one.

use graph_runtime::prelude::*;

#[derive(Clone, Default)]
struct Job {
    done: bool,
    count: u32,
}

async fn finish(_: &Job) -> Result<Update![Job: done, count]> {
    Ok(Job::update().done(true).count(1))
}

graph! { Flow<Job> { nodes { finish } START -> finish -> END; } }

fn main() {
    let _ = Flow.invoke(Job::default());
}
