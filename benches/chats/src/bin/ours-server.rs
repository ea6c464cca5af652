//! `ours-server PORT [DATABASE]` serves a chat until it is killed.

use chats::Talker;
use graph_agents::{Agent, ReAct};
use graph_runtime::{prelude::*, store::MemoryStore};
use graph_server::{Dialect, Server};
use graph_sqlite::SqliteStore;

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let port: u16 = arguments
        .next()
        .ok_or("expected PORT [DATABASE]")?
        .parse()?;
    let server = match arguments.next() {
        Some(database) => Server::sqlite(SqliteStore::open(database).await?),
        None => Server::builder(MemoryStore::new()),
    };
    let chat = ReAct.with(Agent::new("guide", Talker));
    let server = server.dialect(Dialect::LangGraph).graph("chat", chat);
    Ok(server.listen(port).await?.serve().await?)
}
