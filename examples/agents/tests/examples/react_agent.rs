use graph_agents::Chat;
use graph_examples::react_agent::{ReactAgent, agent, stand_in};
use graph_runtime::{prelude::*, store::MemoryStore};

async fn ask(store: &MemoryStore, thread: &str, question: &str) -> String {
    let thread = ReactAgent
        .with(agent(stand_in().into()))
        .thread(store, thread)
        .unwrap();
    let chat = thread
        .invoke(Chat::say(question))
        .await
        .unwrap()
        .done()
        .unwrap();
    chat.answer().unwrap().to_owned()
}

#[tokio::test]
async fn transcript() {
    let graph = ReactAgent.with(agent(stand_in().into()));
    insta::assert_snapshot!(graph.transcript("What is 6 times 7 plus 8?".into()).await);
}

#[tokio::test]
async fn a_thread_remembers_its_own_turns() {
    let store = MemoryStore::new();
    assert_eq!(ask(&store, "a", "9 minus 2 times 3").await, "It is 21.");
    assert_eq!(
        ask(&store, "a", "And that divided by 2?").await,
        "It is 10.5."
    );
    assert!(
        ask(&store, "b", "And that divided by 2?")
            .await
            .starts_with("Give me a sum")
    );
}

#[tokio::test]
async fn the_model_observes_a_tools_error() {
    assert!(
        ask(&MemoryStore::new(), "a", "1 over 0")
            .await
            .contains("not a finite number")
    );
}
