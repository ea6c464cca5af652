//! Each command is a process of its own, and all that they share is the file.
//!
//! ```text
//! cargo run --example approval -- --db mail.db --thread ann start "See you at 5"
//! cargo run --example approval -- --db mail.db --thread ann edit "See you at 6"
//! cargo run --example approval -- --db mail.db --thread ann approve
//! ```

use std::process::ExitCode;

use graph_runtime::{Phase, Thread, prelude::*};
use graph_sqlite::SqliteStore;
use graph_thread_examples::approval::{Approval, Decision, Message};

const USAGE: &str = "usage: approval --db FILE --thread ID COMMAND
  start TEXT   draft a message, and wait for a decision
  status       show where the thread stands
  approve      send the draft
  deny         drop the draft
  edit TEXT    draft again from this text, and wait for a decision
  resume       go on after a crash
  history      list the checkpoints, oldest first";

enum Command {
    Start(String),
    Decide(Decision),
    Resume,
    Status,
    History,
}

#[tokio::main]
async fn main() -> ExitCode {
    let args = std::env::args_os().skip(1);
    let args: Vec<_> = args.map(|arg| arg.to_string_lossy().into_owned()).collect();
    let Some((db, id, command)) = parse(&Vec::from_iter(args.iter().map(String::as_str))) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    if let Err(error) = run(db, id, command).await {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn parse<'a>(args: &[&'a str]) -> Option<(&'a str, &'a str, Command)> {
    let (["--db", db, "--thread", id, command @ ..] | ["--thread", id, "--db", db, command @ ..]) =
        args
    else {
        return None;
    };
    let command = match *command {
        ["start", text] => Command::Start(text.into()),
        ["approve"] => Command::Decide(Decision::Approve),
        ["deny"] => Command::Decide(Decision::Deny),
        ["edit", text] => Command::Decide(Decision::Edit(text.into())),
        ["resume"] => Command::Resume,
        ["status"] => Command::Status,
        ["history"] => Command::History,
        _ => return None,
    };
    Some((db, id, command))
}

async fn run(db: &str, id: &str, command: Command) -> Result<()> {
    let store = SqliteStore::open(db).await?;
    let result = obey(&Approval.thread(&store, id)?, command).await;
    store.close().await;
    result
}

async fn obey(thread: &Thread<Message>, command: Command) -> Result<()> {
    match command {
        Command::Start(text) => _ = thread.invoke(Message::update().text(text)).await?,
        Command::Decide(decision) => _ = thread.resume().answer("decision", decision).await?,
        Command::Resume => _ = thread.resume().await?,
        Command::Status => {}
        Command::History => print_history(thread).await?,
    }
    let status = thread.status().await?;
    let draft = &status.state.draft;
    match status.phase {
        Phase::Paused => println!("waiting for approval: {draft}"),
        Phase::Done if status.checkpoint.last == ["send"] => println!("approved: {draft}"),
        Phase::Done => println!("denied: {draft}"),
        phase => println!("{phase:?} before {}: {draft}", status.next.join(", ")),
    }
    Ok(())
}

async fn print_history(thread: &Thread<Message>) -> Result<()> {
    for checkpoint in thread.history(None, usize::MAX).await?.iter().rev() {
        let text = thread.status_at(checkpoint.id).await?.state.text;
        let cause = checkpoint.last.first().map_or("input", String::as_str);
        println!("{:>3} {cause:<6} {text:?}", checkpoint.id);
    }
    Ok(())
}
