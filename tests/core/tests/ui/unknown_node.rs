use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Typo<Job> {
        nodes { researcher = work, writer = work }
        START -> researcher -> wirter -> END;
    }
}

graph! {
    Undeclared<Job> {
        nodes { first = work }
        START -> first -> publish -> END;
    }
}

graph! {
    LowerCase<Job> {
        nodes { work }
        START -> work -> end;
    }
}

// The graph's type is still there, so its uses raise no errors of their own.
fn main() {
    let _ = (Typo.invoke(Job::default()), Typo::MERMAID, Typo::writer);
}
