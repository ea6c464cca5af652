use graph_agents::{Chat, testing::ScriptedModel};
use graph_examples::{
    library::Library,
    research_handoff::{Newsroom, ResearchHandoff, stand_in},
};
use graph_runtime::{Run, prelude::*};

fn run(script: &ScriptedModel, question: &str) -> Run<Chat> {
    ResearchHandoff
        .with(Newsroom::new(script.clone().into(), Library::sample()))
        .invoke(question.into())
}

#[tokio::test]
async fn transcript() {
    insta::assert_snapshot!(run(&stand_in(), "Why does bread rise?").transcript().await);
}

#[tokio::test]
async fn the_agents_share_the_history_but_not_their_settings_or_tools() {
    let script = stand_in();
    let chat = run(&script, "Do almonds need bees?").await.unwrap();
    assert!(chat.answer().unwrap().contains("almonds and apples"));
    let requests = script.requests();
    let setups: Vec<_> = requests
        .iter()
        .map(|r| (r.settings.temperature, r.tools.len()))
        .collect();
    assert_eq!(setups, [(Some(0.1), 1), (Some(0.1), 1), (Some(0.8), 0)]);
    assert_ne!(requests[0].prompt(), requests[2].prompt());
    assert!(
        requests[2].messages[2]
            .text()
            .starts_with("[researcher called search")
    );
}

#[tokio::test]
async fn a_search_that_fails_still_reaches_the_writer() {
    let chat = run(&stand_in(), "Zeppelins?").await.unwrap();
    assert_eq!(chat.answer(), Some("Our sources are silent on this."));
}
