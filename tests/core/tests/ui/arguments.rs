use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

async fn read(_: &Job, _: &Context, _topic: String) -> Result<()> {
    Ok(())
}

graph! {
    Flow<Job> {
        nodes { work, wrong = read, missing = read }
        START -> for n in 0..3_u8 => wrong(n);
        wrong -> missing -> work("unwanted");
        work -> END;
    }
}

graph! {
    Mixed<Job> {
        nodes { read }
        START -> if state.done { read(String::new()) } else { read };
        read -> END;
    }
}

graph! {
    BoundFanOut<Job> {
        nodes { read }
        START -> for topic in [String::new()] => read(topic);
        read(_result) -> END;
    }
}

fn main() {}
