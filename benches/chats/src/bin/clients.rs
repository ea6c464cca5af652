//! `clients URL CLIENTS TURNS`: each client makes a thread and streams its turns, as a chat page does.
//! It prints the nanoseconds from each request to its first token.

use std::time::Instant;

use chats::{http_client, read_lines};
use harness::{Result, talk};
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let [_, url, clients, turns] = &Vec::from_iter(std::env::args())[..] else {
        return Err("expected URL CLIENTS TURNS".into());
    };
    let (client, turns) = (http_client()?, turns.parse()?);
    let waits = harness::many(clients.parse()?, |_| {
        chat(client.clone(), url.clone(), turns)
    });
    println!("{:?}", waits.await?.concat());
    Ok(())
}

async fn chat(client: reqwest::Client, url: String, turns: usize) -> Result<Vec<u128>> {
    let post = |path: &str, body: Value| {
        let request = client.post(format!("{url}{path}"));
        request
            .header("content-type", "application/json")
            .body(body.to_string())
            .send()
    };
    let made = post("/threads", json!({})).await?.error_for_status()?;
    let made: Value = serde_json::from_slice(&made.bytes().await?)?;
    let path = format!(
        "/threads/{}/runs/stream",
        made["thread_id"].as_str().ok_or("no id")?
    );
    let mut waits = Vec::new();
    for turn in 0..turns {
        let input = json!({ "messages": [{ "type": "human", "content": talk::text(2 * turn) }] });
        let modes = ["messages-tuple", "values"];
        let body = json!({ "assistant_id": "chat", "input": input, "stream_mode": modes });
        let (start, mut tokens, mut state) = (Instant::now(), 0, Vec::new());
        let token = format!(r#""content":"{}""#, talk::TOKEN);
        read_lines(post(&path, body).await?, |line| {
            if line.starts_with(b"data: [") && str::from_utf8(line)?.contains(&token) {
                waits.extend((tokens == 0).then(|| start.elapsed().as_nanos()));
                tokens += 1;
            } else if let Some(data) = line.strip_prefix(b"data: ") {
                data.clone_into(&mut state);
            }
            Ok(())
        })
        .await?;
        let state: Value = serde_json::from_slice(&state)?;
        let messages = state["messages"].as_array().map(Vec::len);
        if (tokens, messages) != (talk::SERVED_TOKENS, Some(2 * turn + 2)) {
            return Err(format!("turn {turn} gave {tokens} tokens, and ended with {state}").into());
        }
    }
    Ok(waits)
}
