use std::time::Duration;

use graph_memory::{Embedder, Is, Memory, MemoryError, Put, Search};
use graph_runtime::{Result, async_trait};

use crate::{ANN, ask, assert_fails, keys, tell};

/// Has a dimension for each of some words, and refuses a long text or one that has `refused`.
pub struct Counting {
    name: &'static str,
    words: &'static [&'static str],
    refused: &'static str,
}

impl Counting {
    pub fn of(words: &'static [&'static str]) -> Self {
        Self {
            name: "counting",
            words,
            refused: "\0",
        }
    }
}

#[async_trait]
impl Embedder for Counting {
    fn model(&self) -> String {
        self.name.into()
    }

    async fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let embed = |text: &&str| {
            if text.is_empty() || text.len() > 500 || text.contains(self.refused) {
                return Err("the text is refused".into());
            }
            let count = |word: &&str| text.matches(word).count() as f32;
            Ok(self.words.iter().map(count).collect())
        };
        texts.iter().map(embed).collect()
    }
}

pub async fn the_nearest_come_first(memory: Memory) {
    let memory = memory.with_embedder(Counting::of(&["cat", "dog"]));
    let texts = [
        ("mixed", "cat dog"),
        ("pure", "cat\0cat"),
        ("zero", "fish"),
        ("blank", " "),
    ];
    tell(&memory, &texts).await;
    let hidden = [
        Put::new(ANN, "unindexed", "cat").unindexed(),
        Put::new(ANN, "expired", "cat").ttl(Duration::ZERO),
    ];
    memory.write(hidden).await.unwrap();

    let search = Search::under(ANN).query("bobcats\0");
    let found = memory.search(search.clone()).await.unwrap();
    let scores = found
        .iter()
        .map(|found| format!("{} {:.3}", found.key(), found.score().unwrap()));
    assert_eq!(
        Vec::from_iter(scores),
        ["pure 1.000", "mixed 0.707", "zero 0.000"]
    );
    assert_eq!(
        keys(&memory, search.clone().offset(1).limit(1)).await,
        ["mixed"]
    );
    let filtered = search.filter([""; 0], Is::Equal, "fish").limit(1);
    assert_eq!(keys(&memory, filtered).await, ["zero"]);
    assert!(
        keys(&memory, Search::under(ANN).words("bobcats"))
            .await
            .is_empty()
    );
    assert!(ask(&memory, " ").await.is_empty());
}

pub async fn a_new_model_needs_a_reindex(plain: Memory) {
    tell(&plain, &[("cat", "cat"), ("dog", "dog")]).await;
    let before = plain.search(Search::under(ANN)).await.unwrap();
    let models = [
        Counting::of(&["cat", "dog"]),
        Counting {
            name: "another",
            ..Counting::of(&["dog", "cat"])
        },
        Counting {
            name: "another",
            ..Counting::of(&["emu", "cat", "dog"])
        },
    ];
    for model in models {
        let memory = plain.clone().with_embedder(model);
        memory.put(["users", "bob"], "new", "dog").await.unwrap();
        let bobs = Search::under(["users", "bob"]).query("dog");
        assert_eq!(keys(&memory, bobs).await, ["new"]);
        let mixed = memory.search(Search::under(["users"]).query("dog").limit(1));
        assert!(matches!(mixed.await, Err(MemoryError::NeedsReindex)));
        assert_eq!(
            keys(&memory, Search::under(ANN).words("dog")).await,
            ["dog"]
        );

        assert_eq!(memory.reindex(["users"]).await.unwrap(), 2);
        assert_eq!(memory.reindex(["users"]).await.unwrap(), 0);
        assert_eq!(ask(&memory, "dog").await, ["dog", "cat"]);
    }
    assert_eq!(plain.search(Search::under(ANN)).await.unwrap(), before);
}

pub async fn a_reindex_goes_on_after_a_failure(plain: Memory) {
    let puts = (100..400).map(|n| Put::new(ANN, n.to_string(), n));
    plain.write(puts).await.unwrap();
    let failing = Counting {
        refused: "399",
        ..Counting::of(&["399"])
    };
    assert_fails(
        plain.clone().with_embedder(failing).reindex(ANN).await,
        "refused",
    );
    let memory = plain.with_embedder(Counting::of(&["399"]));
    assert!((1..300).contains(&memory.reindex(ANN).await.unwrap()));
    assert_eq!(ask(&memory, "399").await[0], "399");
}

pub async fn a_faulty_embedder_stores_nothing(memory: Memory) {
    struct Fixed(Vec<Vec<f32>>);

    #[async_trait]
    impl Embedder for Fixed {
        fn model(&self) -> String {
            "fixed\0".into()
        }

        async fn embed(&self, _: &[&str]) -> Result<Vec<Vec<f32>>> {
            Ok(self.0.clone())
        }
    }

    let write = async |vectors| {
        let memory = memory.clone().with_embedder(Fixed(vectors));
        memory
            .write(["a", "b"].map(|key| Put::new(ANN, key, key)))
            .await
    };
    assert_fails(write(vec![vec![1.0]]).await, "1 vectors for 2 texts");
    assert_fails(write(vec![vec![1.0], vec![]]).await, "different lengths");
    assert_fails(write(vec![vec![]; 2]).await, "1 to 16000");
    assert_fails(write(vec![vec![f32::NAN]; 2]).await, "not finite");
    assert!(keys(&memory, Search::under(ANN)).await.is_empty());
    write(vec![vec![f32::MAX, 1e-6]; 2]).await.unwrap();
}

pub async fn a_long_text_is_embedded_whole(memory: Memory) {
    let memory = memory.with_embedder(Counting::of(&["cat", "dog"]));
    let long = format!("{}{}dog", "cat ".repeat(400), "é".repeat(700));
    tell(&memory, &[("a", "cat"), ("long", &long)]).await;
    assert_eq!(ask(&memory, "dog").await, ["long", "a"]);
    assert_eq!(ask(&memory, &long).await, ["long", "a"]);
}
