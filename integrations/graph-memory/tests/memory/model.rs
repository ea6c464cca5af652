//! A real embedding model, all-MiniLM-L6-v2, served by llama.cpp.

use graph_agents::Provider;
use graph_memory::{Memory, Search};

use crate::{ANN, postgres, tell};

#[tokio::test]
#[ignore = "needs an embedding model and PostgreSQL"]
async fn questions_find_answers_that_share_no_word_with_them() {
    let folder = tempfile::tempdir().unwrap();
    let memories = [
        Memory::new(),
        Memory::sqlite(folder.path().join("memory.db"))
            .await
            .unwrap(),
        postgres::open("GRAPH_POSTGRES_URL").await,
    ];
    let long = "The violin section rehearsed Beethoven until midnight. ".repeat(80);
    let cases = [
        ("Which pets?", "A spaniel called Rex sleeps on the sofa."),
        ("food allergies", "Peanuts give her a rash."),
        ("profession", "She works as a nurse."),
        ("classical music", &long),
    ];
    let mut scores = Vec::new();
    for memory in memories {
        let memory = memory.with_embedder(Provider::embeddings_from_env().unwrap().unwrap());
        tell(&memory, &cases).await;
        for (question, _) in cases {
            let found = memory
                .search(Search::under(ANN).query(question))
                .await
                .unwrap();
            assert_eq!(found[0].key(), question);
            scores.push(found[0].score().unwrap());
            let by_words = memory.search(Search::under(ANN).words(question)).await;
            assert_eq!(by_words.unwrap(), []);
        }
    }
    let mut same_question = scores.iter().zip(&scores[cases.len()..]);
    assert!(
        same_question.all(|(a, b)| (a - b).abs() < 0.001),
        "{scores:?}"
    );
}
