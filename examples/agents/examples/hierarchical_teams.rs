//! Runs a help desk of nested teams, and scores its workers from the event stream.

use graph_examples::{
    cli,
    hierarchical_teams::{HelpDesk, Inbox, Scoreboard, stand_in},
};
use graph_runtime::prelude::*;

const TICKETS: &str = "I forgot my password; The app crashes; It will not install; \
    My notes do not sync; The screen is green; Where is my invoice?; I want a refund";

fn main() {
    let [tickets] = cli::options(
        "Answers support tickets with three levels of teams.",
        [(
            "tickets",
            TICKETS,
            "the tickets, with semicolons between them",
        )],
    );
    cli::run(async {
        let tickets = tickets.split(';').map(str::trim).filter(|t| !t.is_empty());
        let tickets = tickets.map(String::from).collect();
        let desk = HelpDesk.with(cli::model_or(stand_in())?);
        let mut events = desk.stream(Inbox {
            tickets,
            ..Inbox::default()
        });
        let mut board = Scoreboard::default();
        while let Some(event) = events.next().await {
            board.record(event);
        }

        let inbox = events.finish().await?;
        for answer in inbox.answers {
            println!("{}\n  {}", answer.ticket, answer.text);
        }
        for ticket in inbox.unanswered {
            println!("{ticket}\n  Nobody could answer this.");
        }
        println!("\nworker               succeeded  failed  time");
        for (worker, s) in board.scores {
            println!(
                "{worker:20} {:9} {:7}  {:.1?}",
                s.succeeded, s.failed, s.time
            );
        }
        Ok(())
    });
}
