use graph_memory::{Is, Memory, Put, Search};
use serde_json::json;

use crate::{ANN, ask, keys, tell};

pub async fn the_best_matches_come_first(memory: Memory) {
    let texts = [
        (
            "both",
            "On most mornings, before work, I drink green tea in the garden behind the house.",
        ),
        ("tea", "Tea."),
        ("door", "The door is green."),
        ("allergy", "Allergies: peanuts"),
        ("dog", "What is my dog called? It is Rex."),
    ];
    tell(&memory, &texts).await;
    assert_eq!(
        ask(&memory, "green tea, perhaps?").await,
        ["both", "tea", "door"]
    );
    assert_eq!(ask(&memory, "What is my allergy?").await[0], "allergy");
    assert!(ask(&memory, "volcano").await.is_empty());

    let search = Search::under(ANN).query("green tea");
    let found = memory.search(search.clone()).await.unwrap();
    assert!(found.is_sorted_by(|a, b| a.score() > b.score()) && found[2].score() > Some(0.0));
    memory.put(["users", "bob"], "k", "tea tea").await.unwrap();
    assert_eq!(memory.search(search).await.unwrap(), found);
}

pub async fn punctuation_is_not_syntax(memory: Memory) {
    tell(&memory, &[("tea", "Ann's tea"), ("cake", "cake")]).await;
    let long = format!(
        "tea {}",
        Vec::from_iter((0..5000).map(|n| n.to_string())).join(" ")
    );
    let queries = [
        "\"tea",
        "'tea'",
        "-tea",
        "!tea",
        "NOT tea",
        "tea AND",
        "OR tea NEAR(",
        "tea*",
        "tea:*",
        "^tea",
        "terms:tea",
        "tea & | <-> (",
        "tea\\",
        "tea\0x",
        "“tea”…",
        "tea'); DROP TABLE x; --",
        "$1 ?4 tea",
        "Ann’s",
        "§ tea",
        &long,
        &format!("{} tea", "é".repeat(5000)),
    ];
    for query in queries {
        assert_eq!(ask(&memory, query).await, ["tea"], "{query}");
    }
    for query in [
        "", " \n", "?!", "*", "%", "_", "\"\"", "\0", "\u{301}", "users", "te",
    ] {
        assert!(ask(&memory, query).await.is_empty(), "{query}");
    }
}

pub async fn any_script_is_found(memory: Memory) {
    let cases = [
        ("CAFE", "Un café, s'il vous plaît"),
        ("zu\u{308}rich", "ZÜRICH"),
        ("strasse", "Straße"),
        ("lodz", "Łódź"),
        ("istanbul", "İstanbul"),
        ("ΟΔΟΣ", "η οδός"),
        ("москва", "Это Москва!"),
        ("كتاب", "هذا كِتَاب"),
        ("שלום", "שָׁלוֹם עולם"),
        ("हिन्दी", "मुझे हिन्दी पसंद है"),
        ("猫", "我有一只猫。"),
        ("ラーメンはどこ？", "昨日ﾗｰﾒﾝを食べた"),
        ("서울", "저는 서울에 삽니다"),
        ("กาแฟ", "ฉันชอบกาแฟมาก"),
        ("🍕", "yes🍕🍺"),
        ("#4711", "order A-4711"),
        ("running", "He runs."),
    ];
    tell(&memory, &cases).await;
    for (query, _) in cases {
        assert_eq!(ask(&memory, query).await, [query]);
    }
}

pub async fn only_chosen_fields_are_searched(memory: Memory) {
    let value = json!({ "title": "tea", "body": { "lines": ["cake", 12] }, "by": "bob" });
    let put = |key| Put::new(ANN, key, &value);
    let some = put("some").index(["title"]).index(["body", "lines"]);
    (memory
        .write([put("all"), some, put("none").unindexed()])
        .await)
        .unwrap();
    for query in ["tea", "cake", "12"] {
        assert_eq!(ask(&memory, query).await, ["some", "all"]);
    }
    assert_eq!(ask(&memory, "bob").await, ["all"]);
    assert!(ask(&memory, "title").await.is_empty());
    assert_eq!(keys(&memory, Search::under(ANN)).await.len(), 3);
}

pub async fn common_words_hide_no_better_match(memory: Memory) {
    let put = |key: &str, text: &str| {
        Put::new(ANN, key, json!({ "text": text, "key": [key] })).index(["text"])
    };
    // The good matches lie amid the rest, both by key and by age.
    for part in ["a", "m", "z"] {
        let puts = match part {
            "m" => vec![
                put("m1", "red bicycle"),
                put("m2", "red zebra"),
                put("m3", "red door"),
            ],
            _ => Vec::from_iter((0..1560).map(|n| {
                put(
                    &format!("{part}{n}"),
                    ["red door", "blue bicycle", "small cat"][n % 3],
                )
            })),
        };
        memory.write(puts).await.unwrap();
    }
    assert_eq!(ask(&memory, "red bicycle").await[0], "m1");
    assert_eq!(ask(&memory, "my small red bicycle").await[0], "m1");
    assert_eq!(ask(&memory, "zebra, red").await[0], "m2");
    let red = Search::under(ANN).query("red");
    let filtered = red.clone().filter(["key"], Is::Equal, ["m3"]);
    assert_eq!(keys(&memory, filtered).await, ["m3"]);
    assert_eq!(keys(&memory, red.limit(5000)).await.len(), 1043);
}
