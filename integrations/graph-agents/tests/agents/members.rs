//! What passes between a member and the graph around it.

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::BoxedGraph;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use crate::shapes::{Solo, director, last_seen, member, supervised, swarm};
use crate::support::{assert_says, call, lines};

/// Puts a summary first, rewords one message and removes another.
async fn tidy(chat: &Chat) -> Result<Update<Chat>> {
    let kept = chat.messages.iter().filter(|it| it.id() != Some("aside"));
    let kept = kept.map(|it| it.clone().with_text(it.text().replace("7391", "####")));
    let summary = Message::assistant("Tidied.").with_name("tidier");
    Ok(Chat::update().replace_messages([summary].into_iter().chain(kept).collect()))
}

graph! { Tidy<Chat> { nodes { tidy } START -> tidy -> END; } }

fn untidy() -> Vec<Message> {
    let named = |id, text| Message::user(text).with_id(id);
    vec![
        Message::user("Hello."),
        named("aside", "By the way."),
        named("code", "It is 7391."),
    ]
}

#[tokio::test]
async fn a_replacement_reaches_the_parent_and_a_removal_does_not() {
    let tidier = || member("tidier", Tidy.boxed());
    for graph in [
        Solo.with(tidier()).boxed(),
        swarm([tidier()]),
        supervised(member("squad", swarm([tidier()])), &director("squad")),
    ] {
        let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
        let stored = thread
            .invoke(Chat::update().messages(untidy()))
            .await
            .unwrap()
            .done()
            .unwrap();
        for chat in [stored, graph.invoke(Chat::new(untidy())).await.unwrap()] {
            let mut lines = lines(&chat.messages);
            lines.retain(|line| !line.starts_with("supervisor"));
            assert_eq!(
                lines,
                [
                    "user: Hello.",
                    "user: By the way.",
                    "user: It is ####.",
                    "tidier: Tidied."
                ]
            );
        }
    }
}

#[tokio::test]
async fn a_state_that_only_appends_refuses_a_replacement() {
    #[derive(State, Clone, Debug)]
    struct Log {
        #[reduce(append)]
        talk: Vec<Message>,
    }
    has_messages!(Log, talk);
    graph! { Logged<Log, Member> { nodes { tidier = deps } START -> tidier -> END; } }

    let graph = Logged.with(member("tidier", Tidy.boxed()));
    let error = graph.invoke(Log { talk: untidy() }).await.unwrap_err();
    assert_says(error, "#[reduce(upsert)]");
    let talk = untidy()[..2].to_vec();
    assert_eq!(graph.invoke(Log { talk }).await.unwrap().talk.len(), 3);
}

/// Passes the caller on.
#[tool]
async fn forward(to: String) -> ToolOutput {
    ToolOutput::handoff(to)
}

#[tokio::test]
async fn a_handoff_to_nobody_goes_back_to_the_model() {
    let to = |name| ToolCall::new("forward", json!({ "to": name }));
    for (is_supervised, is_wrapped) in [(false, false), (false, true), (true, false), (true, true)]
    {
        let model = ScriptedModel::new([
            Message::assistant("")
                .with_call(to("zed"))
                .with_call(to("bob")),
            Message::assistant("").with_call(to("bob")),
        ]);
        let ada = Agent::new("ada", model.clone()).tool(forward::tool());
        let ada = if is_wrapped {
            Member::new("ada", "", ReAct.with(ada))
        } else {
            ada.into()
        };
        let team =
            Team::new([ada, Agent::new("bob", ScriptedModel::new(["Here."])).into()]).unwrap();
        let graph = if is_supervised {
            Supervisor
                .with(Supervision::new(director("ada"), team).unwrap())
                .boxed()
        } else {
            Swarm.with(team).boxed()
        };
        let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
        let chat = thread
            .invoke(Chat::say("Hi."))
            .await
            .unwrap()
            .done()
            .unwrap();
        let errors = [
            r#"forward: Error: the team has no "zed", only ["ada", "bob"]"#.to_owned(),
            r#"forward: Error: not transferred, because an earlier call named "zed"; call this again"#.to_owned(),
        ];
        assert!(
            last_seen(&model).ends_with(&errors),
            "{:?}",
            last_seen(&model)
        );
        assert_says(lines(&chat.messages).concat(), &errors.concat());
        assert_says(lines(&chat.messages).concat(), "bob: Here.");
    }
}

/// A swarm whose first member always hands over to the second.
fn relay(first: &str, second: &'static str) -> BoxedGraph<Chat> {
    let transfer = call(&format!("transfer_to_{second}"), json!({}));
    swarm([
        Agent::new(first, ScriptedModel::new([transfer])).tool(Tool::handoff(second, "")),
        Agent::new(second, ScriptedModel::from_fn(|_| "Here.")),
    ])
}

#[tokio::test]
async fn the_last_speaker_of_a_nested_swarm_takes_the_next_turn() {
    graph! {
        Two<Chat, [BoxedGraph<Chat>; 2]> {
            nodes { first = &deps[0], second = &deps[1] }
            START -> first -> second -> END;
        }
    }
    let squad = || member("squad", relay("ada", "bob"));
    for graph in [
        Solo.with(squad()).boxed(),
        swarm([squad()]),
        supervised(squad(), &director("squad")),
        Two.with([relay("ada", "bob"), relay("cy", "dee")]).boxed(),
    ] {
        let thread = graph.thread(&MemoryStore::new(), "t").unwrap();
        thread
            .invoke(Chat::say("One."))
            .await
            .unwrap()
            .done()
            .unwrap();
        let chat = thread
            .invoke(Chat::say("Two."))
            .await
            .unwrap()
            .done()
            .unwrap();
        assert_eq!(
            lines(&chat.messages).concat().matches("bob: Here.").count(),
            2
        );
    }
}

#[tokio::test]
async fn nested_supervisors_do_not_take_each_others_words_for_their_own() {
    let (outer, inner) = (director("squad"), director("ada"));
    let ada = Agent::new("ada", ScriptedModel::new(["Done."]));
    let graph = supervised(member("squad", supervised(ada.into(), &inner)), &outer);
    let chat = graph.invoke("Go.".into()).await.unwrap();
    assert_eq!(chat.answer(), Some("Over."));
    assert_eq!(
        last_seen(&inner)[2..],
        [
            "supervisor: [supervisor said] @squad Yours.",
            "squad_supervisor: @ada Yours.",
            "ada: [ada said] Done."
        ]
    );
    assert_eq!(
        outer.requests()[1].last_text(),
        "[squad_supervisor said] Over."
    );
}

#[tokio::test]
async fn a_nested_supervisor_that_is_the_only_one_speaks_as_it_does_alone() {
    let team = || {
        supervised(
            Agent::new("ada", ScriptedModel::new(["Done."])).into(),
            &director("ada"),
        )
    };
    let alone = team().invoke("Go.".into()).await.unwrap();
    let nested = Solo
        .with(member("squad", team()))
        .invoke("Go.".into())
        .await
        .unwrap();
    assert_eq!(
        (lines(&nested.messages), nested.usage()),
        (lines(&alone.messages), alone.usage())
    );
}

/// The first release left a supervisor's thread in this place, where every resume failed.
#[tokio::test]
async fn a_thread_that_was_committed_to_a_handoff_to_nobody_resumes() {
    let model = director("ada");
    let graph = supervised(
        Agent::new("ada", ScriptedModel::new(["unused"])).into(),
        &model,
    );
    let thread = graph
        .thread(&MemoryStore::new(), "t")
        .unwrap()
        .pause_before(Supervisor::worker);
    thread
        .invoke(Chat::say("Hi."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let call = ToolCall::new("forward", json!({})).with_id("c");
    let handoff = Chat::update().messages(vec![
        Message::assistant("")
            .with_name("ada")
            .with_call(call.clone()),
        Message::tool_result(&call, "Transferred to zed.").with_id("result"),
    ]);
    let edit = thread.edit(handoff).as_node(Supervisor::worker);
    edit.returning(Exit::Handoff("zed".into())).await.unwrap();

    thread.resume().await.unwrap().paused().unwrap();
    thread.resume().await.unwrap().done().unwrap();
    assert_says(
        model.requests()[1].last_text(),
        r#"Error: the team has no "zed""#,
    );
}

#[tokio::test(start_paused = true)]
async fn a_node_that_rejects_a_members_answer_gets_a_new_one_when_it_is_retried() -> Result<()> {
    async fn judge(chat: &Chat, ctx: &Context<Member>) -> Result<Update<Chat>> {
        match ctx.deps().converse(ctx, &chat.messages).await? {
            (said, _) if said[0].text() == "Good." => Ok(Chat::update().messages(said)),
            _ => Err("not good enough".into()),
        }
    }
    graph! { Judged<Chat, Member> { nodes { #[retry(2)] judge } START -> judge -> END; } }

    let graph = || Judged.with(Agent::new("ada", ScriptedModel::new(["Bad.", "Good."])).into());
    assert_eq!(graph().invoke("Go.".into()).await?.answer(), Some("Good."));
    let thread = graph().thread(&MemoryStore::new(), "t")?;
    assert_eq!(
        thread
            .invoke(Chat::say("Go."))
            .await?
            .done()
            .unwrap()
            .answer(),
        Some("Good.")
    );
    Ok(())
}
