//! The flow ends in the same state, wherever its process dies.

use graph_code_examples::{CodeFlow, SAMPLE, Work, stand_in};
use graph_runtime::prelude::*;
use graph_testing::Rehearsal;

#[tokio::test]
async fn code_flow() -> Result<()> {
    let input = Work::update().problem(serde_json::from_str(SAMPLE)?);
    let rehearsal = Rehearsal::new(|_| CodeFlow.with(stand_in().into()));
    rehearsal.turn(input).run().await?.assert_sound();
    Ok(())
}
