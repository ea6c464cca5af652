//! Tools from MCP servers for `graph-agents`.
//!
//! A [`Server`] says where the tools are, and its [`Connection`] gives them as ordinary tools.
//!
//! ```no_run
//! # async fn example(agent: graph_agents::Agent) -> Result<(), graph_mcp::Error> {
//! let connection = graph_mcp::Server::shell("python3 server.py").connect().await?;
//! let mut tools = Vec::new();
//! connection.add_tools(&mut tools);
//! let agent = tools.into_iter().fold(agent, |agent, tool| agent.tool(tool));
//! # Ok(()) }
//! ```

mod connection;
mod content;
mod error;
mod http;
mod names;
mod process;
mod server;
mod session;

pub use connection::Connection;
pub use error::Error;
pub use server::Server;

/// The most bytes in one message from a server. It leaves room for the largest file, in Base64.
const MAX_MESSAGE: usize = 32 << 20;

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Page;
