use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

graph! {
    Plain<Job> {
        nodes { work, review = work }
        START -> work -> review -> [work, END];
    }
}

async fn item(_: &Job, _: &Context, _: u8) -> Result<()> {
    Ok(())
}

graph! {
    ThroughFanOutAndJoin<Job> {
        nodes { work, item, side = work }
        START -> work -> [side, for n in 0..3 => item(n)];
        [side, item] -> work;
        side -> END;
    }
}

fn main() {}
