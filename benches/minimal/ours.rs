use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Counter {
    count: u32,
}

async fn tick(counter: &Counter) -> Result<Update<Counter>> {
    Ok(Counter::update().count(counter.count + 1))
}

graph! {
    Flow<Counter> {
        nodes { tick }
        START -> tick -> END;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    assert_eq!(Flow.invoke(Counter::default()).await?.count, 1);
    Ok(())
}
