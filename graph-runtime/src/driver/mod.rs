//! The step rules as separate calls, for a scheduler that spreads one run over many processes.
//!
//! `graph-temporal` is such a scheduler. Most programs have no use for this module, so it needs the
//! feature `driver`. Only bytes pass from one call to the next, so each call can be made in any
//! process.
//!
//! ```
//! use std::sync::Arc;
//!
//! use graph_runtime::{
//!     driver::{self, Breakpoints, Driver, Next, TaskOutcome, TaskSetup},
//!     prelude::*,
//!     store::{MemoryStore, ThreadId},
//! };
//!
//! #[derive(State, Clone, Default)]
//! struct Sum {
//!     #[reduce(add)]
//!     total: u32,
//! }
//!
//! async fn add(_: &Sum, _: &Context, n: u32) -> Result<Update![Sum: total]> {
//!     Ok(Sum::update().total(n))
//! }
//!
//! graph! { Flow<Sum> { nodes { add } START -> for n in 1..=3 => add(n); add -> END; } }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
//! let (flow, store, none) = (Driver::new(Flow), Arc::new(MemoryStore::new()), Breakpoints::default());
//! # let random = || 7;
//! let nonce = random();
//! let mut at = flow.start(&driver::input::<Sum>(&Sum::update().total(10))?, &none)?;
//! while let Next::Step { groups, .. } = &at.next {
//!     let step = flow.load(&at.bytes)?;
//!     let mut results = Vec::new();
//!     for task in 0..groups.iter().map(|group| group.tasks).sum() {
//!         let journal = ThreadId::new(format!("{}/{task}", at.step))?;
//!         match step.run(task, TaskSetup::new(store.clone(), journal, nonce)).await? {
//!             TaskOutcome::Finished(result) => results.push(result),
//!             TaskOutcome::Paused { .. } => unreachable!("no node asks"),
//!         }
//!     }
//!     at = step.commit(&results, &none)?;
//! }
//! assert_eq!(driver::state::<Sum>(Flow.topology(), &at.bytes)?.total, 16);
//! # Ok(()) }
//! ```

mod bytes;
mod step;
mod task;

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

pub use bytes::{decode, encode, input, output, state};
pub use task::{TaskOutcome, TaskSetup};

pub use crate::journal::breakpoints::Breakpoints;
use crate::{Durable, Graph, Question, RunError, Topology, Value, journal::answers};
use step::{AnyGraph, AnyStep};

/// A graph together with its deps, with its state and deps types erased.
#[derive(Clone)]
pub struct Driver {
    graph: Arc<dyn AnyGraph>,
    topology: Topology,
}

/// A run between two steps.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    /// The last step that was committed, or 0 after the input.
    pub step: u64,
    /// The encoded state, and the tasks and joins that are still waiting.
    pub bytes: Vec<u8>,
    /// What follows.
    pub next: Next,
}

/// What follows a [`Checkpoint`].
#[derive(Debug)]
pub enum Next {
    /// Another step.
    #[non_exhaustive]
    Step {
        /// The step's tasks, which are numbered from 0, group after group. A step that has no
        /// tasks, as after a `for` over an empty list, must still be committed.
        groups: Vec<Group>,
        /// Whether to wait for a person first.
        at_breakpoint: bool,
    },
    /// Nothing is left to run. The result is an error if the run stalled at a join, or if a graph
    /// with typed exits did not reach exactly one.
    End(Result<(), RunError>),
}

/// One node's tasks in a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// The node's name.
    pub node: String,
    /// How many tasks it has.
    pub tasks: usize,
    /// How many of the tasks may run at once. The scheduler must enforce this limit.
    pub concurrency: Option<usize>,
}

/// The step that follows a checkpoint. It never changes, and clones share its state.
#[derive(Clone)]
pub struct Step(Arc<dyn AnyStep>);

impl Driver {
    /// Hides the types of `graph`.
    pub fn new(graph: impl Graph + Durable) -> Self {
        Self {
            topology: graph.topology(),
            graph: Arc::new(step::Typed(graph.__engine())),
        }
    }

    /// The graph's nodes and edges.
    pub fn topology(&self) -> Topology {
        self.topology
    }

    /// Applies an [`input`] to the default state, and follows the edges from `START`.
    pub fn start(&self, input: &[u8], breakpoints: &Breakpoints) -> Result<Checkpoint, RunError> {
        guard(|| self.graph.start(input, breakpoints))
    }

    /// Reads a checkpoint's [`bytes`](Checkpoint::bytes). As with a thread, they may come from an
    /// earlier version of the graph or its state.
    pub fn load(&self, checkpoint: &[u8]) -> Result<Step, RunError> {
        guard(|| self.graph.load(checkpoint)).map(Step)
    }
}

impl Step {
    /// Runs one task, with its node's `#[retry]`, `#[timeout]` and `#[on_error]`. Dropping the future
    /// stops it.
    pub async fn run(&self, task: usize, setup: TaskSetup) -> Result<TaskOutcome, RunError> {
        task::run(&*self.0, task, setup).await
    }

    /// Applies the result of every task, given in the order of their numbers, and follows the edges.
    pub fn commit(
        &self,
        results: &[impl AsRef<[u8]>],
        breakpoints: &Breakpoints,
    ) -> Result<Checkpoint, RunError> {
        let results: Vec<_> = results.iter().map(AsRef::as_ref).collect();
        guard(|| self.0.commit(&results, breakpoints))
    }
}

/// Finds the `open` question that each answer names, as [`Run::answer`](crate::Run::answer) does,
/// and pairs the answer with that question's id.
pub fn address_answers(
    open: &[Question],
    answers: impl IntoIterator<Item = (String, Value)>,
) -> Result<Vec<(String, Value)>, RunError> {
    let addressed = answers::address(open, answers)?.into_iter();
    let by_id = addressed.map(|addressed| (open[addressed.question].id.clone(), addressed.answer));
    Ok(by_id.collect())
}

fn guard<T>(work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
    let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    caught.unwrap_or_else(|panic| {
        Err(RunError::from_panic(
            "a reducer, a policy or a conversion",
            &*panic,
        ))
    })
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Driver").field(&self.topology).finish()
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").finish_non_exhaustive()
    }
}
