use std::time::Duration;

use graph_agents::{ChatModel, Message, Model, ModelError, Request, Tokens, async_trait};
use graph_examples::hierarchical_teams::{
    Department, HelpDesk, Inbox, Scoreboard, Squad, stand_in,
};
use graph_runtime::prelude::*;
use tokio::time::{Instant, sleep};

fn inbox(tickets: &[&str]) -> Inbox {
    let tickets = tickets.iter().map(ToString::to_string).collect();
    Inbox {
        tickets,
        ..Inbox::default()
    }
}

#[tokio::test]
async fn transcript() {
    let desk = HelpDesk.with(stand_in().into());
    let transcript = desk
        .transcript(inbox(&["Lost password", "It crashes", "Refund me"]))
        .await;
    for level in [HelpDesk.topology(), Department.topology(), Squad.topology()] {
        assert!(level.untaken([&transcript]).is_empty());
    }
    insta::assert_snapshot!(transcript);
}

#[tokio::test]
async fn a_department_without_tickets_holds_nothing_up() {
    let desk = HelpDesk.with(stand_in().into());
    let inbox = desk.invoke(inbox(&["A green screen"])).await.unwrap();
    assert_eq!(inbox.unanswered, ["A green screen"]);
}

/// The stand-in, taking a second over each reply.
struct Slow;

#[async_trait]
impl ChatModel for Slow {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        sleep(Duration::from_secs(1)).await;
        stand_in().reply(request, tokens).await
    }
}

#[tokio::test(start_paused = true)]
async fn the_load_multiplies_the_workers_and_the_events_score_them() {
    let tickets = [
        "password 1",
        "password 2",
        "crash",
        "install",
        "green",
        "sync",
        "password 3",
        "invoice",
    ];
    let start = Instant::now();
    let mut events = HelpDesk.with(Model::new(Slow)).stream(inbox(&tickets));
    let mut board = Scoreboard::default();
    while let Some(event) = events.next().await {
        board.record(event);
    }
    assert_eq!(events.finish().await.unwrap().unanswered, ["green"]);
    // After the sorting, all juniors work at once, and then all seniors.
    assert_eq!(start.elapsed().as_secs(), 8 + 1 + 1);

    let scores = board.scores.iter();
    let scores = scores.map(|(worker, s)| (&**worker, s.succeeded, s.failed, s.time.as_secs()));
    let expected = [
        ("accounts/senior", 1, 0, 1),
        ("engineering/junior", 3, 3, 6),
        ("engineering/senior", 3, 1, 4),
    ];
    assert_eq!(scores.collect::<Vec<_>>(), expected);
}
