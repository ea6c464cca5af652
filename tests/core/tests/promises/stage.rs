// The state, deps and nodes of every random graph. This file begins each generated crate.

#![allow(dead_code, unreachable_patterns)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Sheet {
    #[reduce(add)]
    f0: u32,
    #[reduce(add)]
    f1: u32,
}

struct Dice(AtomicU64);

impl Dice {
    fn roll(&self, sides: u64) -> u64 {
        let next = self
            .0
            .load(Relaxed)
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        self.0.store(next, Relaxed);
        (next >> 33) % sides
    }
}

macro_rules! node {
    ($name:ident, $output:ty, $update:expr) => {
        async fn $name<Argument, const FAILS: bool>(
            _: &Sheet,
            ctx: &Context<Dice>,
            _: Argument,
        ) -> Result<$output> {
            if FAILS && ctx.deps().roll(2) == 0 {
                return Err("unlucky".into());
            }
            Ok($update)
        }
    };
}

node!(writes0, (), ());
node!(writes1, Update![Sheet: f0], Sheet::update().f0(1));
node!(writes2, Update![Sheet: f1], Sheet::update().f1(1));
node!(writes3, Update![Sheet: f0, f1], Sheet::update().f0(1).f1(1));
node!(wide, Update<Sheet>, Sheet::update().f1(1));

graph! {
    Child<Sheet, Dice> {
        nodes { write = writes1::<(), false> }
        START -> if deps.roll(2) == 0 { write } else { END };
        write -> END;
    }
}

/// Prints each run as the graph's number and then its steps. A step is the fields' values when it
/// began, and the node of each of its tasks.
async fn print_runs(number: usize, with: fn(Dice) -> BoxedGraph<Sheet>) {
    for seed in 0..30 {
        let run = with(Dice(AtomicU64::new(seed))).invoke(Sheet::default());
        let mut events = run
            .step_limit(12)
            .topics(Topics::NODES | Topics::STATE)
            .stream();
        print!("{number}");
        while let Some(event) = events.next().await {
            match (&event.kind, event.task) {
                _ if !event.path.is_empty() => {}
                (EventKind::State { state, .. }, _) => {
                    let Sheet { f0, f1 } = state.get().unwrap();
                    print!("; {f0} {f1}");
                }
                (EventKind::NodeStart { .. }, Some(task)) => print!(" {}", task.node()),
                _ => {}
            }
        }
        println!();
        if let Err(error) = events.finish().await {
            assert!(
                matches!(error.kind(), ErrorKind::StepLimit | ErrorKind::StalledJoin),
                "{error}"
            );
        }
    }
}
