use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

enum Next {
    Work,
    Stop,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

async fn choose(_: &Job) -> Result<((), Next)> {
    Ok(((), Next::Stop))
}

async fn only_chooses(_: &Job) -> Result<Next> {
    Ok(Next::Work)
}

graph! {
    NotBound<Job> {
        nodes { choose, work }
        START -> choose -> match next { Next::Work => work, Next::Stop => END };
        work -> choose;
    }
}

graph! {
    NoUpdate<Job> {
        nodes { only_chooses, work }
        START -> only_chooses;
        only_chooses(next) -> match next { Next::Work => work, Next::Stop => END };
        work -> only_chooses;
    }
}

fn main() {}
