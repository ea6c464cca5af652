use graph_agents::testing::ScriptedModel;
use graph_examples::{
    library::Library,
    reflexion::{Inquiry, MAX_REVISIONS, Reflexion, Study, stand_in},
};
use graph_runtime::{Run, prelude::*};

const QUESTION: &str = "What do yeast and rye do in bread?";

fn run(script: &ScriptedModel, question: &str) -> Run<Inquiry> {
    let study = Study {
        model: script.clone().into(),
        library: Library::sample(),
    };
    Reflexion.with(study).invoke(Inquiry::new(question))
}

#[tokio::test]
async fn transcript() {
    insta::assert_snapshot!(run(&stand_in(), QUESTION).transcript().await);
}

#[tokio::test]
async fn each_revision_sees_every_critique_and_the_model_says_when_to_stop() {
    let script = stand_in();
    let attempts = run(&script, QUESTION).await.unwrap().attempts;
    assert_eq!(attempts.len(), 3);
    assert!(
        attempts[2].queries.is_empty() && attempts[2].answer.contains("Rye forms little gluten")
    );
    let last = &script.requests()[2];
    assert!(
        attempts[..2]
            .iter()
            .all(|a| last.last_text().contains(&a.critique))
    );
}

#[tokio::test]
async fn a_model_that_is_never_content_is_stopped_by_the_count() {
    let attempts = run(&stand_in(), "yeast moon nectar wheat storm rye")
        .await
        .unwrap()
        .attempts;
    assert_eq!(attempts.len(), 1 + MAX_REVISIONS);
    assert!(!attempts[MAX_REVISIONS].queries.is_empty());
}
