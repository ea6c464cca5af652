//! Summaries of long conversations, and files in them.

use futures_util::StreamExt;
use graph_agents::testing::{Scripted, ScriptedModel};
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use super::{agent_event, calls};
use crate::shapes::{Shape, calling, director, last_seen, swarm};
use crate::support::{assert_says, call, lines};

const GIST: &str = "summary: [A summary of the conversation so far] Gist.";

fn scribe() -> ScriptedModel {
    ScriptedModel::from_fn(|_| "Gist.")
}

fn talk(turns: usize) -> Vec<Message> {
    let turn = |n| {
        [
            Message::user(format!("Q{n}")),
            Message::assistant(format!("A{n}")),
        ]
    };
    (0..turns)
        .flat_map(turn)
        .chain([Message::user("Now?")])
        .collect()
}

/// Takes a photo.
#[tool]
async fn photo() -> ToolOutput {
    ToolOutput::new("Here.").with_file(File::from_bytes(*b"\x89PNG\r\n\x1a\n").unwrap())
}

#[tokio::test]
async fn a_summary_is_stored_used_in_later_turns_and_rolled_into_the_next() {
    for shape in [Shape::ReAct, Shape::OwnLoop, Shape::Member, Shape::Swarm] {
        let (store, scribe, model) = (
            MemoryStore::new(),
            scribe(),
            ScriptedModel::from_fn(|_| "A"),
        );
        let mut summaries = Vec::new();
        for turn in 0..9 {
            // Each turn is as a new process would run it.
            let agent =
                Agent::new("ada", model.clone()).summarize(Budget::messages(8), scribe.clone());
            let thread = shape.around(agent).thread(&store, "t").unwrap();
            let outcome = thread.invoke(Chat::say(format!("Q{turn}"))).await.unwrap();
            assert_eq!(outcome.done().unwrap().messages.len(), 2 * turn + 2);
            summaries.push(scribe.requests().len());
        }
        assert_eq!(summaries, [0, 0, 0, 0, 1, 1, 1, 2, 2], "{shape:?}");
        assert_eq!(
            lines(&model.requests()[4].messages),
            [GIST, "user: Q3", "ada: A", "user: Q4"]
        );
        assert_eq!(
            scribe.requests()[1].last_text(),
            "[A summary of the conversation so far] Gist.\nuser: Q3\nada: A\nuser: Q4\nada: A\nuser: Q5\nada: A",
        );
        assert!(!json!(model.requests()).to_string().contains("covers"));
    }
}

#[tokio::test]
async fn no_budget_parts_a_call_from_its_result_or_loses_the_question() {
    for limit in 0..14 {
        let model = ScriptedModel::from_fn(|_| calls(vec![("photo", json!({})); 2]));
        let agent = Agent::new("ada", model.clone())
            .prompt("Be brief.")
            .tool(photo::tool());
        let agent = agent.summarize(Budget::messages(limit), scribe());
        let graph = ReAct.with(agent.limits(Limits::new().tool_calls(12)));
        graph.invoke(Chat::new(talk(2))).await.unwrap();
        for request in model.requests() {
            let made = request
                .messages
                .iter()
                .flat_map(Message::calls)
                .map(ToolCall::id);
            assert!(
                made.eq(request.messages.iter().filter_map(Message::call_id)),
                "{limit}"
            );
            assert!(
                request.messages.iter().any(|it| it.text() == "Now?"),
                "{limit}"
            );
        }
        assert_eq!(
            last_seen(&model)[..3],
            ["system: Be brief.", GIST, "user: Now?"]
        );
    }
}

#[tokio::test]
async fn a_backlog_is_summarised_in_pieces_that_are_counted_and_not_streamed() {
    let (scribe, model) = (scribe(), ScriptedModel::from_fn(|_| "Yes."));
    let agent = Agent::new("ada", model).summarize(Budget::messages(10), scribe.clone());
    let graph = ReAct.with(agent.clone());
    let (chat, _) = graph.invoke(Chat::new(talk(17))).await.unwrap();
    let sizes = scribe
        .requests()
        .into_iter()
        .map(|it| it.last_text().lines().count());
    assert_eq!(Vec::from_iter(sizes), [10, 11, 11]);
    assert_eq!(chat.usage().output, 4);

    let events: Vec<_> = graph.invoke(Chat::new(talk(17))).stream().collect().await;
    let tokens = events.iter().filter_map(|event| match agent_event(event)? {
        AgentEvent::Token { text, .. } => Some(text.clone()),
        _ => None,
    });
    assert_eq!(tokens.collect::<String>(), "Yes.");

    let limited = ReAct.with(agent.limits(Limits::new().model_calls(2)));
    let (mut chat, _) = limited.invoke(Chat::new(talk(16))).await.unwrap();
    assert_eq!(
        (chat.limit_reached(), chat.usage().output),
        (Some(Limit::ModelCalls), 2)
    );
    chat.messages.push(Message::user("Again."));
    assert_eq!(limited.invoke(chat).await.unwrap().0.answer(), Some("Yes."));
}

#[tokio::test]
async fn a_summary_outlasts_a_failed_reply_but_not_an_edit_of_what_it_covers() {
    let down = ModelError::new(ModelErrorKind::Rejected, "down");
    let model = ScriptedModel::new([Scripted::from(down), "A".into(), "A".into()]);
    let scribe = scribe();
    let agent = Agent::new("ada", model).summarize(Budget::messages(8), scribe.clone());
    let thread = Shape::ReAct
        .around(agent)
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    thread
        .invoke(Chat::update().messages(talk(4)))
        .await
        .unwrap_err();
    let mut chat = thread.resume().await.unwrap().done().unwrap();
    assert_eq!((scribe.requests().len(), chat.usage().output), (1, 2));

    chat.messages[0] = Message::user("Redacted.");
    chat.messages.push(Message::user("And?"));
    thread
        .invoke(Chat::update().replace_messages(chat.messages))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert!(
        scribe.requests()[1]
            .last_text()
            .starts_with("user: Redacted.\n")
    );
}

#[tokio::test]
async fn an_empty_summary_fails_the_node_and_trimming_keeps_a_good_one() {
    let model = ScriptedModel::from_fn(|_| "A");
    let agent = |scribe| Agent::new("ada", model.clone()).summarize(Budget::messages(8), scribe);
    let graph = ReAct.with(agent(ScriptedModel::new([" "])));
    assert_says(
        graph.invoke(Chat::new(talk(4))).await.unwrap_err(),
        "summary of the conversation is empty",
    );

    let graph = ReAct.with(agent(scribe()).budget(Budget::messages(2)));
    graph.invoke(Chat::new(talk(4))).await.unwrap();
    assert_eq!(last_seen(&model), [GIST, "user: Now?"]);
}

#[tokio::test]
async fn a_supervisor_summarises_too() {
    let (chief, ada) = (
        director("ada"),
        Agent::new("ada", ScriptedModel::new(["A"])),
    );
    let supervision = Supervision::new(chief.clone(), Team::new([ada]).unwrap()).unwrap();
    let graph = Supervisor.with(supervision.summarize(Budget::messages(8), scribe()));
    assert_eq!(
        graph.invoke(Chat::new(talk(4))).await.unwrap().answer(),
        Some("Over.")
    );
    assert_eq!(last_seen(&chief)[1..3], [GIST, "user: Q3"]);
}

#[tokio::test]
async fn a_file_reaches_another_agent_and_the_summariser_and_counts_as_tokens() {
    let files = |model: &ScriptedModel| -> usize {
        model.requests()[0]
            .messages
            .iter()
            .map(|it| it.files().len())
            .sum()
    };
    let reply = calls([("photo", json!({})), ("transfer_to_bob", json!({}))]);
    let ada = Agent::new("ada", calling(reply))
        .tool(photo::tool())
        .tool(Tool::handoff("bob", ""));
    let bob = calling(call("none", json!({})));
    let team = swarm([ada, Agent::new("bob", bob.clone())]);
    let mut chat = team.invoke("Look.".into()).await.unwrap();
    assert_eq!(files(&bob), 1);

    chat.messages.push(Message::user("Thanks."));
    let (scribe, model) = (scribe(), ScriptedModel::new(["A"]));
    let agent = Agent::new("cy", model.clone()).summarize(Budget::tokens(1550), scribe.clone());
    ReAct.with(agent).invoke(chat).await.unwrap();
    assert_eq!((files(&scribe), files(&model)), (1, 0));
}
