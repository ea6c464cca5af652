//! One turn with a support assistant. Its threads and its memory are in one SQLite file.
//!
//! ```text
//! cargo run --example assistant -- --db shop.db --user ann --thread 1 "Remember that my dog is Rex."
//! cargo run --example assistant -- --db shop.db --user ann --thread 2 "What is my dog's name?"
//! ```

use graph_agents::{File, Provider, json};
use graph_assistant_example::{
    Assistant, Customer, Desk, Said, own_tools, reply, stand_in, telemetry::export_traces,
};
use graph_examples::cli;
use graph_mcp::Server;
use graph_memory::Memory;
use graph_runtime::prelude::*;
use graph_sqlite::SqliteStore;

const USAGE: &str =
    "usage: assistant --db FILE --user NAME --thread ID [--mcp COMMAND] [--attach FILE] TEXT";

struct Options {
    db: String,
    user: String,
    thread: String,
    mcp: Option<String>,
    said: Said,
}

fn main() {
    if std::env::args_os().nth(1).is_some_and(|it| it == "--help") {
        return println!("{USAGE}");
    }
    let options = options().unwrap_or_else(|why| cli::fail(2, format!("{why}\n{USAGE}")));
    let traces = export_traces().unwrap_or_else(|why| cli::fail(2, why));
    let answer = answer(options);
    if let Some(Err(why)) = traces.map(|traces| traces.shutdown()) {
        eprintln!("The traces were not exported: {why}");
    }
    println!("{}", answer.unwrap_or_else(|why| cli::fail(1, why)));
}

fn options() -> Result<Options> {
    let mut parser = getopts::Options::new();
    for name in ["db", "user", "thread", "mcp", "attach"] {
        parser.optopt("", name, "", "");
    }
    let given = parser.parse(std::env::args_os().skip(1))?;
    let required = |name| {
        let value = given.opt_str(name).filter(|value| !value.is_empty());
        value.ok_or_else(|| format!("--{name} is missing"))
    };
    let (db, user, thread) = (required("db")?, required("user")?, required("thread")?);
    let text = given.free.join(" ");
    if text.trim().is_empty() {
        return Err("TEXT is missing".into());
    }
    let file = given.opt_str("attach").map(File::from_path).transpose()?;
    Ok(Options {
        db,
        user,
        thread,
        mcp: given.opt_str("mcp"),
        said: Said { text, file },
    })
}

#[tokio::main]
async fn answer(options: Options) -> Result<String> {
    let model = cli::model_or(stand_in())?;
    let store = SqliteStore::open(&options.db).await?;
    let mut memory = Memory::sqlite(&options.db).await?;
    if let Some(embedder) = Provider::embeddings_from_env()? {
        memory = memory.with_embedder(embedder);
    }
    let (mut tools, mut mcp) = (own_tools(&model), None);
    if let Some(command) = options.mcp {
        let server = Server::shell(&command).connect().await?;
        mcp.insert(server).add_tools(&mut tools);
    }

    // The id holds the user's name, so that nobody can open another's thread.
    let id = json!([options.user, options.thread]).to_string();
    let thread = Assistant
        .with(Desk::new(&model, tools))
        .thread(&store, id)?;
    let customer = Customer { name: options.user };
    let answer = reply(&thread, customer, memory, options.said).await;
    if let Some(server) = mcp {
        server.close().await;
    }
    store.close().await;
    answer
}
