//! What every Rust engine shares: the work inside the nodes, the checks, and the stopwatch.
//!
//! An engine is a program that `benches/run` calls as `ENGINE WORKLOAD SIZE MILLISECONDS FOLDER`.
//! It repeats the workload for about that long, at least once, keeps any files in the folder, and
//! prints `{"samples_ns": [..], "peak_bytes": .., "added_bytes": ..}` as its last line. A workload whose
//! name ends in `-traced` is the same with a subscriber at the info level.

pub mod talk;
mod trial;
mod work;

pub use trial::{Trial, measure};
pub use work::{NAPS, Product, STEPS_PER_THREAD, crunch, double, items, many, message, nap, one};

/// A result with any error.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
