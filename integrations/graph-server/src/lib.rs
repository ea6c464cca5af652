//! Serves [`graph_runtime`] workflows over LangGraph's HTTP API, with a studio in the browser.
//!
//! ```no_run
//! use graph_runtime::{prelude::*, store::MemoryStore};
//! use graph_server::Server;
//!
//! #[derive(State, Clone, Default)]
//! struct Greeting {
//!     name: String,
//!     text: String,
//! }
//!
//! async fn greet(greeting: &Greeting) -> Result<Update<Greeting>> {
//!     Ok(Greeting::update().text(format!("Hello, {}!", greeting.name)))
//! }
//!
//! graph! {
//!     Greeter<Greeting> {
//!         nodes { greet }
//!         START -> greet -> END;
//!     }
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<()> {
//!     let server = Server::builder(MemoryStore::new()).graph("greeter", Greeter).listen(2024).await?;
//!     println!("http://{}", server.address());
//!     Ok(server.serve().await?)
//! }
//! ```

mod api;
mod app;
mod catalog;
mod clock;
mod dialect;
mod error;
mod event_log;
mod feed;
mod guard;
mod health;
mod hosted;
mod identity;
mod json;
mod limits;
mod listening;
mod outcome;
mod plan;
mod problem;
mod registry;
mod ring;
mod run_config;
mod runs;
mod schedule;
mod server;
mod snapshot;
mod studio;
mod translator;

/// The version of axum that [`Server::router`] and [`ServerBuilder::auth_layer`] are made for.
pub use axum;

pub use dialect::Dialect;
pub use error::ServeError;
pub use identity::Identity;
pub use limits::Limits;
pub use listening::Listening;
pub use run_config::RunConfig;
pub use server::{Server, ServerBuilder};

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Page;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/chat.md")]
struct Chat;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/deploying.md")]
struct Deploying;
