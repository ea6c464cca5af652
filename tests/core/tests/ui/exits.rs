use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    NoExit<Job> -> u8 {
        nodes { work }
        START -> work -> if state.done { END(1) } else { END };
    }
}

graph! {
    TwoExits<Job> -> u8 {
        nodes { left = work, right = work }
        START -> [left, right];
        left -> END(1);
        right -> END(2);
    }
}

graph! { Undeclared<Job> { nodes { work } START -> work -> END(1); } }
graph! { WrongType<Job> -> u8 { nodes { work } START -> work -> END("one"); } }

fn main() {}
