use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Flow<Job> {
        nodes { a = work, b = work, c = work }
        START -> a
        a -> b;
        a -> b | c;
        b => c;
        c -> for n in 0..3 { a(n) };
        c -> match state.done { true => a -> b, false => END };
        c -> if state.done { a } else { b } -> END;
    }
}

graph! { Quoted<Job> { nodes { work } START -> "work" -> END; } }
graph! { NoState { nodes { work } START -> work -> END; } }
graph! { NoNodes<Job> { START -> work -> END; } }

fn main() {}
