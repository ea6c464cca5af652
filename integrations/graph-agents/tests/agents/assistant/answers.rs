//! Typed answers, and agents as tools.

use graph_agents::testing::{Scripted, ScriptedModel};
use graph_agents::*;
use graph_runtime::prelude::*;

use crate::shapes::{calling, last_seen};
use crate::support::{assert_says, call, lines};

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Quote {
    pounds: u32,
}

/// Tells the price.
#[tool]
async fn price() -> u32 {
    9
}

#[tokio::test]
async fn an_agent_calls_tools_and_ends_in_a_typed_answer_after_a_correction() {
    let model = ScriptedModel::new([
        Scripted::from(ToolCall::new("price", json!({}))),
        "Nine pounds.".into(),
        "```json\n{ \"pounds\": 9 }\n```".into(),
    ]);
    let agent = Agent::new("ada", model.clone())
        .tool(price::tool())
        .returning::<Quote>();
    let (chat, _) = ReAct.with(agent).invoke("How much?".into()).await.unwrap();
    assert_eq!(chat.answer_as::<Quote>().unwrap(), Quote { pounds: 9 });
    assert_eq!(
        lines(&chat.messages[2..]),
        ["price: 9", r#"ada: {"pounds":9}"#]
    );
    assert_eq!(chat.usage().output, 2 + 6);
    assert_says(
        chat.answer_as::<bool>().unwrap_err(),
        "the answer is not a `bool`",
    );

    let requests = model.requests();
    assert_says(requests[0].prompt(), "pounds");
    let offered = requests
        .iter()
        .map(|it| (it.tools.len(), it.schema.is_some()));
    assert_eq!(Vec::from_iter(offered), [(1, false), (1, false), (0, true)]);
}

#[tokio::test]
async fn an_answer_need_not_be_an_object_and_one_that_never_fits_fails_the_run() {
    let answer = async |reply: &'static str| {
        let agent = Agent::new("ada", ScriptedModel::from_fn(move |_| reply));
        ReAct
            .with(agent.returning::<Vec<u8>>())
            .invoke("Count.".into())
            .await
    };
    let (chat, _) = answer(r#"{"value": [1, 2]}"#).await.unwrap();
    assert_eq!(chat.answer_as::<Vec<u8>>().unwrap(), [1, 2]);
    let error = answer(r#"{"value": [300]}"#).await.unwrap_err();
    assert_eq!(
        error.find::<ModelError>().unwrap().kind(),
        ModelErrorKind::InvalidReply
    );
}

#[tokio::test]
async fn an_agent_as_a_tool_sees_only_its_task_and_gives_back_its_answer_and_cost() {
    let inner = ScriptedModel::new([json!({ "pounds": 9 })]);
    let clerk = Agent::new("clerk", inner.clone())
        .description("Quotes.")
        .returning::<Quote>();
    let model = calling(call("clerk", json!({ "task": "Quote tea." })));
    let graph = ReAct.with(Agent::new("ada", model.clone()).tool(clerk.as_tool()));
    let (chat, _) = graph.invoke("A secret.".into()).await.unwrap();
    assert_eq!(model.requests()[0].tools[0].description, "Quotes.");
    assert_eq!(last_seen(&inner)[1..], ["user: Quote tea."]);
    assert_eq!(chat.messages[2].text(), r#"{"pounds":9}"#);
    assert_eq!(chat.messages[2].usage().output, 1);
}

#[tokio::test]
async fn an_agent_as_a_tool_that_gives_no_answer_is_an_error_for_its_caller() {
    let clerk = || Agent::new("clerk", calling(call("transfer_to_bob", json!({}))));
    for (clerk, error) in [
        (clerk().tool(Tool::handoff("bob", "")), "asked for \"bob\""),
        (
            clerk().limits(Limits::new().model_calls(1)),
            "stopped at the limit of model calls",
        ),
        (
            Agent::new("clerk", ScriptedModel::new([""; 0])),
            "the script has no reply",
        ),
    ] {
        let ada = Agent::new("ada", calling(call("clerk", json!({ "task": "Go." }))));
        let (chat, _) = ReAct
            .with(ada.tool(clerk.as_tool()))
            .invoke("Go.".into())
            .await
            .unwrap();
        assert_says(chat.messages[2].text(), error);
        assert!(chat.messages[2].is_error());
        assert_eq!((chat.answer(), chat.limit_reached()), (Some("Done."), None));
    }
}
