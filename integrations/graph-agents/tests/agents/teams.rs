//! The shapes of LangGraph's supervisor and swarm libraries.

use graph_agents::testing::ScriptedModel;
use graph_agents::*;
use graph_runtime::prelude::*;
use graph_runtime::store::MemoryStore;

use crate::support::{assert_says, call, lines};

fn says(name: &str, text: &'static str) -> Agent {
    Agent::new(name, ScriptedModel::from_fn(move |_| text)).description(format!("Says {text}"))
}

fn hands_over(name: &str, peer: &str) -> Agent {
    let transfer = call(&format!("transfer_to_{peer}"), json!({}));
    Agent::new(name, ScriptedModel::from_fn(move |_| transfer.clone()))
        .tool(Tool::handoff(peer, ""))
}

#[tokio::test]
async fn a_tool_hands_over_and_the_active_agent_lasts_across_turns() {
    let store = MemoryStore::new();
    let thread = || {
        let team = Team::new([hands_over("desk", "hotels"), says("hotels", "Booked.")]).unwrap();
        Swarm.with(team).thread(&store, "t").unwrap()
    };
    thread()
        .invoke(Chat::say("A room."))
        .await
        .unwrap()
        .done()
        .unwrap();
    let chat = thread()
        .invoke(Chat::say("Another."))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        lines(&chat.messages),
        [
            "user: A room.",
            "desk: [transfer_to_hotels({})]",
            "transfer_to_hotels: Transferred to hotels.",
            "hotels: Booked.",
            "user: Another.",
            "hotels: Booked.",
        ]
    );
}

async fn confirm(_: &Chat, ctx: &Context) -> Result<Update<Chat>> {
    let nights: u32 = ctx.ask("nights", "How many nights?").await?;
    Ok(Chat::update().replace_messages(vec![Message::assistant(format!("{nights} nights."))]))
}

graph! { Booking<Chat> -> Exit { nodes { confirm } START -> confirm -> END(Exit::Answered); } }

#[tokio::test]
async fn the_members_are_a_list_of_any_graphs_and_may_pause() {
    let mut members: Vec<Member> = (0..3)
        .map(|n| hands_over(&format!("a{n}"), &format!("a{}", n + 1)).into())
        .collect();
    members.push(Member::new("a3", "Books.", Booking));
    let thread = Swarm
        .with(Team::new(members).unwrap())
        .thread(&MemoryStore::new(), "t")
        .unwrap();
    let paused = thread
        .invoke(Chat::say("A room."))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let chat = thread
        .resume()
        .answer(&paused.questions[0].id, 2)
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        (chat.answer(), chat.active.as_deref()),
        (Some("2 nights."), Some("a3"))
    );
    assert_eq!(chat.messages.len(), 8);
}

#[test]
fn a_team_is_checked_at_the_start() {
    assert_says(
        Team::new(Vec::<Agent>::new()).unwrap_err(),
        "at least one member",
    );
    assert_says(
        Team::new([says("a", ""), says("a", "")]).unwrap_err(),
        "two members",
    );
    let error = Team::new([hands_over("a", "b")]).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#""a" cannot hand over: the team has no "b", only ["a"]"#
    );
    let team = Team::new([says("FINISH", "")]).unwrap();
    assert_says(
        Supervision::new(ScriptedModel::new([""]), team).unwrap_err(),
        "cannot be named",
    );
}

#[tokio::test]
async fn handoffs_that_cannot_work_end_in_an_error() {
    async fn idle(_: &Chat) -> Result<()> {
        Ok(())
    }
    // No tool made this handoff, so there is no model to tell.
    graph! { Lost<Chat> -> Exit { nodes { idle } START -> idle -> END(Exit::Handoff("z".into())); } }
    let lost = Member::new("a", "", Lost);
    let error = Swarm
        .with(Team::new([lost]).unwrap())
        .invoke("Hi".into())
        .await
        .unwrap_err();
    assert_says(error, r#"the team has no "z""#);

    let circle = Swarm.with(Team::new([hands_over("a", "b"), hands_over("b", "a")]).unwrap());
    assert_eq!(
        circle
            .invoke("Hi".into())
            .step_limit(9)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::StepLimit
    );
}

#[tokio::test]
async fn of_two_handoffs_the_first_counts_and_the_model_is_told() {
    let both =
        call("transfer_to_b", json!({})).with_call(ToolCall::new("transfer_to_c", json!({})));
    let agent = Agent::new("a", ScriptedModel::new([both]))
        .tool(Tool::handoff("b", ""))
        .tool(Tool::handoff("c", ""));
    let (chat, exit) = ReAct.with(agent).invoke("Hi".into()).await.unwrap();
    assert_eq!(exit, Exit::Handoff("b".into()));
    assert_eq!(chat.messages[3].text(), "Error: already transferred to b");
}

fn supervisor(script: &ScriptedModel) -> impl Graph<State = Chat, Output = Chat> {
    let team = Team::new([says("poet", "A verse."), says("critic", "Fine.")]).unwrap();
    Supervisor.with(Supervision::new(script.clone(), team).unwrap())
}

#[tokio::test]
async fn a_supervisor_directs_its_team_and_is_corrected() {
    let decide = |next, message| json!({ "next": next, "message": message });
    let script = ScriptedModel::new([
        decide("bard", "Write."),
        decide("poet", "Write."),
        decide("critic", "Judge."),
        decide("FINISH", "Here it is."),
    ]);
    let chat = supervisor(&script).invoke("A poem.".into()).await.unwrap();
    assert_eq!(
        lines(&chat.messages[1..]),
        [
            "supervisor: @poet Write.",
            "poet: A verse.",
            "supervisor: @critic Judge.",
            "critic: Fine.",
            "supervisor: Here it is."
        ]
    );
    let requests = script.requests();
    assert_says(requests[0].prompt(), "- poet: Says A verse.");
    assert_says(requests[1].last_text(), r#"the team has no "bard""#);
    assert_eq!(chat.messages[1].usage().output, 2);
}

#[tokio::test]
async fn a_supervisor_that_never_decides_routes_nowhere() {
    let error = supervisor(&ScriptedModel::from_fn(|_| "The poet?"))
        .invoke("Hi".into())
        .await
        .unwrap_err();
    assert_eq!(
        error.find::<ModelError>().unwrap().kind(),
        ModelErrorKind::InvalidReply
    );
}
