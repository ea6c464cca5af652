//! What an agent may run and must see in its turn, wherever it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use crate::shapes::{Shape, calling, last_seen, swarm};
use crate::support::{assert_says, call};

/// Gives a long text, and counts its runs.
#[tool]
async fn read(runs: &AtomicU32) -> String {
    runs.fetch_add(1, SeqCst);
    "line ".repeat(400)
}

#[tokio::test]
async fn no_call_of_a_reply_that_was_cut_off_runs() {
    for shape in Shape::ALL {
        let runs = Arc::<AtomicU32>::default();
        let reply = call("read", json!({})).with_call(ToolCall::new("read", json!("")));
        let model = calling(reply.with_truncated(true));
        let agent = Agent::new("ada", model.clone()).tool(read::tool(runs.clone()));
        shape.around(agent).invoke("Read.".into()).await.unwrap();
        assert_eq!(runs.load(SeqCst), 0, "{shape:?}");
        for result in last_seen(&model).iter().rev().take(2) {
            assert_says(result, "read: Error: the reply was cut off");
        }
    }
}

/// An agent whose model calls `tool` exactly when it must.
fn obedient(name: &str, tool: &'static str) -> (Agent, ScriptedModel) {
    let model = ScriptedModel::from_fn(move |request| {
        if request.settings.require_tool {
            call(tool, json!({}))
        } else {
            Message::assistant("Done.")
        }
    });
    let agent = Agent::new(name, model.clone()).settings(Settings::new().require_tool());
    (agent.tool(read::tool(Arc::default())), model)
}

fn required(model: &ScriptedModel) -> Vec<bool> {
    model
        .requests()
        .iter()
        .map(|request| request.settings.require_tool)
        .collect()
}

#[tokio::test]
async fn a_tool_is_required_once_in_each_turn() {
    for shape in Shape::ALL {
        let (agent, model) = obedient("ada", "read");
        let thread = shape
            .around(agent)
            .thread(&MemoryStore::new(), "t")
            .unwrap();
        for text in ["Read.", "Again."] {
            thread
                .invoke(Chat::say(text))
                .await
                .unwrap()
                .done()
                .unwrap();
        }
        assert_eq!(required(&model), [true, false, true, false], "{shape:?}");
    }
}

#[tokio::test]
async fn an_agent_that_can_hand_over_must_call_tools_until_it_repeats_one() {
    let (ada, model) = obedient("ada", "transfer_to_bob");
    let (bob, _) = obedient("bob", "transfer_to_ada");
    let team = swarm([
        ada.tool(Tool::handoff("bob", "")),
        bob.tool(Tool::handoff("ada", "")),
    ]);
    assert_eq!(
        team.invoke("Go.".into()).await.unwrap().answer(),
        Some("Done.")
    );
    assert_eq!(required(&model), [true, true, false]);
}

#[tokio::test]
async fn trimming_keeps_the_question_and_the_task_after_a_handoff() {
    let team = || {
        let script =
            ScriptedModel::new([call("read", json!({})), call("transfer_to_bob", json!({}))]);
        let ada = Agent::new("ada", script).tool(read::tool(Arc::default()));
        let model = calling(call("read", json!({})));
        let bob = Agent::new("bob", model.clone()).budget(Budget::tokens(60));
        let agents = [
            ada.tool(Tool::handoff("bob", "")),
            bob.tool(read::tool(Arc::default())),
        ];
        (Team::new(agents).unwrap(), model)
    };
    let history = || Chat::new(["An old matter. ".repeat(20), "Why?".into()].map(Message::user));
    let handoff = "ada: [ada called transfer_to_bob({})] Transferred to bob.";

    let (agents, model) = team();
    Swarm.with(agents).invoke(history()).await.unwrap();
    assert_eq!(
        last_seen(&model)[..3],
        ["user: Why?", handoff, "bob: [read({})]"]
    );

    let (agents, model) = team();
    let supervision = Supervision::new(crate::shapes::director("ada"), agents).unwrap();
    Supervisor
        .with(supervision)
        .invoke(history())
        .await
        .unwrap();
    assert_eq!(
        last_seen(&model)[..3],
        [
            "user: Why?",
            "supervisor: [supervisor said] @ada Yours.",
            handoff
        ]
    );
}

#[tokio::test]
async fn trimming_keeps_the_question_when_an_agent_goes_on_from_its_own_answer() {
    let model = ScriptedModel::new(["More."]);
    let agent = Agent::new("ada", model.clone()).budget(Budget::messages(2));
    let chat = Chat::new([Message::user("Why?"), Message::assistant("Because.")]);
    ReAct.with(agent).invoke(chat).await.unwrap();
    assert_eq!(last_seen(&model), ["user: Why?", "user: Continue."]);
}
