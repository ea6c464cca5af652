//! The approval asks the same questions and ends in the same state, wherever its process dies.

use graph_runtime::prelude::*;
use graph_testing::Rehearsal;
use graph_thread_examples::approval::{Approval, Decision, Message};

#[tokio::test]
async fn approval() -> Result<()> {
    let rehearsal = Rehearsal::new(|_| Approval)
        .turn(Message::update().text("See you at 5".into()))
        .answer("decision", Decision::Edit("See you at 6".into()))
        .answer("decision", Decision::Approve);
    rehearsal.run().await?.assert_sound();
    Ok(())
}
