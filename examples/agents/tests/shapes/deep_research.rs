//! open_deep_research: three state types, and a node that calls a graph once for each tool call.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::Relaxed},
};

use futures_util::future::join_all;
use graph_agents::{Message, ToolCall, json};
use graph_runtime::{prelude::*, store::MemoryStore};

use crate::visits;

const MAX_RESEARCHERS: usize = 3;

/// Counts the searches.
type Searches = Arc<AtomicU32>;

#[derive(State, Clone, Debug, Default)]
struct Chat {
    request: String,
    brief: String,
    #[reduce(append)]
    notes: Vec<String>,
    reply: String,
}

#[derive(State, Clone, Default)]
struct Supervision {
    brief: String,
    #[reduce(append)]
    messages: Vec<Message>,
}

#[derive(State, Clone, Default)]
struct Inquiry {
    topic: String,
    finding: String,
}

graph! {
    DeepResearch<Chat, Searches> {
        nodes { clarify, brief, research = Supervisor.map(hand_down, hand_up), report }
        START -> clarify;
        clarify(is_clear) -> if is_clear { brief } else { END };
        brief -> research -> report -> END;
    }
}

graph! {
    Supervisor<Supervision, Searches> {
        nodes { supervise, delegate }
        START -> supervise;
        supervise(calls) -> if calls.is_empty() { END } else { delegate(calls) };
        delegate -> supervise;
    }
}

graph! { Researcher<Inquiry, Searches> { nodes { search, compress } START -> search -> compress -> END; } }

async fn clarify(chat: &Chat) -> Result<(Update<Chat>, bool)> {
    Ok(match chat.request.is_empty() {
        true => (Chat::update().reply("About what?".into()), false),
        false => (Chat::update(), true),
    })
}

async fn brief(chat: &Chat) -> Result<Update<Chat>> {
    Ok(Chat::update().brief(chat.request.to_lowercase()))
}

fn hand_down(chat: &Chat) -> Supervision {
    Supervision {
        brief: chat.brief.clone(),
        messages: vec![],
    }
}

fn hand_up(done: Supervision) -> Update<Chat> {
    let note = |m: &Message| Some(format!("{}={}", m.call_id()?, m.text()));
    Chat::update().notes(done.messages.iter().filter_map(note).collect())
}

async fn report(chat: &Chat) -> Result<Update<Chat>> {
    Ok(Chat::update()
        .reply(chat.notes.join("\n"))
        .replace_notes(vec![]))
}

async fn supervise(state: &Supervision) -> Result<(Update<Supervision>, Vec<ToolCall>)> {
    let topics = state.brief.split(' ').filter(|_| state.messages.is_empty());
    let call = |(topic, n)| ToolCall::new("research", json!(topic)).with_id(format!("c{n}"));
    let calls: Vec<_> = topics.zip(1..).map(call).collect();
    let reply = calls
        .iter()
        .cloned()
        .fold(Message::assistant(""), Message::with_call);
    Ok((Supervision::update().messages(vec![reply]), calls))
}

async fn delegate(
    _: &Supervision,
    ctx: &Context<Searches>,
    calls: Vec<ToolCall>,
) -> Result<Update<Supervision>> {
    let results = calls.iter().enumerate().map(|(place, call)| async move {
        if place >= MAX_RESEARCHERS {
            return Message::tool_result(call, "too many at once");
        }
        let topic = call.arguments().as_str().unwrap_or_default().into();
        let input = Inquiry {
            topic,
            ..Inquiry::default()
        };
        match ctx
            .call(call.id(), Researcher.with(ctx.deps().clone()), input)
            .await
        {
            Ok(inquiry) => Message::tool_result(call, inquiry.finding),
            Err(error) => {
                Message::tool_result(call, format!("{} failed", error.node().unwrap_or("it")))
            }
        }
    });
    Ok(Supervision::update().messages(join_all(results).await))
}

async fn search(inquiry: &Inquiry, ctx: &Context<Searches>) -> Result<Update<Inquiry>> {
    let finding = match &*inquiry.topic {
        "offline" => return Err("no connection".into()),
        "paywalled" => ctx.ask("access", "What does the article say?").await?,
        topic => format!("all about {topic}"),
    };
    ctx.deps().fetch_add(1, Relaxed);
    Ok(Inquiry::update().finding(finding))
}

async fn compress(inquiry: &Inquiry) -> Result<Update<Inquiry>> {
    Ok(Inquiry::update().finding(inquiry.finding.replace("all about ", "")))
}

#[tokio::test]
async fn an_unclear_request_ends_with_a_question() {
    let (nodes, chat) = visits(DeepResearch.with(Arc::default()).invoke(Chat::default())).await;
    assert_eq!((&*nodes, &*chat.reply), ("clarify", "About what?"));
}

#[tokio::test]
async fn calls_are_capped_caught_and_matched_to_their_ids_across_a_pause() {
    let searches = Searches::default();
    let thread = DeepResearch
        .with(searches.clone())
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    let input = Chat::update().request("Paywalled Tides Offline Bees".into());
    let first = thread.invoke(input).transcript().await;
    assert!(
        first.to_string().contains("call c2"),
        "the calls stream under their keys"
    );

    let questions = thread.status().await.unwrap().questions;
    assert_eq!(questions[0].path.segments()[1].key(), Some("c1"));
    let resumed = thread.resume().answer(&questions[0].id, "little");
    let chat = resumed.await.unwrap().done().unwrap();
    assert_eq!(
        chat.reply,
        "c1=little\nc2=tides\nc3=search failed\nc4=too many at once"
    );
    assert_eq!(
        searches.load(Relaxed),
        2,
        "a finished researcher does not run again"
    );
    assert!(chat.notes.is_empty());
}
