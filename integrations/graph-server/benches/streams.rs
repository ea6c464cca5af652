//! 1,000 streamed runs at once over loopback: `cargo bench -p graph-server --bench streams`.
//!
//! The server is a process of its own, so that its memory is its own. No run passes its first node
//! until all have started. The benchmark fails on any error, and on any event that is missing,
//! repeated or out of order.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    net::SocketAddr,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use graph_runtime::{prelude::*, store::MemoryStore};
use graph_server::Server;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::Barrier,
};

const RUNS: usize = 1000;
const REPLIES: usize = 5;
const TOKENS_PER_REPLY: usize = 20;
const TOKEN_TIME: Duration = Duration::from_millis(20);

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Chat {
    id: usize,
    #[reduce(add)]
    replies: usize,
}

async fn gather(_: &Chat, ctx: &Context<Barrier>) -> Result<Update<Chat>> {
    ctx.deps().wait().await;
    Ok(Chat::update())
}

async fn reply(chat: &Chat, ctx: &Context<Barrier>) -> Result<Update<Chat>> {
    for token in 0..TOKENS_PER_REPLY {
        tokio::time::sleep(TOKEN_TIME).await;
        let text = format!("{}.{}.{token}", chat.id, chat.replies);
        ctx.emit(json!({ "type": "token", "text": text })).await;
    }
    Ok(Chat::update().replies(1))
}

graph! {
    Talk<Chat, Barrier> {
        nodes { gather, reply }
        START -> gather -> reply;
        reply -> if state.replies < REPLIES { reply } else { END };
    }
}

async fn serve() -> Result<()> {
    let talk = Talk.with(Barrier::new(RUNS));
    let server = Server::builder(MemoryStore::new())
        .graph("talk", talk)
        .listen(0)
        .await?;
    println!("{}", server.address());
    // The benchmark's end closes the pipe, however it ends.
    let parent = tokio::task::spawn_blocking(|| std::io::stdin().lines().count());
    Ok(server.serve_until(async { drop(parent.await) }).await?)
}

/// Streams one run. HTTP/1.0 has no chunks, so the body is just what comes before the close.
async fn stream(address: SocketAddr, id: usize) -> Result<String> {
    let body = json!({
        "assistant_id": "talk",
        "input": { "id": id },
        "if_not_exists": "create",
        "stream_mode": ["messages-tuple", "values"],
    })
    .to_string();
    let length = body.len();
    let request = format!(
        "POST /threads/{id}/runs/stream HTTP/1.0\r\nhost: {address}\r\ncontent-length: {length}\r\n\r\n{body}"
    );
    let mut connection = TcpStream::connect(address).await?;
    connection.write_all(request.as_bytes()).await?;
    let mut response = String::new();
    connection.read_to_string(&mut response).await?;
    Ok(response)
}

/// Checks that the response has exactly the run's events, and counts them.
fn verify(id: usize, response: &str) -> Result<usize> {
    let mut expected = vec!["metadata".to_owned(), "0".into(), "0".into()];
    for reply in 0..REPLIES {
        expected.extend((0..TOKENS_PER_REPLY).map(|token| format!("{id}.{reply}.{token}")));
        expected.push((reply + 1).to_string());
    }
    expected.push("end".into());

    let field = |name| {
        response
            .lines()
            .filter_map(move |line| line.strip_prefix(name))
    };
    let mut seen = Vec::new();
    for (event, data) in field("event: ").zip(field("data: ")) {
        let data: Value = serde_json::from_str(data)?;
        seen.push(match event {
            "messages" => data[0]["content"].as_str().unwrap_or_default().to_owned(),
            "values" => data["replies"].to_string(),
            other => other.to_owned(),
        });
    }
    if seen != expected {
        return Err(format!("run {id} got other events than it should:\n{response}").into());
    }
    Ok(seen.len())
}

fn memory(process: u32, measure: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let line = status.lines().find_map(|line| line.strip_prefix(measure));
    let kib = line.and_then(|line| line.split_whitespace().next()?.parse::<f64>().ok());
    kib.map_or("unknown".into(), |kib| format!("{:.1} MiB", kib / 1024.0))
}

#[tokio::main]
async fn main() -> Result<()> {
    if env::args().any(|argument| argument == "--serve") {
        return serve().await;
    }
    let mut server = Command::new(env::current_exe()?)
        .arg("--serve")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut address = String::new();
    BufReader::new(server.stdout.take().ok_or("no pipe")?).read_line(&mut address)?;
    let address = address.trim().parse()?;

    let (idle, start) = (memory(server.id(), "VmRSS:"), Instant::now());
    let streams = try_join_all((0..RUNS).map(|id| stream(address, id)));
    let responses = tokio::time::timeout(Duration::from_secs(300), streams).await??;
    let (elapsed, peak) = (start.elapsed(), memory(server.id(), "VmHWM:"));
    server.wait()?;

    let counts = responses
        .iter()
        .enumerate()
        .map(|(id, response)| verify(id, response));
    let events = counts.sum::<Result<usize>>()?;
    let sleeping = TOKEN_TIME * (REPLIES * TOKENS_PER_REPLY) as u32;
    let ratio = elapsed.as_secs_f64() / sleeping.as_secs_f64();
    println!("{RUNS} concurrent streamed runs: {events} events, no errors, none lost");
    println!("time: {elapsed:.2?}, {ratio:.2} times the {sleeping:?} that each run sleeps");
    println!("server memory: {idle} idle, {peak} at the peak");
    Ok(())
}
