//! Serves `chat`, `essay_writer` and `approval` with the studio and LangGraph's API, offline.
//!
//! ```text
//! cargo run --example studio -- --port 2024 --db studio.db
//! ```

use std::time::Duration;

use graph_agents::{
    Agent, ChatModel, Message, Model, ModelError, ReAct, Request, Role, Tokens, ToolCall,
    async_trait, json, testing::ScriptedModel, tool,
};
use graph_examples::{
    cli,
    essay_writer::{Desk, EssayWriter, stand_in},
};
use graph_memory::Memory;
use graph_server::{Dialect, Server};
use graph_sqlite::SqliteStore;
use graph_thread_examples::approval::Approval;

fn main() {
    let [port, db] = cli::options(
        "Serves three workflows to watch and steer in a browser.",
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
        let store = SqliteStore::open(&db).await?;
        let desk = Desk::new(Model::new(Unhurried(stand_in())));

        let server = Server::sqlite(store.clone())
            .dialect(Dialect::LangGraph)
            .memory(Memory::sqlite(&db).await?)
            .graph("chat", ReAct.with(shop_assistant()))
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

fn shop_assistant() -> Agent {
    let model = Model::new(Unhurried(ScriptedModel::from_fn(script)));
    Agent::new("shop", model)
        .tool(find_order::tool())
        .tool(refund::tool())
        .approval(graph_agents::Approval::tools(["refund"]))
}

/// Looks an order up.
#[tool]
async fn find_order(order: u32) -> String {
    format!("Order {order} is a teapot for £24, and was delivered on Monday.")
}

/// Pays money back.
#[tool]
async fn refund(order: u32, pounds: u32) -> String {
    format!("Refunded £{pounds} for order {order}.")
}

/// Stands in for a model: it calls a tool for a message about an order or a refund, and passes on the result.
fn script(request: &Request) -> Message {
    let text = request.last_text();
    if let Some(result) = request
        .messages
        .last()
        .filter(|last| last.role() == Role::Tool)
    {
        return Message::assistant(match result.is_error() {
            true => "That did **not** go through. Is there anything else that I can do?".into(),
            false => {
                format!("Here is what I have:\n\n> {text}\n\nIs there anything else that I can do?")
            }
        });
    }
    let number = text
        .split(|c: char| !c.is_ascii_digit())
        .find_map(|digits| digits.parse::<u32>().ok());
    let (order, text) = (number.unwrap_or(1042), text.to_lowercase());
    if text.contains("refund") {
        let call = ToolCall::new("refund", json!({ "order": order, "pounds": 24 }));
        Message::assistant("I can refund that, once a colleague agrees.").with_call(call)
    } else if text.contains("order") {
        Message::assistant("").with_call(ToolCall::new("find_order", json!({ "order": order })))
    } else {
        Message::assistant(
            "I follow a script, and know two things. Try:\n\n- *Where is order 1042?*\n- *Refund order 1042*",
        )
    }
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
