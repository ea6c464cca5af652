//! The values that a caller gives to one run.

use std::sync::Arc;

use futures_util::StreamExt;
use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::TaskContext;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use super::{Log, done};
use crate::shapes::{Shape, calling, director, member, swarm};
use crate::support::{assert_says, call};

#[derive(Clone)]
struct User {
    name: &'static str,
    token: &'static str,
}

const ANN: User = User {
    name: "Ann",
    token: "s3cret",
};

fn note(log: &Log, reader: &str, user: &User) {
    log.lock().unwrap().push(format!("{reader} {}", user.token));
}

/// Looks up the user's orders.
#[tool]
async fn orders(log: &Log, ctx: &ToolContext<'_>) -> Result<&'static str> {
    note(log, "tool", ctx.context()?);
    Ok("None.")
}

struct Audit(Arc<Log>);

#[async_trait]
impl Hook for Audit {
    async fn model(
        &self,
        ctx: &TaskContext,
        request: Request,
        next: NextModel<'_>,
    ) -> Result<Message> {
        note(&self.0, "model hook", ctx.context()?);
        next.run(ctx, request).await
    }

    async fn tool(&self, ctx: &ToolContext<'_>, next: NextTool<'_>) -> Result<ToolOutput> {
        note(&self.0, "tool hook", ctx.context()?);
        next.run(ctx).await
    }
}

fn greeting(ctx: &TaskContext) -> Result<String> {
    Ok(format!("You serve {}.", ctx.context::<User>()?.name))
}

fn clerk(name: &str, log: &Arc<Log>) -> (Agent, ScriptedModel) {
    let model = calling(call("orders", json!({})));
    let agent = Agent::new(name, model.clone()).tool(orders::tool(log.clone()));
    (agent, model)
}

fn delegating(clerk: &Agent) -> (Agent, ScriptedModel) {
    let model = calling(call("clerk", json!({ "task": "Look." })));
    (
        Agent::new("ada", model.clone()).tool(clerk.as_tool()),
        model,
    )
}

#[tokio::test]
async fn prompts_hooks_and_tools_read_it_in_every_shape_and_in_an_agent_that_is_a_tool() {
    for shape in Shape::ALL {
        for is_tool in [false, true] {
            let log = Arc::default();
            let (agent, model) = clerk(if is_tool { "clerk" } else { "ada" }, &log);
            let agent = agent.prompt_with(greeting).hook(Audit(log.clone()));
            let agent = if is_tool { delegating(&agent).0 } else { agent };
            let graph = shape.around(agent);
            graph.invoke("Hi.".into()).context(ANN).await.unwrap();
            let readers = ["model hook", "tool hook", "tool", "model hook"];
            assert_eq!(
                done(&log),
                readers.map(|it| format!("{it} s3cret")),
                "{shape:?}"
            );
            assert_eq!(model.requests()[1].prompt(), "You serve Ann.", "{shape:?}");
        }
    }
}

async fn greet(_: &Chat, ctx: &Context) -> Result<Update<Chat>> {
    Ok(Chat::update().messages(vec![Message::assistant(greeting(ctx)?).with_name("own")]))
}

graph! { Greet<Chat> { nodes { greet } START -> greet -> END; } }
graph! { Outer<Chat> { nodes { inner = Greet } START -> inner -> END; } }

#[tokio::test]
async fn a_supervisors_prompt_and_a_node_in_a_members_subgraph_read_it() {
    let (model, team) = (director("own"), Team::new([member("own", Outer.boxed())]));
    let supervision = Supervision::new(model.clone(), team.unwrap()).unwrap();
    let graph = Supervisor.with(supervision.prompt_with(greeting));
    let chat = graph.invoke("Hi.".into()).context(ANN).await.unwrap();
    assert_eq!(chat.messages[2].text(), "You serve Ann.");
    assert_says(model.requests()[0].prompt(), "You serve Ann.\n\nThe team:");
}

#[tokio::test]
async fn it_reaches_no_checkpoint_stream_or_model_and_is_given_again_on_resuming() {
    let log = Arc::default();
    let (agent, model) = clerk("ada", &log);
    let agent = agent
        .prompt_with(greeting)
        .approval(Approval::tools(["orders"]));
    let thread = swarm([agent]).thread(&MemoryStore::new(), "t").unwrap();
    let run = thread.invoke(Chat::say("Hi.")).context(ANN);
    let events: Vec<_> = run
        .topics(Topics::DEFAULT | Topics::STATE)
        .stream()
        .collect()
        .await;

    let approve = || {
        thread
            .resume()
            .answer("approval", Decisions::new().approve())
    };
    assert_says(approve().await.unwrap_err(), "the run was given no");
    let renewed = User {
        token: "s3cret too",
        ..ANN
    };
    thread
        .resume()
        .context(renewed)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(done(&log), ["tool s3cret too"]);

    let stored = thread.transcript().await.unwrap().to_string();
    for shown in [format!("{events:?}"), stored] {
        assert_says(&shown, "orders");
        assert!(
            !shown.contains("s3cret") && !shown.contains("Ann"),
            "{shown}"
        );
    }
    assert!(!json!(model.requests()).to_string().contains("s3cret"));
}

#[tokio::test]
async fn a_missing_one_fails_the_run_and_is_not_told_to_a_model() {
    let log = Arc::default();
    let (by_tool, model) = clerk("ada", &log);
    let (by_sub_agent, outer_model) = delegating(&clerk("clerk", &log).0);
    let by_prompt = clerk("ada", &log).0.prompt_with(greeting);
    let by_hook = clerk("ada", &log).0.hook(Audit(log.clone()));
    for agent in [by_tool, by_sub_agent, by_prompt, by_hook] {
        let error = ReAct.with(agent).invoke("Hi.".into()).await.unwrap_err();
        assert_says(&error, "context::User`; add `.context(..)`");
    }
    assert_eq!(
        (model.requests().len(), outer_model.requests().len()),
        (1, 1)
    );
}
