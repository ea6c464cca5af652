//! Agents in runs that stream and pause.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::Event;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;
use tokio::sync::Notify;

use crate::mock::{Answer, Mock};
use crate::support::{call, lines};

fn token(event: &Event) -> Option<(u32, String)> {
    let EventKind::Custom {
        attempt, payload, ..
    } = &event.kind
    else {
        return None;
    };
    let AgentEvent::Token { text, .. } = payload.get()? else {
        return None;
    };
    Some((*attempt, text.clone()))
}

#[tokio::test]
async fn tokens_carry_the_attempt_of_their_node() {
    graph! { Retried<Chat, Agent> { nodes { #[retry(2)] ada = deps } START -> ada -> END; } }
    let mock = Mock::start([Answer::words(&["Hal"]), Answer::text(&["Who", "le"])]).await;
    let agent = Agent::new("ada", mock.model("m").attempts(1));
    let (mut events, mut tokens) = (Retried.with(agent).stream("Hi".into()), Vec::new());
    while let Some(event) = events.next().await {
        tokens.extend(token(&event));
    }
    assert_eq!(
        tokens,
        [(1, "Hal".into()), (2, "Who".into()), (2, "le".into())]
    );
    assert_eq!(events.finish().await.unwrap().answer(), Some("Whole"));
}

/// Goes on to its second word only once the first has been seen.
struct Prompted(Arc<Notify>);

#[async_trait]
impl ChatModel for Prompted {
    async fn reply(&self, _: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        tokens.send("one").await;
        self.0.notified().await;
        tokens.send("two").await;
        Ok(Message::assistant("onetwo"))
    }
}

#[tokio::test]
async fn tokens_from_a_subgraph_arrive_live_once_and_with_their_path() {
    graph! { Outer<Chat, Agent> { nodes { inner = ReAct } START -> inner -> END; } }
    let seen = Arc::new(Notify::new());
    let mut events = Outer
        .with(Agent::new("ada", Prompted(seen.clone())))
        .stream("Hi".into());
    let mut tokens = Vec::new();
    while let Some(event) = events.next().await {
        if let Some((_, text)) = token(&event) {
            tokens.push(format!("{} {} {text}", event.path, event.task.unwrap()));
            seen.notify_one();
        }
    }
    assert_eq!(tokens, ["inner model one", "inner model two"]);
}

/// Counts its runs.
#[tool]
async fn count(runs: &AtomicU32) -> u32 {
    tokio::task::yield_now().await;
    runs.fetch_add(1, SeqCst) + 1
}

/// Pays, if a person agrees.
#[tool]
async fn pay(ctx: &ToolContext<'_>, pounds: u32) -> Result<&'static str> {
    Ok(if ctx.ask("approve", pounds).await? {
        "paid"
    } else {
        "refused"
    })
}

fn payer(runs: &Arc<AtomicU32>) -> Agent {
    let calls = call("pay", json!({ "pounds": 5 }))
        .with_call(ToolCall::new("count", json!({})))
        .with_call(ToolCall::new("pay", json!({ "pounds": 900 })));
    let script = ScriptedModel::new([calls, Message::assistant("Done.")]);
    Agent::new("ada", script)
        .tool(pay::tool())
        .tool(count::tool(runs.clone()))
}

#[tokio::test]
async fn tools_ask_a_person_and_finished_calls_do_not_run_again() {
    let runs = Arc::default();
    let thread = ReAct
        .with(payer(&runs))
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    let asked = thread
        .invoke(Chat::say("Pay."))
        .await
        .unwrap()
        .paused()
        .unwrap()
        .questions;
    let about = |pounds: u32| {
        &asked
            .iter()
            .find(|q| q.value.parse::<u32>().unwrap() == pounds)
            .unwrap()
            .id
    };

    let waiting = thread
        .resume()
        .answer(about(900), false)
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(waiting.questions.len(), 1);
    let (chat, _) = thread
        .resume()
        .answer(about(5), true)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        lines(&chat.messages[2..]),
        ["pay: paid", "count: 1", "pay: refused", "ada: Done."]
    );
    assert_eq!(runs.load(SeqCst), 1);
}

#[tokio::test]
async fn a_question_without_a_thread_fails_the_run() {
    let error = ReAct
        .with(payer(&Arc::default()))
        .invoke("Pay.".into())
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NeedsThread);
}

async fn stored(store: &MemoryStore) -> Vec<u8> {
    use graph_runtime::store::{Key, Store, ThreadId};
    let records = store
        .read(
            &ThreadId::new("t").unwrap(),
            Key::MIN..=Key::MAX,
            usize::MAX,
        )
        .await;
    records
        .unwrap()
        .into_iter()
        .flat_map(|record| record.bytes.to_vec())
        .collect()
}

#[tokio::test]
async fn a_conversation_is_stored_as_changes() {
    let store = MemoryStore::new();
    let agent =
        Agent::new("ada", ScriptedModel::from_fn(|_| "x".repeat(1000))).budget(Budget::messages(1));
    let thread = ReAct.with(agent).thread(&store, "t").unwrap();
    for _ in 0..60 {
        thread
            .invoke(Chat::say("More."))
            .await
            .unwrap()
            .done()
            .unwrap();
    }
    assert_eq!(thread.status().await.unwrap().state.messages.len(), 120);
    // A copy of the conversation at each turn would be 1.8 MB.
    assert!(stored(&store).await.len() < 300_000);
}

#[tokio::test]
async fn a_key_reaches_no_transcript_and_no_checkpoint() {
    let store = MemoryStore::new();
    let mock = Mock::start([Answer::status(401, "", "bad key made-up-key")]).await;
    let agent = Agent::new(
        "ada",
        mock.provider("m").key("made-up-key").build().unwrap(),
    );
    let thread = ReAct.with(agent).thread(&store, "t").unwrap();
    let transcript = thread
        .invoke(Chat::say("Hi"))
        .transcript()
        .await
        .to_string();
    for kept in [
        &*transcript,
        &String::from_utf8_lossy(&stored(&store).await),
    ] {
        assert!(
            kept.contains("bad key [redacted]") && !kept.contains("made-up-key"),
            "{kept}"
        );
    }
}
