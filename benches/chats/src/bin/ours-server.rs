//! `ours-server PORT [DATABASE]` serves a chat until it is killed.

use graph_agents::{Agent, ChatModel, Message, ModelError, ReAct, Request, Tokens};
use graph_runtime::{async_trait, prelude::*, store::MemoryStore};
use graph_server::{Dialect, Server};
use graph_sqlite::SqliteStore;
use harness::talk::{SERVED_TOKENS, TOKEN};

struct Talker;

#[async_trait]
impl ChatModel for Talker {
    async fn reply(&self, _: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        for _ in 0..SERVED_TOKENS {
            tokens.send(TOKEN).await;
        }
        Ok(Message::assistant(TOKEN.repeat(SERVED_TOKENS)))
    }
}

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
