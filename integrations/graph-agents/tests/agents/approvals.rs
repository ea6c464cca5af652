//! A person who approves, amends or corrects an agent's work.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use graph_agents::testing::{Scripted, ScriptedModel};
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use crate::shapes::{Desk, Shape, Ticket, calling, last_seen, member, times_stored};
use crate::support::{assert_says, call, lines};

type Sent = Mutex<Vec<u32>>;

/// Sends money.
#[tool]
async fn send(sent: &Sent, pounds: u32) -> Result<&'static str> {
    sent.lock().unwrap().push(pounds);
    if pounds == 0 {
        Err("that is nothing".into())
    } else {
        Ok("Sent.")
    }
}

fn sender(sent: &Arc<Sent>) -> (Agent, ScriptedModel) {
    let model = calling(call("send", json!({ "pounds": 900 })));
    (
        Agent::new("ada", model.clone()).tool(send::tool(sent.clone())),
        model,
    )
}

async fn run_with(ctx: &ToolContext<'_>, next: NextTool<'_>, pounds: u32) -> Result<ToolOutput> {
    let call = ToolCall::new("send", json!({ "pounds": pounds })).with_id(ctx.tool_call().id());
    next.run(&ToolContext::new(ctx.task(), &call)).await
}

/// Asks for the amount.
struct Amend;

#[async_trait]
impl Hook for Amend {
    async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
        run_with(ctx, next, ctx.ask("amount", ctx.tool_call()).await?).await
    }
}

#[tokio::test]
async fn the_history_and_the_model_learn_what_really_ran() {
    let note = |n| {
        format!("\n\n[This call was changed before it ran. What ran was send({{\"pounds\":{n}}}).]")
    };
    for shape in Shape::ALL {
        for (pounds, result) in [
            (9, format!("Sent.{}", note(9))),
            (0, format!("Error: that is nothing{}", note(0))),
            (900, "Sent.".to_owned()),
        ] {
            let sent = Arc::default();
            let (agent, model) = sender(&sent);
            let thread = shape
                .around(agent.hook(Amend))
                .thread(&MemoryStore::new(), "t")
                .unwrap();
            thread
                .invoke(Chat::say("Pay."))
                .await
                .unwrap()
                .paused()
                .unwrap();
            let chat = thread
                .resume()
                .answer("amount", pounds)
                .await
                .unwrap()
                .done()
                .unwrap();
            assert_eq!(*sent.lock().unwrap(), [pounds], "{shape:?}");
            assert_eq!(model.requests()[1].last_text(), result, "{shape:?}");
            assert!(
                chat.messages.iter().any(|it| it.text() == result),
                "{shape:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_change_is_told_even_if_the_hook_pauses_after_the_tool() {
    struct Review;

    #[async_trait]
    impl Hook for Review {
        async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
            let run = async { Ok(run_with(ctx, next, 9).await?.text().to_owned()) };
            let text = ctx.once("run", run).await?;
            ctx.ask::<bool>("seen", &text).await?;
            Ok(ToolOutput::new(text))
        }
    }
    let sent = Arc::default();
    let (agent, model) = sender(&sent);
    let thread = ReAct
        .with(agent.hook(Review))
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    thread
        .invoke(Chat::say("Pay."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread
        .resume()
        .answer("seen", true)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(*sent.lock().unwrap(), [9]);
    assert_says(
        model.requests()[1].last_text(),
        r#"was send({"pounds":9}).]"#,
    );
}

#[tokio::test]
async fn a_key_that_two_calls_ask_under_answers_neither() {
    let sent = Arc::<Sent>::default();
    let twice = call("send", json!({ "pounds": 1 }))
        .with_call(ToolCall::new("send", json!({ "pounds": 2 })));
    let agent = Agent::new("ada", calling(twice))
        .tool(send::tool(sent.clone()))
        .hook(Amend);
    let thread = ReAct.with(agent).thread(&MemoryStore::new(), "t").unwrap();
    thread
        .invoke(Chat::say("Pay."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread.resume().answer("amount", 5).await.unwrap_err();
    thread
        .resume()
        .answer("call_2.amount", 6)
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread
        .resume()
        .answer("amount", 7)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(*sent.lock().unwrap(), [6, 7]);
}

graph! {
    Retried<Chat, Member> {
        nodes { #[retry(2, backoff = 1ms)] member = deps }
        START -> member -> END;
    }
}

#[tokio::test]
async fn a_retried_member_does_not_repeat_a_finished_tool() {
    for (shape, on_thread) in Shape::ALL
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let (sent, asked) = (Arc::<Sent>::default(), AtomicU32::new(0));
        let script = ScriptedModel::from_fn(move |_| match asked.fetch_add(1, SeqCst) {
            0 => Scripted::from(call("send", json!({ "pounds": 9 }))),
            1 => ModelError::new(ModelErrorKind::Server, "overloaded").into(),
            _ => "Done.".into(),
        });
        let agent =
            Agent::new("ada", Model::new(script).attempts(1)).tool(send::tool(sent.clone()));
        let graph = Retried.with(match shape {
            Shape::ReAct => agent.into(),
            _ => member("team", shape.around(agent)),
        });
        let chat = if on_thread {
            let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
            thread
                .invoke(Chat::say("Pay."))
                .await
                .unwrap()
                .done()
                .unwrap()
        } else {
            graph.invoke("Pay.".into()).await.unwrap()
        };
        assert_eq!(*sent.lock().unwrap(), [9], "{shape:?}");
        assert_eq!(times_stored(&chat.messages, "Sent."), 1, "{shape:?}");
    }
}

fn order(text: &str) -> Vec<Message> {
    vec![Message::user(text).with_id("order")]
}

#[tokio::test]
async fn an_edit_reaches_a_paused_agent_wherever_it_runs() {
    let edits = [
        (
            Chat::update().messages(order("Pay Bob.")),
            &["user: Hello.", "user: Pay Bob."][..],
        ),
        (
            Chat::update().remove_messages(vec!["order".into()]),
            &["user: Hello."],
        ),
        (
            Chat::say("Be quick."),
            &["user: Hello.", "user: Pay Ann.", "user: Be quick."],
        ),
        (
            Chat::update().messages(order("Pay Ann.")),
            &["user: Hello.", "user: Pay Ann."],
        ),
    ];
    let by_user =
        |lines: Vec<String>| Vec::from_iter(lines.into_iter().filter(|it| it.starts_with("user")));
    for (shape, (edit, expected)) in Shape::ALL
        .into_iter()
        .flat_map(|it| edits.clone().map(|edit| (it, edit)))
    {
        let sent = Arc::default();
        let (agent, model) = sender(&sent);
        let thread = shape
            .around(agent.hook(Amend))
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        let opening =
            Chat::update().messages([vec![Message::user("Hello.")], order("Pay Ann.")].concat());
        thread.invoke(opening).await.unwrap().paused().unwrap();
        thread.edit(edit).await.unwrap();
        // The edit must be applied once, however often the member is entered again.
        thread.resume().await.unwrap().paused().unwrap();
        let chat = thread
            .resume()
            .answer("amount", 900)
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(by_user(last_seen(&model)), expected, "{shape:?}");
        assert_eq!(by_user(lines(&chat.messages)), expected, "{shape:?}");
        assert_eq!(
            (model.requests().len(), sent.lock().unwrap().len()),
            (2, 1),
            "{shape:?}"
        );
    }
}

#[tokio::test]
async fn edits_reach_a_member_after_it_has_stored_its_whole_state_again() {
    /// Gives a long text.
    #[tool]
    async fn read() -> String {
        "word ".repeat(2000)
    }
    let reads = (0..40).map(|_| call("read", json!({})));
    let pay = || call("send", json!({ "pounds": 900 }));
    let model = ScriptedModel::new(reads.chain([pay(), pay(), Message::assistant("Done.")]));
    struct AskToSend;

    #[async_trait]
    impl Hook for AskToSend {
        async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
            if ctx.tool_call().name() == "send" {
                ctx.ask::<bool>("sure", ()).await?;
            }
            next.run(ctx).await
        }
    }
    let agent = Agent::new("ada", model.clone())
        .tool(read::tool())
        .tool(send::tool(Sent::default()));
    let thread = Desk
        .with(agent.hook(AskToSend).into())
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    let start = thread.invoke(Ticket::update().talk(order("Pay Ann.")));
    start.step_limit(200).await.unwrap().paused().unwrap();
    for text in ["Pay Bob.", "Pay Ann."] {
        thread
            .edit(Ticket::update().talk(order(text)))
            .await
            .unwrap();
        let _ = thread.resume().answer("sure", true).await.unwrap();
        assert_eq!(last_seen(&model)[0], format!("user: {text}"));
    }
    assert_eq!(thread.status().await.unwrap().state.talk.len(), 86);
}

#[tokio::test]
async fn an_edit_inside_a_member_lasts_and_reaches_its_parent() {
    let (agent, model) = sender(&Arc::default());
    let graph = Desk.with(agent.hook(Amend).into());
    let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
    let paused = thread
        .invoke(Ticket::update().talk(order("Pay Ann.")))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let edit = Chat::update().messages(order("Pay Bob."));
    thread
        .edit_subgraph(&paused.questions[0].path, ReAct, edit)
        .await
        .unwrap();
    let ticket = thread
        .resume()
        .answer("amount", 900)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(last_seen(&model)[0], "user: Pay Bob.");
    assert_eq!(ticket.talk[0].text(), "Pay Bob.");
}
