//! Steps through an essay one node at a time, then goes back, edits the plan and branches.

use graph_examples::{
    cli,
    essay_writer::{Desk, Essay, EssayWriter, stand_in},
};
use graph_runtime::{prelude::*, store::MemoryStore};

fn main() {
    let [topic] = cli::options(
        "Writes an essay, pausing after each node, and then a second one from an edited plan.",
        [(
            "topic",
            "tides",
            "the sample notes cover tides, bees and bread",
        )],
    );
    cli::run(async {
        let writer = EssayWriter.with(Desk::new(cli::model_or(stand_in())?));
        let thread = writer.thread(&MemoryStore::new(), "essay")?;

        // Breakpoints belong to a handle, so `thread` itself still runs straight through.
        let nodes = writer.topology().nodes();
        let stepper = nodes.fold(thread.clone(), |thread, node| thread.pause_after(node));
        let mut outcome = stepper.invoke(Essay::update().topic(topic.clone())).await?;
        while let Outcome::Paused(status) = outcome {
            eprintln!(
                "last: {:?}, next: {:?}",
                status.checkpoint.last, status.next
            );
            outcome = stepper.resume().await?;
        }
        println!("{}\n", thread.status().await?.state.draft);

        let history = thread.history(None, 100).await?;
        let planned = history
            .iter()
            .find(|checkpoint| checkpoint.last == ["plan"]);
        let planned = planned.ok_or("the history has no plan")?.id;
        eprintln!("Back to checkpoint {planned}, with another plan.");
        let plan = format!("Limits of {topic}\nCauses of {topic}");
        thread.edit(Essay::update().plan(plan)).at(planned).await?;
        let branch = thread.resume().await?.done().ok_or("the branch paused")?;
        println!("{}", branch.draft);
        Ok(())
    });
}
