//! Answers a question, and improves the answer by criticising it.

use graph_examples::{
    cli,
    library::Library,
    reflexion::{Inquiry, Reflexion, Study, stand_in},
};
use graph_runtime::prelude::*;

fn main() {
    let about = "Answers a question from a few notes on tides, bees and bread.";
    let sample = "What do yeast and rye do in bread?";
    let [question] = cli::options(about, [("question", sample, "what to ask")]);
    cli::run(async {
        let study = Study {
            model: cli::model_or(stand_in())?,
            library: Library::sample(),
        };
        let inquiry = Reflexion.with(study).invoke(Inquiry::new(question)).await?;
        for (attempt, number) in inquiry.attempts.iter().zip(1..) {
            println!(
                "Answer {number}: {}\n  Critique: {}",
                attempt.answer, attempt.critique
            );
        }
        Ok(())
    });
}
