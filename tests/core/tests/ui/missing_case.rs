use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

enum Verdict {
    Thin,
    Rough,
    Good,
}

async fn judge(_: &Job) -> Result<((), Verdict)> {
    Ok(((), Verdict::Good))
}

graph! {
    MissingArm<Job> {
        nodes { work, judge }
        START -> work -> judge;
        judge(verdict) -> match verdict {
            Verdict::Thin => work,
            Verdict::Good => END,
        };
    }
}

graph! {
    AfterAFork<Job> {
        nodes { a = work, b = work, judge }
        START -> judge;
        judge(verdict) -> match verdict {
            Verdict::Good => END,
            Verdict::Thin => [a, b],
        };
        [a, b] -> judge;
    }
}

graph! {
    MissingElse<Job> {
        nodes { work }
        START -> work -> if state.done { END };
    }
}

fn main() {}
