//! Serves `essay_writer` and `approval` with the studio and LangGraph's API, offline.
//!
//! ```text
//! cargo run --example studio -- --port 2024 --db studio.db
//! ```

use std::time::Duration;

use graph_agents::{
    ChatModel, Message, Model, ModelError, Request, Tokens, async_trait, testing::ScriptedModel,
};
use graph_examples::{
    cli,
    essay_writer::{Desk, EssayWriter, stand_in},
};
use graph_server::Server;
use graph_sqlite::SqliteStore;
use graph_thread_examples::approval::Approval;

fn main() {
    let [port, db] = cli::options(
        "Serves two workflows to watch and steer in a browser.",
        [
            (
                "port",
                "2024",
                "a port of 127.0.0.1, or 0 for any that is free",
            ),
            (
                "db",
                "",
                "the SQLite file; without one, threads last until the exit",
            ),
        ],
    );
    let Ok(port) = port.parse() else {
        cli::fail(2, format!("{port:?} is not a port"));
    };
    cli::run(async {
        let scratch = tempfile::tempdir()?;
        let db = if db.is_empty() {
            scratch.path().join("studio.db")
        } else {
            db.into()
        };
        let store = SqliteStore::open(db).await?;
        let desk = Desk::new(Model::new(Unhurried(stand_in())));

        let server = Server::builder(store.clone())
            .graph("essay_writer", EssayWriter.with(desk))
            .graph("approval", Approval)
            .listen(port)
            .await?;
        println!("http://{}", server.address());
        server.serve().await?;
        store.close().await;
        Ok(())
    });
}

/// A scripted model that takes its time over each word, so that there is something to watch.
struct Unhurried(ScriptedModel);

#[async_trait]
impl ChatModel for Unhurried {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        let reply = self.0.reply(request, Tokens::new(&())).await?;
        let words: Vec<_> = reply.text().split_inclusive(' ').collect();
        let pause = Duration::from_millis(600).div_f64(words.len().max(12) as f64);
        for word in words {
            tokio::time::sleep(pause).await;
            tokens.send(word).await;
        }
        Ok(reply)
    }
}
