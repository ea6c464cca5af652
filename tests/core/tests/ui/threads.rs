use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Job {
    done: bool,
}

async fn work(_: &Job) -> Result<()> {
    Ok(())
}

async fn pay() -> anyhow::Result<u32> {
    Ok(1)
}

fn pays(ctx: &Context) {
    let _ = ctx.once("pay", pay());
}

async fn asks(ctx: &Context) -> Result<()> {
    let _answer = ctx.ask("approve", "Pay?").await?;
    Ok(())
}

graph! { Flow<Job> { nodes { work } START -> work -> END; } }

fn main() {
    let _ = Flow.thread(&"threads.db", "ann");
}
