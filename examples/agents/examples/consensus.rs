//! Has several writers answer at once, and merges their drafts.

use graph_examples::{
    cli,
    consensus::{Consensus, Desk, Panel, stand_in},
    library::Library,
};
use graph_runtime::prelude::*;

fn main() {
    let [question] = cli::options(
        "Answers a question with a panel of writers.",
        [(
            "question",
            "What makes tides?",
            "the sample notes cover tides, bees and bread",
        )],
    );
    cli::run(async {
        let (model, library) = (cli::model_or(stand_in())?, Library::sample());
        let input = Panel {
            question,
            ..Panel::default()
        };
        let panel = Consensus
            .with(Desk { model, library })
            .invoke(input)
            .await?;
        for (draft, number) in panel.drafts.iter().zip(1..) {
            eprintln!("Draft {number}:\n{draft}\n");
        }
        println!("{}", panel.answer);
        Ok(())
    });
}
