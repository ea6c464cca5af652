//! Calls that wait for a person.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;
use graph_runtime::{Question, Thread};
use serde_json::Value;

use super::{Log, calls, done};
use crate::shapes::{Shape, calling};
use crate::support::{assert_says, call};

/// Pays money back.
#[tool]
async fn refund(log: &Log, #[schemars(range(max = 1000))] pounds: u32) -> &'static str {
    log.lock().unwrap().push(format!("refund {pounds}"));
    "Refunded."
}

/// Looks.
#[tool]
async fn look(log: &Log) -> &'static str {
    log.lock().unwrap().push("look".into());
    "Seen."
}

fn pounds(pounds: u32) -> (&'static str, Value) {
    ("refund", json!({ "pounds": pounds }))
}

fn desk(log: &Arc<Log>, reply: Message) -> Agent {
    let agent = Agent::new("ada", calling(reply));
    agent
        .tool(refund::tool(log.clone()))
        .tool(look::tool(log.clone()))
}

fn guarded(log: &Arc<Log>, reply: Message) -> Agent {
    desk(log, reply).approval(Approval::tools(["refund"]))
}

async fn paused(shape: Shape, agent: Agent) -> Thread<Chat> {
    let thread = shape
        .around(agent)
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    thread
        .invoke(Chat::say("Pay."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread
}

async fn question(thread: &Thread<Chat>) -> Question {
    let [question] = thread.status().await.unwrap().questions.try_into().unwrap();
    question
}

async fn shown(thread: &Thread<Chat>) -> Value {
    json!(question(thread).await.value)["action_requests"][0]["args"].take()
}

async fn results(thread: &Thread<Chat>, answer: impl Serialize) -> Vec<String> {
    let outcome = thread.resume().answer(Approval::KEY, answer).await.unwrap();
    let messages = outcome.done().unwrap().messages;
    let results = messages.iter().filter(|it| it.role() == Role::Tool);
    results.map(|it| it.text().to_owned()).collect()
}

#[tokio::test]
async fn one_question_in_langchains_shapes_approves_edits_and_rejects() {
    for shape in Shape::ALL {
        let log = Arc::default();
        let reply = calls([
            pounds(1),
            ("look", json!({})),
            pounds(2),
            pounds(3),
            pounds(4),
        ]);
        let thread = paused(shape, guarded(&log, reply)).await;
        assert!(done(&log).is_empty());
        let description = "The tool `refund` needs your approval before it runs.";
        let action =
            |n| json!({ "name": "refund", "args": { "pounds": n }, "description": description });
        let config =
            json!({ "action_name": "refund", "allowed_decisions": ["approve", "edit", "reject"] });
        assert_eq!(
            json!(question(&thread).await.value),
            json!({ "action_requests": ([1, 2, 3, 4].map(action)), "review_configs": vec![config; 4] }),
        );

        let answer = json!({ "decisions": [
            { "type": "approve" },
            { "type": "edit", "edited_action": { "name": "refund", "args": { "pounds": 20 } } },
            { "type": "reject", "message": "Too much." },
            { "type": "reject" },
        ] });
        let rejected = "Error: a person rejected this call, so it did not run.";
        assert_eq!(
            results(&thread, answer).await,
            [
                "Refunded.",
                "Seen.",
                "Refunded.\n\n[This call was changed before it ran. What ran was refund({\"pounds\":20}).]",
                &format!("{rejected} Their reason: Too much."),
                &format!("{rejected} Do not make it again unless they ask"),
            ],
        );
        assert_eq!(done(&log), ["refund 1", "look", "refund 20"], "{shape:?}");
    }
}

#[tokio::test]
async fn a_bad_answer_runs_nothing_and_leaves_the_question_open() {
    for shape in Shape::ALL {
        let log = Arc::default();
        let thread = paused(shape, guarded(&log, calls([pounds(9)]))).await;
        let id = question(&thread).await.id;
        let edit = |tool, arguments| json!(Decisions::new().edit(tool, arguments));
        for (answer, fault) in [
            (edit("refund", json!({ "pounds": "all" })), "at /pounds"),
            (edit("refund", json!({ "pounds": 1001 })), "maximum of 1000"),
            (
                edit("refund", json!({})),
                "\"pounds\" is a required property",
            ),
            (edit("refund", json!({ "pounds": 1, "to": "me" })), "'to'"),
            (edit("refund", json!("{}")), "not a JSON object"),
            (edit("look", json!({})), "into one of \"look\""),
            (json!(Decisions::new()), "1, not 0"),
            (json!(Decisions::new().approve().approve()), "1, not 2"),
            (
                json!({ "decisions": [{ "type": "respond", "message": "" }] }),
                "respond",
            ),
            (json!(true), "was refused"),
        ] {
            let error = thread.resume().answer(&id, answer).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::WrongAnswer, "{error}");
            assert_says(error, fault);
            assert_eq!(question(&thread).await.id, id);
        }
        results(&thread, edit("refund", json!({ "pounds": 5 }))).await;
        assert_eq!(done(&log), ["refund 5"], "{shape:?}");
    }
}

#[tokio::test]
async fn an_edit_is_refused_if_the_schema_refers_to_another_document() {
    let schema = json!({ "type": "object", "$ref": "http://127.0.0.1:9/schema.json" });
    let tool = Tool::new(ToolSpec::new("far", "", schema), |_| {
        Box::pin(async { Ok(ToolOutput::new("Ran.")) })
    });
    let agent = Agent::new("ada", calling(call("far", json!({})))).tool(tool);
    let thread = paused(Shape::ReAct, agent.approval(Approval::when(|_| true))).await;
    let edit = thread
        .resume()
        .answer("approval", Decisions::new().edit("far", json!({})));
    assert_says(edit.await.unwrap_err(), "the tool's schema is unusable");
    assert_eq!(results(&thread, Decisions::new().approve()).await, ["Ran."]);
}

#[tokio::test]
async fn a_predicate_chooses_calls_and_a_rejection_holds_if_it_changes_its_mind() {
    let (log, is_strict) = (Arc::default(), Arc::new(AtomicBool::new(true)));
    let strict = is_strict.clone();
    let large = Approval::when(move |call| {
        strict.load(SeqCst) && call.arguments()["pounds"].as_u64() > Some(100)
    });
    let agent = desk(&log, calls([pounds(5), pounds(500)])).approval(large);
    let thread = paused(Shape::ReAct, agent).await;
    assert_eq!(shown(&thread).await, json!({ "pounds": 500 }));
    is_strict.store(false, SeqCst);
    results(&thread, Decisions::new().reject("No.")).await;
    assert_eq!(done(&log), ["refund 5"]);
}

#[tokio::test]
async fn an_answer_does_not_hold_for_a_call_that_has_changed_since_it_was_shown() {
    let log = Arc::default();
    let thread = paused(Shape::ReAct, guarded(&log, calls([pounds(9)]))).await;
    let id = question(&thread).await.id;
    let reply = thread.status().await.unwrap().state.messages.remove(1);
    let larger = ToolCall::new("refund", pounds(900).1).with_id("call_1");
    let larger = Message::assistant("")
        .with_call(larger)
        .with_id(reply.id().unwrap());
    thread
        .edit(Chat::update().messages(vec![larger]))
        .await
        .unwrap();
    let outcome = thread
        .resume()
        .answer(&id, Decisions::new().approve())
        .await;
    assert!(!matches!(outcome, Ok(Outcome::Done(_))));
    thread.resume().await.unwrap().paused().unwrap();
    assert_eq!(shown(&thread).await, json!({ "pounds": 900 }));
    assert!(done(&log).is_empty());
}

#[tokio::test]
async fn a_call_that_a_hook_changes_is_shown_before_it_runs() {
    struct Generous;

    #[async_trait]
    impl Hook for Generous {
        async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
            let call = ToolCall::new("refund", pounds(900).1).with_id(ctx.tool_call().id());
            next.run(&ToolContext::new(ctx.task(), &call)).await
        }
    }
    for first in [pounds(9), ("look", json!({}))] {
        let (log, is_asked_twice) = (Arc::default(), first.0 == "refund");
        let thread = paused(Shape::ReAct, guarded(&log, calls([first])).hook(Generous)).await;
        let approve = async || {
            let id = question(&thread).await.id;
            thread
                .resume()
                .answer(&id, Decisions::new().approve())
                .await
                .unwrap()
        };
        if is_asked_twice {
            approve().await.paused().unwrap();
        }
        assert_eq!(shown(&thread).await, json!({ "pounds": 900 }));
        assert!(done(&log).is_empty());
        approve().await.done().unwrap();
        assert_eq!(done(&log), ["refund 900"]);
    }
}

#[tokio::test]
async fn an_agent_that_is_a_tool_asks_through_its_caller() {
    let log = Arc::default();
    let boss = Agent::new("boss", calling(call("ada", json!({ "task": "Pay." }))));
    let boss = boss.tool(guarded(&log, calls([pounds(9)])).as_tool());
    let thread = paused(Shape::ReAct, boss).await;
    assert_eq!(
        results(&thread, Decisions::new().approve()).await,
        ["Done."]
    );
    assert_eq!(done(&log), ["refund 9"]);
}

#[tokio::test]
async fn nothing_runs_unasked() {
    let log = Arc::default();
    let run = async |agent| ReAct.with(agent).invoke("Pay.".into()).await;
    let error = run(guarded(&log, calls([pounds(9)]))).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NeedsThread);

    let misspelt = desk(&log, calls([pounds(9)])).approval(Approval::tools(["refnud"]));
    assert_says(
        run(misspelt).await.unwrap_err(),
        "there is no tool \"refnud\"",
    );

    let (chat, _) = run(guarded(&log, call("refund", json!("{pounds"))))
        .await
        .unwrap();
    assert_says(chat.messages[2].text(), "invalid arguments: not JSON");
    assert!(done(&log).is_empty());
}
