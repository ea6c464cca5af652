//! A turn that is stopped after some of its tools have finished, and then restarted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use graph_agents::testing::{Scripted, ScriptedModel};
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use crate::shapes::{Desk, Shape, Ticket, director, last_seen, supervised, times_stored};
use crate::support::{call, lines};

/// Books a room.
#[tool]
async fn book(rooms: &AtomicU32) -> String {
    format!("Room R{}.", rooms.fetch_add(1, SeqCst) + 1)
}

/// Waits for a person.
#[tool]
async fn wait(ctx: &ToolContext<'_>) -> Result<bool> {
    Ok(ctx.ask("go", ()).await?)
}

fn book_and_wait() -> Message {
    call("book", json!({})).with_call(ToolCall::new("wait", json!({})))
}

fn planner<R: Into<Scripted>>(replies: impl IntoIterator<Item = R>) -> (Agent, ScriptedModel) {
    let model = ScriptedModel::new(replies);
    let agent = Agent::new("ada", model.clone()).tool(book::tool(Arc::default()));
    (agent.tool(wait::tool()), model)
}

fn without_supervisors(mut lines: Vec<String>) -> Vec<String> {
    lines.retain(|line| !line.starts_with("supervisor"));
    lines
}

#[tokio::test]
async fn the_model_learns_each_finished_result_in_its_place_and_it_is_stored_once() {
    let say = Message::assistant;
    for shape in Shape::ALL {
        let (agent, model) = planner([
            call("book", json!({})),
            book_and_wait(),
            say("Noted."),
            say("Bye."),
        ]);
        let thread = shape
            .around(agent)
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        thread
            .invoke(Chat::say("Two rooms."))
            .await
            .unwrap()
            .paused()
            .unwrap();
        thread
            .restart(Chat::say("Stop."))
            .await
            .unwrap()
            .done()
            .unwrap();
        let expected = [
            "user: Two rooms.",
            "ada: [book({})]",
            "book: Room R1.",
            "ada: [book({})] [wait({})]",
            "book: Room R2.",
            "wait: Error: the call was interrupted, and has no result",
            "user: Stop.",
        ];
        assert_eq!(
            without_supervisors(last_seen(&model)),
            expected,
            "{shape:?}"
        );

        let chat = thread
            .invoke(Chat::say("Thanks."))
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(
            without_supervisors(last_seen(&model))[..7],
            expected,
            "{shape:?}"
        );
        let stored = ["R1", "R2"].map(|room| times_stored(&chat.messages, room));
        assert_eq!(stored, [1, 1], "{shape:?}");
    }
}

#[tokio::test]
async fn results_outlast_further_restarts() {
    for shape in Shape::ALL {
        let down = ModelError::new(ModelErrorKind::Rejected, "no credit");
        let replies = [
            book_and_wait().into(),
            Scripted::from(down),
            book_and_wait().into(),
            "Noted.".into(),
        ];
        let (agent, model) = planner(replies);
        let thread = shape
            .around(agent)
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        thread
            .invoke(Chat::say("A room."))
            .await
            .unwrap()
            .paused()
            .unwrap();
        thread.restart(Chat::say("Hello?")).await.unwrap_err();
        thread
            .restart(Chat::say("Another."))
            .await
            .unwrap()
            .paused()
            .unwrap();
        let chat = thread
            .restart(Chat::say("Stop."))
            .await
            .unwrap()
            .done()
            .unwrap();
        for room in ["R1", "R2"] {
            assert_eq!(
                last_seen(&model).concat().matches(room).count(),
                1,
                "{shape:?}"
            );
            assert_eq!(times_stored(&chat.messages, room), 1, "{shape:?}");
        }
    }
}

#[tokio::test]
async fn a_supervisor_learns_them_before_it_decides() {
    let (agent, _) = planner([book_and_wait(), Message::assistant("Noted.")]);
    let model = director("ada");
    let thread = supervised(agent.into(), &model)
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    thread
        .invoke(Chat::say("A room."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread
        .restart(Chat::say("Stop."))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        lines(&model.requests()[1].messages)[3],
        "ada: [ada called book({})] Room R1."
    );
}

#[tokio::test]
async fn a_users_own_state_gets_them_and_what_they_cost() {
    let (agent, _) = planner(
        [book_and_wait(), Message::assistant("Noted.")].map(|it| it.with_usage(Usage::new(10, 1))),
    );
    let thread = Desk
        .with(agent.into())
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    let say = |text| Ticket::update().talk(vec![Message::user(text)]);
    thread
        .invoke(say("A room."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let ticket = thread.restart(say("Stop.")).await.unwrap().done().unwrap();
    assert_eq!(
        lines(&ticket.talk[2..]),
        [
            "ada: [book({})] [wait({})]",
            "book: Room R1.",
            "ada: Noted."
        ]
    );
    assert_eq!(ticket.spent, Usage::new(20, 2));
}

#[tokio::test]
async fn private_conversations_neither_get_nor_give_them() {
    /// Asks another agent, in private.
    #[tool]
    async fn consult(other: &Agent, ctx: &ToolContext<'_>, topic: String) -> Result<String> {
        let (chat, _) = ctx
            .call("other", ReAct.with(other.clone()), topic.into())
            .await?;
        Ok(chat.answer().unwrap_or_default().into())
    }
    for shape in Shape::ALL {
        let (other, others_model) = planner([
            call("book", json!({})),
            book_and_wait(),
            Message::assistant("Hm."),
        ]);
        let ask = |topic| ToolCall::new("consult", json!({ "topic": topic }));
        let first = call("book", json!({})).with_call(ask("Secret."));
        let (agent, model) = planner([
            first.into(),
            Scripted::from(ask("A room.")),
            "Noted.".into(),
        ]);
        let thread = shape
            .around(agent.tool(consult::tool(other)))
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        thread
            .invoke(Chat::say("A room."))
            .await
            .unwrap()
            .paused()
            .unwrap();
        let chat = thread
            .restart(Chat::say("Stop."))
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(last_seen(&others_model), ["user: A room."], "{shape:?}");
        assert_eq!(
            last_seen(&model).concat().matches("Room R").count(),
            1,
            "{shape:?}"
        );
        assert_eq!(times_stored(&chat.messages, "Room R"), 1, "{shape:?}");
    }
}

#[tokio::test]
async fn a_graph_that_starts_with_its_tools_does_not_run_a_finished_call_again() {
    graph! {
        ToolsFirst<Chat, Agent> {
            nodes { model = deps, tools = deps.tool_node() }
            START -> tools -> model;
            model(turn) -> match turn { Turn::Tools => tools, Turn::Answer => END };
        }
    }
    let (agent, _) = planner([book_and_wait(), Message::assistant("Noted.")]);
    let thread = ToolsFirst
        .with(agent)
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    thread
        .invoke(Chat::say("A room."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread
        .restart(Chat::say("Go on."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let chat = thread
        .resume()
        .answer("go", true)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        lines(&chat.messages[3..]),
        ["book: Room R1.", "wait: true", "ada: Noted."]
    );
}

#[tokio::test]
async fn a_handoff_that_was_abandoned_is_not_told_as_made() {
    let first = call("transfer_to_bob", json!({})).with_call(ToolCall::new("wait", json!({})));
    let (agent, model) = planner([first, Message::assistant("Noted.")]);
    let thread = ReAct
        .with(agent.tool(Tool::handoff("bob", "")))
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    thread
        .invoke(Chat::say("Bob, please."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread
        .restart(Chat::say("No, you."))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        last_seen(&model)[2],
        "transfer_to_bob: Error: the turn was stopped, so bob has not taken over"
    );
}

#[tokio::test]
async fn a_record_in_the_form_of_the_first_release_is_restored() {
    async fn as_released(chat: &Chat, ctx: &Context<Agent>) -> Result<()> {
        let result = Message::tool_result(&chat.messages[1].calls()[0], "Room R7.");
        ctx.once("tool 0 call_1", async {
            Ok(json!({ "result": result, "handoff": null }))
        })
        .await?;
        Ok(ctx.ask("go", ()).await?)
    }
    graph! {
        Released<Chat, Agent> {
            nodes { model = deps, tools = as_released }
            START -> model -> tools -> END;
        }
    }
    let (store, (agent, model)) = (
        MemoryStore::new(),
        planner([book_and_wait(), Message::assistant("Noted.")]),
    );
    let before = Released.with(agent.clone()).thread(&store, "t").unwrap();
    before
        .invoke(Chat::say("A room."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let after = ReAct.with(agent).thread(&store, "t").unwrap();
    after
        .restart(Chat::say("Stop."))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(last_seen(&model)[2], "book: Room R7.");
}

#[tokio::test]
async fn a_person_may_say_what_the_library_says_to_make_a_model_go_on() -> Result<()> {
    for shape in Shape::ALL {
        let (agent, model) = planner([book_and_wait(), Message::assistant("Noted.")]);
        let thread = shape.around(agent).thread(&MemoryStore::new(), "t")?;
        thread.invoke(Chat::say("A room.")).await?.paused().unwrap();
        thread
            .restart(Chat::say("Continue."))
            .await?
            .done()
            .unwrap();
        let seen = without_supervisors(last_seen(&model));
        assert_eq!(
            seen[..3],
            [
                "user: A room.",
                "ada: [book({})] [wait({})]",
                "book: Room R1."
            ],
            "{shape:?}"
        );
    }
    Ok(())
}

#[tokio::test]
async fn a_finished_call_does_not_run_again_when_a_person_answers_an_earlier_one() -> Result<()> {
    let reply = call("wait", json!({})).with_call(ToolCall::new("book", json!({})));
    let (agent, _) = planner([reply, Message::assistant("Noted.")]);
    let thread = ReAct.with(agent).thread(&MemoryStore::new(), "t")?;
    let paused = thread.invoke(Chat::say("A room.")).await?.paused().unwrap();
    let refusal = Message::tool_error(&paused.state.messages[1].calls()[0], "no");
    thread.edit(Chat::update().messages(vec![refusal])).await?;
    let (chat, _) = thread.resume().await?.done().unwrap();
    assert_eq!(
        ["R1", "R2"].map(|room| times_stored(&chat.messages, room)),
        [1, 0]
    );
    Ok(())
}

#[tokio::test]
async fn a_call_that_the_first_release_numbered_by_its_place_does_not_run_again() -> Result<()> {
    async fn answer(chat: &Chat, ctx: &Context<Option<Tools>>) -> Result<Update<Chat>> {
        let Some(tools) = ctx.deps() else {
            let result = Message::tool_result(&chat.messages[0].calls()[1], "Room R0.");
            let record = json!({ "result": result, "handoff": null });
            ctx.once("tool 0 b", async { Ok(record) }).await?;
            return Err("the process stopped".into());
        };
        Ok(Chat::update().messages(tools.answer(ctx, &chat.messages).await?.0))
    }
    graph! { Answering<Chat, Option<Tools>> { nodes { answer } START -> answer -> END; } }

    let [a, b] = ["a", "b"].map(|id| ToolCall::new("book", json!({})).with_id(id));
    let refusal = Message::tool_error(&a, "no");
    let input = Chat::update().messages(vec![
        Message::assistant("").with_call(a).with_call(b),
        refusal,
    ]);
    let store = MemoryStore::new();
    Answering
        .with(None)
        .thread(&store, "t")?
        .invoke(input)
        .await
        .unwrap_err();
    let tools = Tools::new([book::tool(Arc::default())]);
    let chat = Answering
        .with(Some(tools))
        .thread(&store, "t")?
        .resume()
        .await?
        .done()
        .unwrap();
    assert_eq!(lines(&chat.messages[2..]), ["book: Room R0."]);
    Ok(())
}

#[tokio::test]
async fn calls_that_share_an_id_share_no_key_and_each_gets_its_result() -> Result<()> {
    /// Pays a bill.
    #[tool]
    async fn pay(ctx: &ToolContext<'_>) -> Result<String> {
        ctx.once("pay", async { Ok(ctx.idempotency_key()) }).await
    }

    let (tools, call) = (Tools::new([pay::tool()]), ToolCall::new("pay", json!({})));
    let mut messages = vec![
        Message::assistant("")
            .with_call(call.clone())
            .with_call(call),
    ];
    let (results, _) = tools.answer(&Context::new(()), &messages).await?;
    assert_ne!(results[0].text(), results[1].text());
    messages.extend(results);
    assert_eq!(tools.answer(&Context::new(()), &messages).await?.0, []);
    Ok(())
}
