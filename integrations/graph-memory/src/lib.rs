//! Memory across threads: JSON documents under a namespace and a key, found by words or by meaning.
//!
//! ```
//! use graph_memory::{Memory, Search};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> graph_runtime::Result<()> {
//! let memory = Memory::new();
//! memory.put(["users", "ann"], "pet", "Ann's dog is called Rex.").await?;
//! memory.put(["users", "ann"], "home", "She lives in Zürich.").await?;
//!
//! let found = memory.search(Search::under(["users", "ann"]).query("Where do I live?")).await?;
//! assert_eq!(found[0].value::<String>()?, "She lives in Zürich.");
//! # Ok(()) }
//! ```
//!
//! [`Memory`] keeps documents in the process, in SQLite (the feature `sqlite`) or in PostgreSQL
//! (`postgres`). An [`Embedder`] lets it search by meaning, and with the feature `provider`,
//! graph-agents' `Provider` is one. A [`Cache`] keeps the results of nodes.

mod backend;
mod cache;
mod document;
mod embedder;
mod error;
mod filter;
mod listing;
mod memory;
mod namespace;
mod put;
mod ranking;
mod search;
mod words;

pub use cache::{Cache, Cacheable};
pub use document::Document;
pub use embedder::Embedder;
pub use error::MemoryError;
pub use filter::Is;
pub use listing::Listing;
pub use memory::Memory;
pub use namespace::Namespace;
pub use put::Put;
pub use search::Search;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/memory.md")]
struct Page;

/// Locks a mutex and ignores poisoning, since no user code runs under this crate's locks.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
