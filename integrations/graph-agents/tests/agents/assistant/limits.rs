//! Limits on a turn.

use std::sync::Arc;

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use super::{Log, calls, done, dying};
use crate::shapes::{Shape, calling, director, member};
use crate::support::{assert_says, call};

/// Digs.
#[tool]
async fn dig(log: &Log) {
    log.lock().unwrap().push("dig".into());
}

/// A model that never stops making these calls, at ten tokens a reply.
fn tireless(reply: Message) -> ScriptedModel {
    ScriptedModel::from_fn(move |_| reply.clone().with_usage(Usage::new(7, 3)))
}

fn digger(name: &str, log: &Arc<Log>) -> (Agent, ScriptedModel) {
    let model = tireless(calls([("dig", json!({})), ("dig", json!({}))]));
    (
        Agent::new(name, model.clone()).tool(dig::tool(log.clone())),
        model,
    )
}

fn boss(digger: &Agent, helpers: usize) -> (Agent, ScriptedModel) {
    let model = tireless(calls(vec![("digger", json!({ "task": "Dig." })); helpers]));
    (
        Agent::new("ada", model.clone()).tool(digger.as_tool()),
        model,
    )
}

/// Each limit, with the model calls and the tool calls that a `digger` makes within it.
fn cases() -> [(Limits, Limit, (usize, usize)); 4] {
    [
        (Limits::new().model_calls(3), Limit::ModelCalls, (3, 6)),
        (Limits::new().model_calls(0), Limit::ModelCalls, (0, 0)),
        (Limits::new().tool_calls(3), Limit::ToolCalls, (2, 3)),
        (Limits::new().tokens(25), Limit::Tokens, (3, 6)),
    ]
}

#[tokio::test]
async fn each_limit_ends_the_turn_with_a_notice_and_the_next_turn_starts_afresh() {
    for shape in [Shape::ReAct, Shape::OwnLoop, Shape::Member, Shape::Swarm] {
        for (limits, limit, (replies, digs)) in cases() {
            let log = Arc::default();
            let (agent, model) = digger("ada", &log);
            let graph = shape.around(agent.limits(limits));
            let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
            for turn in 1..=2 {
                thread
                    .invoke(Chat::say("Dig."))
                    .await
                    .unwrap()
                    .done()
                    .unwrap();
                let chat = thread.status().await.unwrap().state;
                assert_eq!(chat.limit_reached(), Some(limit), "{shape:?}");
                assert_says(chat.answer_as::<String>().unwrap_err(), &limit.to_string());
                let spent = (model.requests().len(), done(&log).len());
                assert_eq!(spent, (replies * turn, digs * turn), "{shape:?} {limit}");
                let results = chat.messages.iter().filter(|it| it.role() == Role::Tool);
                assert_eq!(results.count(), 2 * replies * turn);
            }
        }
    }
}

#[tokio::test]
async fn a_turn_that_just_fits_ends_in_its_answer() {
    let agent = Agent::new("ada", calling(call("dig", json!({})))).tool(dig::tool(Log::default()));
    let graph = ReAct.with(agent.limits(Limits::new().model_calls(2).tool_calls(1)));
    let (chat, _) = graph.invoke("Dig.".into()).await.unwrap();
    assert_eq!((chat.answer(), chat.limit_reached()), (Some("Done."), None));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn parallel_sub_agents_share_their_callers_limits() {
    for shape in Shape::ALL {
        for limits in [Limits::new().model_calls(6), Limits::new().tool_calls(8)] {
            let log = Arc::default();
            let (digger, inner) = digger("digger", &log);
            let (boss, outer) = boss(&digger, 3);
            let chat = shape
                .around(boss.limits(limits))
                .invoke("Dig.".into())
                .await
                .unwrap();
            let replies = inner.requests().len() + outer.requests().len();
            assert_eq!(
                chat.messages
                    .iter()
                    .filter(|it| it.name() == Some("ada"))
                    .count(),
                2
            );
            match chat
                .messages
                .iter()
                .find_map(Message::limit_reached)
                .unwrap()
            {
                // Each supervisor has made one call before its member starts.
                Limit::ModelCalls if matches!(shape, Shape::Supervisor | Shape::Nested) => {
                    assert!((5..=6).contains(&replies), "{shape:?} {replies}");
                }
                Limit::ModelCalls => assert_eq!(replies, 6, "{shape:?}"),
                _ => assert_eq!(done(&log).len(), 8 - 3, "{shape:?}"),
            }
        }
    }
}

#[tokio::test]
async fn what_a_sub_agent_spent_before_each_pause_still_counts() {
    for (limits, replies, digs) in [
        (Limits::new().model_calls(4), 3, 6),
        (Limits::new().tool_calls(6), 3, 5),
        (Limits::new().tokens(40), 3, 6),
    ] {
        let (log, store) = (Arc::default(), MemoryStore::new());
        let (digger, inner) = digger("digger", &log);
        let (boss, _) = boss(&digger.approval(Approval::tools(["dig"])), 1);
        let thread = Shape::ReAct
            .around(boss.limits(limits))
            .thread(&store, "t")
            .unwrap();
        let mut outcome = thread.invoke(Chat::say("Dig.")).await.unwrap();
        for _ in 0..replies {
            let shown = json!(outcome.paused().unwrap().questions[0].value);
            let actions = shown["action_requests"].as_array().unwrap().iter();
            let answer = actions.fold(Decisions::new(), |all, _| all.approve());
            outcome = thread.resume().answer("approval", answer).await.unwrap();
        }
        let chat = outcome.done().unwrap();
        assert!(chat.limit_reached().is_some());
        assert_eq!((inner.requests().len(), done(&log).len()), (replies, digs));
        assert_eq!(chat.usage().total(), 40);
    }
}

#[tokio::test]
async fn a_crash_at_any_write_forgets_only_the_call_that_was_being_stored() {
    for writes in 1..200 {
        let store = MemoryStore::new();
        let (digger, inner) = digger("digger", &Arc::default());
        let (boss, outer) = boss(&digger, 1);
        let graph = Shape::ReAct.around(boss.limits(Limits::new().model_calls(5)));
        let first = graph.thread(&dying(&store, writes), "t").unwrap();
        if first.invoke(Chat::say("Dig.")).await.is_ok() {
            return assert!(writes > 10);
        }
        let second = graph.thread(&store, "t").unwrap().take_over();
        let chat = second.resume().await.unwrap().done().unwrap();
        assert_eq!(chat.limit_reached(), Some(Limit::ModelCalls));
        let replies = inner.requests().len() + outer.requests().len();
        assert!(
            (5..=6).contains(&replies),
            "{replies} after {writes} writes"
        );
    }
    panic!("the turn never ended");
}

#[tokio::test]
async fn a_teams_limits_cover_its_supervisor_its_members_and_their_sub_agents() {
    let limits = Limits::new().model_calls(6);
    let (digger, inner) = digger("digger", &Arc::default());
    let ((boss, outer), chief) = (boss(&digger, 1), director("ada"));
    let team = Team::new([boss]).unwrap().limits(limits);
    let graph = Supervisor.with(Supervision::new(chief.clone(), team).unwrap());
    let chat = graph.invoke("Dig.".into()).await.unwrap();
    assert_eq!(chat.limit_reached(), Some(Limit::ModelCalls));
    assert_eq!(
        [chief, outer, inner].map(|it| it.requests().len()),
        [1, 1, 4]
    );

    let passer = |name, to| {
        let model = tireless(call(&format!("transfer_to_{to}"), json!({})));
        Agent::new(name, model).tool(Tool::handoff(to, ""))
    };
    let team = Team::new([passer("ada", "bob"), passer("bob", "ada")]).unwrap();
    let chat = Swarm
        .with(team.limits(limits))
        .invoke("Go.".into())
        .await
        .unwrap();
    assert_eq!(
        (chat.limit_reached(), chat.usage().total()),
        (Some(Limit::ModelCalls), 60)
    );
}

async fn muse(_: &Chat, ctx: &Context<Model>) -> Result<()> {
    loop {
        ctx.deps().chat(ctx, "Think.").await?;
    }
}

graph! { Musing<Chat, Model> { nodes { muse } START -> muse -> END; } }

#[tokio::test]
async fn a_members_own_model_calls_are_limited_even_if_the_provider_counts_no_tokens() {
    let reply = Message::assistant("Hm.").with_usage(Usage::unknown());
    let model = ScriptedModel::from_fn(move |_| reply.clone());
    let team = Team::new([member("sage", Musing.with(model.clone().into()).boxed())]);
    let graph = Swarm.with(team.unwrap().limits(Limits::new().tokens(30)));
    let chat = graph.invoke("Go.".into()).await.unwrap();
    assert_eq!(
        (chat.limit_reached(), model.requests().len()),
        (Some(Limit::Tokens), 3)
    );
}
