//! Durable threads in PostgreSQL, which any number of processes and machines can share.
//!
//! ```no_run
//! use graph_postgres::PostgresStore;
//!
//! # #[tokio::main] async fn main() -> Result<(), graph_runtime::BoxError> {
//! let store = PostgresStore::connect("postgres://app@db.example.com/app?sslmode=require").await?;
//! # Ok(()) }
//! ```

mod builder;
mod connection;
mod conninfo;
mod error;
mod pool;
mod process_id;
mod schema;
mod settings;
mod sql;
mod store;
mod tls;
mod writer;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use builder::PostgresBuilder;
pub use store::PostgresStore;
