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

async fn bulky(_: &Counter) -> Result<Update<Counter>> {
    let held = [1_u8; 8 << 10];
    tokio::task::yield_now().await;
    Ok(Counter::update().count(std::hint::black_box(&held)[0].into()))
}

macro_rules! chain {
    ($($node:ident)*) => {
        graph! { Bulky<Counter> { nodes { $($node = bulky),* } START $(-> $node)* -> END; } }
    };
}

chain! {
    a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9
    d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 f0 f1 f2 f3 f4 f5 f6 f7 f8 f9
    g0 g1 g2 g3 g4 g5 g6 g7 g8 g9
}

#[test]
fn many_large_nodes_fit_in_half_of_a_workers_stack() {
    let run = || {
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        runtime.unwrap().block_on(Bulky.invoke(Counter::default()))
    };
    let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(run);
    assert_eq!(thread.unwrap().join().unwrap().unwrap().count, 70);
}
