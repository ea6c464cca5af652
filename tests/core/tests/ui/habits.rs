use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    count: u32,
    #[reduce(append)]
    notes: Vec<String>,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! { pub struct Keyword<Job> { nodes { work } START -> work -> END; } }
graph! { Borrowed<Job, &str> { nodes { work } START -> work -> END; } }
graph! { List<Job> { nodes: [work], START -> work -> END; } }
graph! { Colon<Job> { nodes { first: work } START -> first -> END; } }
graph! { Semicolons<Job> { nodes { work; again = work; } START -> work -> again -> END; } }
graph! { EdgesInside<Job> { nodes { START -> work -> END; } } }
graph! { EdgesBlock<Job> { nodes { work } edges { START -> work -> END; } } }
graph! { Commas<Job> { nodes { work } START -> work, work -> END, } }
graph! { Python<Job> { nodes { work } START -> work -> __end__; } }
graph! { OnAnEdge<Job> { nodes { work } #[retry(3)] START -> work -> END; } }
graph! { Interrupt<Job> { nodes { #[interrupt_before] work } START -> work -> END; } }
graph! { InAnArm<Job> { nodes { work } START -> work -> if state.count > 1 { END; } else { work }; } }

fn choose(_: &Job) -> &'static str {
    "work"
}

async fn is_done(_: &Job) -> bool {
    true
}

graph! { Router<Job> { nodes { work } START -> work -> choose(state); } }
graph! { Awaits<Job> { nodes { work } START -> work -> if is_done(state).await { END } else { work }; } }

async fn comma(_: &Job) -> Result<Update![Job, count]> {
    Ok(Job::update().count(1))
}

graph! { AfterAComma<Job> { nodes { comma } START -> comma -> END; } }

fn main() {}
