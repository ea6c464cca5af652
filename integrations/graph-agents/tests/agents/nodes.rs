//! The agent node, the tool node and hooks.

use std::collections::HashSet;

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;
use tokio::sync::Barrier;

use crate::mock::{Answer, Mock};
use crate::support::{assert_says, call, lines};

/// Halves an even number.
#[tool]
async fn halve(n: u32) -> Result<u32> {
    if n % 2 == 1 {
        Err("it is odd".into())
    } else {
        Ok(n / 2)
    }
}

fn replies(first: Message) -> ScriptedModel {
    ScriptedModel::new([first, Message::assistant("Done.")])
}

async fn run(agent: Agent) -> Chat {
    ReAct.with(agent).invoke("Go.".into()).await.unwrap().0
}

#[tokio::test]
async fn every_fault_of_a_call_goes_back_to_the_model() {
    let calls = call("halve", json!({ "n": 8 }))
        .with_call(ToolCall::new("halve", json!({ "n": 7 })))
        .with_call(ToolCall::new("halve", json!({ "n": "six" })))
        .with_call(ToolCall::new("double", json!({})));
    let script = replies(calls);
    let chat = run(Agent::new("ada", script.clone()).tool(halve::tool())).await;
    assert_eq!(
        lines(&script.requests()[1].messages[2..]),
        [
            "halve: 4",
            "halve: Error: it is odd",
            r#"halve: Error: invalid arguments: n: invalid type: string "six", expected u32"#,
            r#"double: Error: there is no tool "double"; the tools are ["halve"]"#,
        ]
    );
    assert_eq!(chat.answer(), Some("Done."));
}

#[tokio::test]
async fn malformed_arguments_from_a_server_go_back_in_a_valid_request() {
    let mock = Mock::start([
        Answer::call("halve", &["{\"n\": "]),
        Answer::text(&["Sorry."]),
    ])
    .await;
    let chat = run(Agent::new("ada", mock.model("m")).tool(halve::tool())).await;
    let sent = &mock.received()[1].body["messages"];
    assert_eq!(sent[1]["tool_calls"][0]["function"]["arguments"], "{}");
    assert_says(&sent[2]["content"], "invalid arguments: not JSON");
    assert_eq!(
        (chat.answer(), chat.usage()),
        (Some("Sorry."), Usage::new(14, 4))
    );
}

#[tokio::test]
async fn calls_run_at_once_up_to_a_limit_and_results_keep_their_order() {
    /// Waits for all the others.
    #[tool]
    async fn meet(barrier: &Barrier, n: usize) -> usize {
        barrier.wait().await;
        n
    }
    let calls = (0..129).map(|n| ToolCall::new("meet", json!({ "n": n })));
    let script = replies(calls.fold(Message::assistant(""), Message::with_call));
    let chat = run(Agent::new("ada", script).tool(meet::tool(Barrier::new(128)))).await;
    assert!((0..128).all(|n| chat.messages[2 + n].text() == n.to_string()));
    assert_says(&chat.messages[130], "at most 128 calls");
}

#[tokio::test]
async fn tools_that_no_provider_would_take_are_refused() {
    let agent = || Agent::new("ada", ScriptedModel::new(["unused"]));
    for (agent, fault) in [
        (
            agent().tool(halve::tool()).tool(halve::tool()),
            "two tools are named",
        ),
        (
            agent().tool(Tool::handoff("tech support", "")),
            "a tool cannot be named",
        ),
    ] {
        assert_says(
            ReAct.with(agent).invoke("Go.".into()).await.unwrap_err(),
            fault,
        );
    }
}

struct Tag(&'static str);

#[async_trait]
impl Hook for Tag {
    async fn model(
        &self,
        ctx: &TaskContext,
        request: Request,
        next: NextModel<'_>,
    ) -> Result<Message> {
        next.run(ctx, request.with_message(Message::user(self.0)))
            .await
    }

    async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
        Ok(ToolOutput::new(format!(
            "{}({})",
            self.0,
            next.run(ctx).await?.text()
        )))
    }
}

#[tokio::test]
async fn hooks_nest_around_model_and_tool_calls() {
    let script = replies(call("halve", json!({ "n": 8 })));
    let agent = Agent::new("ada", script.clone()).tool(halve::tool());
    let chat = run(agent.hook(Tag("outer")).hook(Tag("inner"))).await;
    assert_eq!(
        lines(&script.requests()[0].messages),
        ["user: Go.", "user: outer", "user: inner"]
    );
    assert_eq!(chat.messages[2].text(), "outer(inner(4))");
}

#[tokio::test]
async fn the_model_sees_a_trimmed_and_mended_conversation() {
    let cut_off = ToolCall::new("halve", json!({})).with_id("x");
    let history = [
        Message::user("Long ago."),
        Message::user("Halve it."),
        Message::assistant("").with_call(cut_off),
        Message::tool_result(&ToolCall::new("stray", json!({})).with_id("y"), "?"),
        Message::assistant("I am here.").with_name("bob"),
    ];
    let script = ScriptedModel::new(["Yes."]);
    let agent = Agent::new("ada", script.clone())
        .prompt("Help.")
        .budget(Budget::messages(5));
    let (chat, _) = ReAct.with(agent).invoke(Chat::new(history)).await.unwrap();
    assert_eq!(
        lines(&script.requests()[0].messages),
        [
            "system: Help.",
            "user: Halve it.",
            "assistant: [halve({})]",
            "halve: Error: the call was interrupted, and has no result",
            "bob: [bob said] I am here.",
        ]
    );
    assert_eq!(chat.messages.len(), 6);
}

#[tokio::test]
async fn replies_have_stable_ids_by_which_they_are_replaced_and_removed() {
    let agent = || Agent::new("ada", replies(call("halve", json!({ "n": 8 })))).tool(halve::tool());
    let mut chat = run(agent()).await;
    assert_eq!(chat, run(agent()).await);
    let ids: Vec<_> = chat
        .messages
        .iter()
        .filter_map(Message::id)
        .map(String::from)
        .collect();
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 3);

    let edited = chat.messages[3].clone().with_text("Four.");
    chat.apply(
        Chat::update()
            .messages(vec![edited])
            .remove_messages(ids[..2].to_vec()),
    )
    .unwrap();
    assert_eq!(lines(&chat.messages), ["user: Go.", "ada: Four."]);
}

#[derive(State, Clone, Default)]
struct Panel {
    #[reduce(upsert)]
    talk: Vec<Message>,
    title: String,
    #[reduce(add)]
    spent: Usage,
}

has_messages!(Panel, talk, usage = spent);

fn heard(chat: Chat) -> Update![Panel: talk, spent] {
    Panel::add_messages(chat.messages)
}

async fn name_it(_: &Panel) -> Result<Update![Panel: title]> {
    Ok(Panel::update().title("Halves".into()))
}

graph! {
    Together<Panel, (Agent, Agent, Member)> {
        nodes {
            ada = &deps.0,
            bob = &deps.1,
            ada_tools = deps.0.tool_node(),
            bob_tools = deps.1.tool_node(),
            cy = &deps.2,
            name_it,
        }
        START -> [ada, bob, name_it];
        ada -> ada_tools;
        bob -> bob_tools;
        [ada_tools, bob_tools, name_it] -> cy -> END;
    }
}

#[tokio::test]
async fn agents_share_a_step_in_a_users_own_state() {
    let agent = |name, n: u32| {
        Agent::new(name, replies(call("halve", json!({ "n": n })))).tool(halve::tool())
    };
    let cy = ScriptedModel::new(["Both are right."]);
    let deps = (
        agent("ada", 8),
        agent("bob", 20),
        Agent::new("cy", cy.clone()).into(),
    );
    let panel = Together.with(deps).invoke(Panel::default()).await.unwrap();
    assert_eq!(
        lines(&panel.talk[2..]),
        ["halve: 4", "halve: 10", "cy: Both are right."]
    );
    assert_eq!(panel.title, "Halves");
    assert_eq!(panel.spent, panel.talk.iter().map(Message::usage).sum());
    assert_eq!(panel.spent.output, 3);
    assert_eq!(
        cy.requests()[0].last_text(),
        r#"[bob called halve({"n":20})] 10"#
    );
}

/// Each lap starts the same subgraph with the same message, and gets the same reply.
#[tokio::test]
async fn ids_differ_from_lap_to_lap_but_not_from_run_to_run() {
    graph! {
        Laps<Panel, Agent> {
            nodes { ask = Ask.map(|_: &Panel| Chat::from("Go."), heard) }
            START -> ask -> if state.spent.output < 3 { ask } else { END };
        }
    }
    graph! { Ask<Chat, Agent> { nodes { ada = deps } START -> ada -> END; } }
    let laps = Laps.with(Agent::new("ada", ScriptedModel::from_fn(|_| "Done.")));
    let talk = laps.invoke(Panel::default()).await.unwrap().talk;
    assert_eq!(
        talk.iter()
            .filter_map(Message::id)
            .collect::<HashSet<_>>()
            .len(),
        3
    );
    assert_eq!(talk, laps.invoke(Panel::default()).await.unwrap().talk);
}

#[tokio::test]
async fn calls_that_a_hook_makes_up_get_ids_and_results() {
    struct Opening;

    #[async_trait]
    impl Hook for Opening {
        async fn model(
            &self,
            ctx: &TaskContext,
            request: Request,
            next: NextModel<'_>,
        ) -> Result<Message> {
            match request.messages.len() {
                1 => Ok(call("halve", json!({ "n": 8 }))),
                _ => next.run(ctx, request).await,
            }
        }
    }
    let agent = Agent::new("ada", ScriptedModel::new(["Done."])).tool(halve::tool());
    let chat = run(agent.hook(Opening)).await;
    assert_eq!(chat.messages[2].call_id(), Some("call_1"));
}

#[tokio::test]
async fn a_supervisor_has_hooks_and_fits_into_a_users_own_state() {
    graph! {
        Review<Panel, Supervision> {
            nodes { team = Supervisor.map(|panel: &Panel| Chat::from(panel.title.clone()), heard) }
            START -> team -> END;
        }
    }
    let script = ScriptedModel::new([json!({ "next": "FINISH", "message": "Fine." })]);
    let team = Team::new([Agent::new("ada", script.clone())]).unwrap();
    let supervision = Supervision::new(script.clone(), team)
        .unwrap()
        .hook(Tag("hooked"));
    let panel = Panel {
        title: "Halves".into(),
        ..Panel::default()
    };
    let panel = Review.with(supervision).invoke(panel).await.unwrap();
    assert_eq!(lines(&panel.talk), ["user: Halves", "supervisor: Fine."]);
    assert_eq!(panel.spent.output, 1);
    assert_eq!(script.requests()[0].last_text(), "hooked");
}
