//! A researcher searches, and a writer answers.

use graph_agents::Chat;
use graph_examples::{
    cli,
    library::Library,
    research_handoff::{Newsroom, ResearchHandoff, stand_in},
};
use graph_runtime::prelude::*;

fn main() {
    let about = "Answers a question from a few notes on tides, bees and bread.";
    let [question] = cli::options(about, [("question", "Why does bread rise?", "what to ask")]);
    cli::run(async {
        let newsroom = Newsroom::new(cli::model_or(stand_in())?, Library::sample());
        let chat = ResearchHandoff
            .with(newsroom)
            .invoke(Chat::from(&*question))
            .await?;
        chat.messages
            .iter()
            .for_each(|message| println!("{message}"));
        Ok(())
    });
}
