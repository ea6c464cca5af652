//! Each example ends in the same state, wherever its process dies.

use graph_agents::Chat;
use graph_examples::{library::Library, *};
use graph_runtime::{Durable, Stored, prelude::*};
use graph_testing::Rehearsal;

async fn rehearse<G: Graph + Durable>(graph: impl Fn() -> G, input: G::State) -> Result<()> {
    let input = G::State::replacement_from_value(&input.to_value()?)?;
    let report = Rehearsal::new(|_| graph()).turn(input).run().await?;
    report.assert_sound();
    assert!(report.crashes >= 6, "{report}");
    Ok(())
}

#[tokio::test]
async fn consensus() -> Result<()> {
    use consensus::{Consensus, Desk, Panel, stand_in};
    let desk = || Desk {
        model: stand_in().into(),
        library: Library::sample(),
    };
    let input = Panel {
        question: "Why do we need bees?".into(),
        ..Panel::default()
    };
    rehearse(|| Consensus.with(desk()), input).await
}

#[tokio::test]
async fn essay_writer() -> Result<()> {
    use essay_writer::{Desk, Essay, EssayWriter, stand_in};
    let input = Essay {
        topic: "tides".into(),
        ..Essay::default()
    };
    rehearse(|| EssayWriter.with(Desk::new(stand_in())), input).await
}

#[tokio::test]
async fn hierarchical_teams() -> Result<()> {
    use hierarchical_teams::{HelpDesk, Inbox, stand_in};
    let tickets = vec!["Lost password".into(), "Refund me".into()];
    rehearse(
        || HelpDesk.with(stand_in().into()),
        Inbox {
            tickets,
            ..Inbox::default()
        },
    )
    .await
}

#[tokio::test]
async fn react_agent() -> Result<()> {
    use react_agent::{ReactAgent, agent, stand_in};
    let rehearsal = Rehearsal::new(|_| ReactAgent.with(agent(stand_in().into())));
    let turns = rehearsal
        .turn(Chat::say("9 minus 2 times 3"))
        .turn(Chat::say("And that divided by 2?"));
    turns.run().await?.assert_sound();
    Ok(())
}

#[tokio::test]
async fn reflexion() -> Result<()> {
    use reflexion::{Inquiry, Reflexion, Study, stand_in};
    let study = || Study {
        model: stand_in().into(),
        library: Library::sample(),
    };
    rehearse(
        || Reflexion.with(study()),
        Inquiry::new("What do yeast and rye do in bread?"),
    )
    .await
}

#[tokio::test]
async fn research_handoff() -> Result<()> {
    use research_handoff::{Newsroom, ResearchHandoff, stand_in};
    let newsroom = || Newsroom::new(stand_in().into(), Library::sample());
    rehearse(
        || ResearchHandoff.with(newsroom()),
        "Why does bread rise?".into(),
    )
    .await
}

#[tokio::test]
async fn researcher_writer() -> Result<()> {
    use researcher_writer::{Desk, Report, ResearcherWriter};
    let desk = || Desk {
        library: Library::sample(),
        model: None,
    };
    rehearse(
        || ResearcherWriter.with(desk()),
        Report::on("Why does bread rise?"),
    )
    .await
}

#[tokio::test]
async fn support_supervisor() -> Result<()> {
    use support_supervisor::{SupportSupervisor, Ticket, stand_in};
    let request = "I was charged twice, and the app crashes on start.".into();
    rehearse(
        || SupportSupervisor.with(stand_in().into()),
        Ticket {
            request,
            answers: vec![],
        },
    )
    .await
}

#[tokio::test]
async fn tree_search() -> Result<()> {
    use tree_search::{Position, Search, TreeSearch, stand_in};
    let input = Search::new(Position::parse("8 8 8").unwrap(), 9);
    rehearse(|| TreeSearch.with(stand_in().into()), input).await
}

#[tokio::test(start_paused = true)]
async fn trip_planner() -> Result<()> {
    use trip_planner::{Agency, Service, Suppliers, Trip, TripPlanner, stand_in};
    let failures = [(Service::Flights, 2), (Service::Activities, 3)];
    let agency = || Agency {
        model: stand_in().into(),
        suppliers: Suppliers::failing(failures),
    };
    let input = Trip {
        request: "A budget trip to Rome".into(),
        ..Trip::default()
    };
    rehearse(|| TripPlanner.with(agency()), input).await
}
