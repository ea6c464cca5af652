//! What earlier releases stored must open for ever. Add files to `stored/`, and never change one.

use std::time::Duration;

use graph_agents::testing::{Replay, ScriptedModel};
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::{Batch, Claim, Key, Lease, MemoryStore, Record, Store, ThreadId};

use crate::mock::Mock;
use crate::support::{assert_says, lines};

const CHAT: &str = include_str!("stored/chat-1.json");

#[test]
fn every_field_of_a_message_is_kept_through_a_checkpoint() {
    let stored: serde_json::Value = serde_json::from_str(CHAT).unwrap();
    let chat: Chat = graph_runtime::Value::of(&stored).unwrap().parse().unwrap();
    assert_eq!(json!(chat), stored);
    assert_eq!(
        lines(&chat.messages),
        [
            "system: Be brief.",
            "user: Time?",
            r#"ada: Let me see. [clock({"city":"Oslo"})] [clock("{\"ci")]"#,
            "clock: noon",
            "clock: Error: not JSON",
        ]
    );
    assert!(chat.messages[2].is_truncated() && chat.messages[4].is_error());
    assert_eq!(
        (chat.usage(), chat.active.as_deref()),
        (Usage::new(7, 2), Some("ada"))
    );
}

#[tokio::test]
async fn stored_reasoning_goes_back_to_its_provider() {
    let chat: Chat = serde_json::from_str(CHAT).unwrap();
    let mock = Mock::start([]).await;
    mock.model("anthropic::m")
        .chat(&(), chat.messages)
        .await
        .unwrap_err();
    let sent = &mock.received()[0].body["messages"][1]["content"];
    assert_eq!(
        sent[0],
        json!({ "type": "thinking", "thinking": "Hm.", "signature": "signed" })
    );
    assert_says(&sent[1], "redacted_thinking");
}

/// Tells the time.
#[tool]
async fn clock(city: String) -> String {
    format!("noon in {city}")
}

/// This also holds the prebuilt prompts and schemas still: a change would spoil users' recordings.
#[tokio::test]
async fn a_recording_of_a_supervised_team_replays() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/agents/stored/recording-1.json"
    );
    let model = Model::new(Replay::open(path).unwrap());
    let settings = Settings::new()
        .temperature(0.5)
        .top_p(0.9)
        .max_tokens(99)
        .seed(1)
        .stop("END");
    let ada = Agent::new("ada", &model)
        .settings(settings)
        .tool(clock::tool());
    let supervision = Supervision::new(model, Team::new([ada]).unwrap()).unwrap();
    let chat = Supervisor
        .with(supervision)
        .invoke("Time?".into())
        .await
        .unwrap();
    assert_eq!(chat.messages[3].text(), "noon in Oslo");
    assert_eq!(chat.answer(), Some("It is noon."));
}

/// Books, if a person agrees.
#[tool]
async fn book(ctx: &ToolContext<'_>) -> Result<bool> {
    Ok(ctx.ask("approve", "Book?").await?)
}

/// It paused with one call finished and one waiting. The finished one's tool is gone by now.
#[tokio::test]
async fn a_paused_swarm_resumes() {
    let records = include_str!("stored/thread-1.jsonl").lines().map(|line| {
        let (checkpoint, entry, bytes) = serde_json::from_str(line).unwrap();
        Record {
            key: Key::new(checkpoint, entry),
            bytes,
        }
    });
    let store = MemoryStore::new();
    let lease = Lease::new(ThreadId::new("t").unwrap(), Duration::from_secs(600));
    store.acquire(&lease, Claim::IfFree).await.unwrap();
    let batch = Batch {
        put: records.collect(),
        ..Batch::default()
    };
    store.write(&lease, batch).await.unwrap();
    store.release(&lease).await.unwrap();

    let ada = Agent::new("ada", ScriptedModel::new(["Booked."])).tool(book::tool());
    let thread = Swarm
        .with(Team::new([ada]).unwrap())
        .thread(&store, "t")
        .unwrap();
    let question = thread.status().await.unwrap().questions.remove(0);
    let chat = thread
        .resume()
        .answer(&question.id, true)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        lines(&chat.messages[2..]),
        ["clock: noon in Oslo", "book: true", "ada: Booked."]
    );
}
