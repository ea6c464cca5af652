use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    NeverBoth<Job> {
        nodes { left = work, right = work, merge = work }
        START -> if state.done { left } else { right };
        [left, right] -> merge -> END;
    }
}

graph! {
    SkipsABranch<Job> {
        nodes { plan = work, left = work, right = work, merge = work }
        START -> plan -> if state.done { left } else { [left, right] };
        [left, right] -> merge -> END;
    }
}

fn main() {}
