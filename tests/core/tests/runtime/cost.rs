//! What a step costs, in things that can be counted.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures_util::StreamExt;
use graph_runtime::prelude::*;

/// Counts its clones.
#[derive(Default)]
struct Witness(Arc<AtomicUsize>);

impl Clone for Witness {
    fn clone(&self) -> Self {
        self.0.fetch_add(1, SeqCst);
        Self(self.0.clone())
    }
}

#[derive(State, Clone, Default)]
struct Counter {
    #[reduce(add)]
    count: u64,
    witness: Witness,
}

async fn tick(_: &Counter, ctx: &Context<u64>) -> Result<Update![Counter: count]> {
    ctx.emit("nobody listens").await;
    Ok(Counter::update().count(1))
}

graph! {
    Loop<Counter, u64> {
        nodes { tick, tock = tick }
        START -> tick -> tock -> if state.count < *deps { tick } else { END };
    }
}

graph! {
    Forks<Counter, u64> {
        nodes { tick, tock = tick }
        START -> [tick, tock] -> if state.count < *deps { [tick, tock] } else { END };
    }
}

#[test]
fn a_step_allocates_nothing() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let allocations = |steps| {
        let run = Loop
            .with(steps)
            .invoke(Counter::default())
            .step_limit(steps);
        let counted =
            allocation_counter::measure(|| assert_eq!(runtime.block_on(run).unwrap().count, steps));
        counted.count_total
    };
    allocations(10_000);
    assert_eq!(allocations(10_000), allocations(50_000));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn no_step_clones_the_state_even_when_parallel_or_streamed() {
    let clones = Arc::new(AtomicUsize::new(0));
    let input = || Counter {
        count: 0,
        witness: Witness(clones.clone()),
    };
    for graph in [Loop.with(200).boxed(), Forks.with(200).boxed()] {
        assert_eq!(graph.invoke(input()).await.unwrap().count, 200);
        assert!(graph.stream(input()).count().await > 200);
    }
    assert_eq!(clones.load(SeqCst), 0);
}
