use std::time::Duration;

use graph_agents::{ChatModel, Message, Model, ModelError, Request, Tokens, async_trait};
use graph_examples::{
    consensus::{Consensus, Desk, Panel, stand_in},
    library::Library,
};
use graph_runtime::{Run, prelude::*};
use tokio::time::{Instant, sleep};

fn ask(model: impl Into<Model>, question: &str) -> Run<Panel> {
    let (model, library) = (model.into(), Library::sample());
    let input = Panel {
        question: question.into(),
        ..Panel::default()
    };
    Consensus.with(Desk { model, library }).invoke(input)
}

#[tokio::test]
async fn transcript() {
    insta::assert_snapshot!(ask(stand_in(), "Why do we need bees?").transcript().await);
}

/// The stand-in, with the first writer the slowest.
struct Uneven;

#[async_trait]
impl ChatModel for Uneven {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        for (angle, seconds) in [("causes", 3), ("effects", 2), ("limits", 1)] {
            if request.prompt().ends_with(angle) {
                sleep(Duration::from_secs(seconds)).await;
            }
        }
        stand_in().reply(request, tokens).await
    }
}

#[tokio::test(start_paused = true)]
async fn the_writers_work_at_once_and_the_answer_leads_with_what_they_share() {
    let start = Instant::now();
    let panel = ask(Uneven, "Why does bread rise?").await.unwrap();
    assert_eq!(start.elapsed().as_secs(), 3);
    assert!(panel.drafts[1].contains("flavour") && panel.drafts[2].contains("Rye"));
    let lead = panel.answer.lines().next().unwrap();
    assert!(lead.contains("yeast") && lead.ends_with("(votes: 3)"));
    assert_eq!(panel.answer.lines().count(), 3);
}
