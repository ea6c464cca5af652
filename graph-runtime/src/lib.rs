//! Stateful agent workflows, checked and compiled into state machines.
//!
//! Derive [`State`](macro@State) for the data, write each node as an `async fn`, and connect them
//! with [`graph!`]. Bad edges, a missing way to `END` and clashing parallel writes do not compile.
//!
//! ```
//! use graph_runtime::prelude::*;
//!
//! #[derive(State, Clone, Default)]
//! struct Essay {
//!     draft: String,
//!     #[reduce(add)]
//!     revisions: u32,
//! }
//!
//! async fn write(essay: &Essay) -> Result<Update<Essay>> {
//!     Ok(Essay::update().draft(format!("{}More. ", essay.draft)).revisions(1))
//! }
//!
//! graph! {
//!     EssayFlow<Essay> {
//!         nodes { write }
//!         START -> write -> if state.draft.len() < 15 { write } else { END };
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<()> {
//! let essay = EssayFlow.invoke(Essay::default()).await?;
//! assert_eq!(essay.revisions, 3);
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | run a graph, with limits | [`Graph`], [`Run`], [`RunError`] |
//! | watch it, or test it | [`Events`], [`Transcript`], [`Topology`] |
//! | ask a person, record an effect or call a graph from a node | [`TaskContext`] |
//! | store it, pause it and go back in time | [`Thread`], [`store`] |
//! | draw it | `MERMAID` on each graph, and [`Topology::mermaid`], which also says how to from `build.rs` |
//!
//! [`State`](trait@State), [`Stored`], [`Writes`], [`Workflow`], [`Graph`], [`Durable`], [`Ending`]
//! and [`FieldList`] are implemented by the macros, never by hand, and may gain items.

#[cfg(feature = "driver")]
pub mod driver;
mod error;
mod event;
mod graph;
mod journal;
mod macros;
mod node;
mod record;
mod run;
mod state;
mod step;
pub mod store;
mod stream;
mod subgraph;
mod task;
#[cfg(feature = "testing")]
mod testing;
mod thread;
mod topology;
mod trace;
mod transcript;
mod value;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use async_trait::async_trait;
#[cfg(feature = "build")]
pub use graph_compiler::build;
pub use graph_macros::State;

pub use error::{ErrorKind, RunError};
pub use event::{Event, EventKind, Payload, Topics, Written};
pub use graph::{BoxedGraph, Durable, Graph, WithDeps};
pub use journal::answers::Question;
pub use node::Node;
pub use record::checkpoint::Origin;
pub use run::{
    Run,
    workflow::{Ending, Mapped, Workflow},
};
pub use state::{
    State, Update, Writes,
    change::{Change, Op},
    reducers::Addable,
    stored::Stored,
    upsert::Keyed,
    write_set::{AnyField, FieldList},
};
pub use stream::Events;
pub use task::{Context, TaskContext};
pub use thread::{
    CheckpointId, CheckpointInfo, Edit, Outcome, Phase, Status, SubgraphStatus, Thread,
};
pub use topology::{
    Edge, NodeId, Topology,
    path::{Path, Segment, TaskId},
};
pub use transcript::Transcript;
pub use value::{Value, ValueError};

/// Any error. `?` turns other errors into it, and `.into()` does so for text.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// What nodes return.
pub type Result<T, E = BoxError> = std::result::Result<T, E>;

type BoxFuture<T> = futures_core::future::BoxFuture<'static, T>;

/// All that is needed to write and run a graph.
pub mod prelude {
    // These bring the derives too, once the user turns on serde's `derive`.
    pub use serde::{Deserialize, Serialize};

    pub use crate::{
        BoxedGraph, Context, ErrorKind, EventKind, Graph, Keyed, Node, Outcome, Result, RunError,
        State, Topics, Update, Workflow, Writes, graph,
    };

    // A derive macro has no `$crate`, so its code names `graph_runtime`. This re-export makes that
    // name resolve even where the dependency is renamed or re-exported.
    #[doc(hidden)]
    pub use crate as graph_runtime;
    #[doc(hidden)]
    pub use crate::__private::NeedsDeps as _;
}

/// A number that differs on each call and in each process. Not for secrets.
fn random() -> u64 {
    use std::hash::{BuildHasher, RandomState};
    RandomState::new().hash_one(())
}

/// Locks a mutex and ignores poisoning. No user code runs under this crate's locks, so the data in
/// a poisoned one is still consistent.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
