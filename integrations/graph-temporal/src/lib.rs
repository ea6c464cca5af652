//! Runs [`graph_runtime`] graphs on a fleet of [Temporal](https://temporal.io) workers.
//!
//! The graph and its nodes stay as they are. A run is a workflow, and each task an activity.
//!
//! ```no_run
//! use graph_runtime::{prelude::*, store::Store};
//! use graph_temporal::Fleet;
//!
//! #[derive(State, Clone, Default)]
//! struct Sum {
//!     #[reduce(add)]
//!     total: u64,
//! }
//!
//! async fn square(_: &Sum, _: &Context, n: u64) -> Result<Update![Sum: total]> {
//!     Ok(Sum::update().total(n * n))
//! }
//!
//! graph! { Squares<Sum> { nodes { square } START -> for n in 0..1000 => square(n); square -> END; } }
//!
//! # async fn example(store: impl Store, is_worker: bool) -> Result<()> {
//! let fleet = Fleet::connect("http://localhost:7233", "sums", store).await?;
//! if is_worker {
//!     fleet.worker().graph(Squares).run().await?;
//! } else {
//!     let outcome = fleet.run(Squares, "sum-1")?.invoke(Sum::update()).await?;
//!     assert_eq!(outcome.done().unwrap().total, 332_833_500);
//! }
//! # Ok(()) }
//! ```

mod activities;
mod blobs;
mod client;
mod connect;
mod error;
mod fleet;
mod lazy_store;
mod limits;
mod messages;
mod replay;
mod work;
mod worker;
mod workflow;

/// The version of Temporal's client that [`Fleet::new`] and [`replay()`] are made for.
pub use temporalio_client;

pub use client::{Outcome, RemoteRun, Status, Turn};
pub use connect::FleetBuilder;
pub use error::Error;
pub use fleet::Fleet;
pub use replay::replay;
pub use worker::Worker;

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Page;
