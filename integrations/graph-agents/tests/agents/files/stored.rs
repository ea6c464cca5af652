//! Files in a thread and in its transcripts.

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::{Key, MemoryStore, Store, ThreadId};

use super::png;
use crate::support::{assert_says, call};

const TURNS: usize = 100;

/// Small files are the harder case, since a short history already outweighs them.
fn file(mark: &str) -> File {
    png(&format!("{mark}{}", ".".repeat(5000)))
}

fn shown() -> Message {
    Message::user("Draw this.").with_file(file("<shown>"))
}

/// It draws when it is shown a file.
fn artist() -> Agent {
    let model = ScriptedModel::from_fn(|request: &Request| match request.messages.last() {
        Some(last) if last.text() == "Draw this." => call("draw", json!({})),
        _ => Message::assistant("Done."),
    });
    let draw = Tool::new(ToolSpec::new("draw", "Draws.", json!({})), |_| {
        Box::pin(async { Ok(ToolOutput::new("Here.").with_file(file("<drawn>"))) })
    });
    Agent::new("artist", model).tool(draw)
}

fn turns() -> impl Iterator<Item = Vec<Message>> {
    (0..TURNS).map(|turn| {
        vec![if turn == 1 {
            shown()
        } else {
            Message::user("Thanks.")
        }]
    })
}

async fn assert_stored_once(store: &MemoryStore, messages: &[Message], transcript: String) {
    let thread = ThreadId::new("t").unwrap();
    let records = store
        .read(&thread, Key::MIN..=Key::MAX, usize::MAX)
        .await
        .unwrap();
    let stored = records
        .iter()
        .map(|record| String::from_utf8_lossy(&record.bytes));
    let stored: String = stored.collect();
    assert_eq!(
        ["<shown>", "<drawn>"].map(|mark| stored.matches(mark).count()),
        [1, 1]
    );
    assert!(!stored.contains("Li4uLi4u"), "the store holds Base64");

    let files: Vec<_> = messages.iter().flat_map(Message::files).cloned().collect();
    assert_eq!(files, [file("<shown>"), file("<drawn>")]);
    assert_shows_sizes(&transcript);
}

fn assert_shows_sizes(transcript: &str) {
    assert_says(
        transcript,
        r#""content": "Here.", "files": [{"media_type": "image/png", "size": 5015}]"#,
    );
    assert!(!transcript.contains("...."));
}

#[tokio::test]
async fn an_agents_thread_holds_each_file_once() {
    let store = MemoryStore::new();
    let thread = ReAct.with(artist()).thread(&store, "t").unwrap();
    for turn in turns() {
        _ = thread.invoke(Chat::update().messages(turn)).await.unwrap();
    }
    let (chat, transcript) = (
        thread.status().await.unwrap().state,
        thread.transcript().await.unwrap(),
    );
    assert_stored_once(&store, &chat.messages, transcript.to_string()).await;
    assert_says(
        json!(transcript),
        r#""files":[{"media_type":"image/png","size":5015}]"#,
    );
}

#[tokio::test]
async fn a_swarms_thread_holds_each_file_once() {
    let store = MemoryStore::new();
    let thread = Swarm
        .with(Team::new([artist()]).unwrap())
        .thread(&store, "t")
        .unwrap();
    for turn in turns() {
        _ = thread.invoke(Chat::update().messages(turn)).await.unwrap();
    }
    let (chat, transcript) = (
        thread.status().await.unwrap().state,
        thread.transcript().await.unwrap(),
    );
    assert_stored_once(&store, &chat.messages, transcript.to_string()).await;
}

/// Its field has another name than a member's, so the log of the member's steps cannot refer to it.
#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Ticket {
    #[reduce(append)]
    talk: Vec<Message>,
}

has_messages!(Ticket, talk);

graph! {
    Desk<Ticket, Member> {
        nodes { member = deps }
        START -> member;
        member(exit) -> match exit { Exit::Answered => END, Exit::Handoff(_) => END };
    }
}

#[tokio::test]
async fn a_members_thread_holds_each_file_once() {
    let store = MemoryStore::new();
    let thread = Desk
        .with(Member::from(artist()))
        .thread(&store, "t")
        .unwrap();
    for turn in turns() {
        _ = thread.invoke(Ticket::update().talk(turn)).await.unwrap();
    }
    let (ticket, transcript) = (
        thread.status().await.unwrap().state,
        thread.transcript().await.unwrap(),
    );
    assert_stored_once(&store, &ticket.talk, transcript.to_string()).await;

    thread.prune(1).await.unwrap();
    assert_eq!(thread.status().await.unwrap().state.talk, ticket.talk);
}

#[tokio::test]
async fn a_live_transcript_shows_type_and_size() {
    let transcript = ReAct.with(artist()).transcript(Chat::new([shown()])).await;
    assert_shows_sizes(&transcript.to_string());
    assert!(!json!(transcript).to_string().contains("base64"));
}

#[test]
fn other_bytes_are_shown_as_they_are() {
    let bytes = std::collections::BTreeMap::from([("data", c"hi")]);
    let value = graph_runtime::Value::of(&bytes).unwrap();
    assert_eq!(value.to_string(), r#"{"data": b"hi"}"#);
    assert_eq!(json!(value), json!({ "data": [104, 105] }));
}
