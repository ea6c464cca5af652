use crate::Shop;

const NOTHING: &str = "Nothing is known about that.";

#[tokio::test]
async fn a_memory_outlasts_its_thread_and_belongs_to_one_user() {
    let shop = Shop::new();
    shop.say("ann", "1", &["Remember my dog is Rex."]).await;
    let question = ["What's my \"dog\" (called)?"];
    assert_eq!(shop.say("ann", "2", &question).await, "my dog is Rex.");
    for stranger in ["an", "anna", "Ann", "ann.1", "%"] {
        assert_eq!(shop.say(stranger, "1", &question).await, NOTHING);
    }
}

#[tokio::test]
async fn a_refund_is_approved_edited_or_rejected_by_a_later_process() {
    let shop = Shop::new();
    let decisions = [
        ("Yes.", "Refunded £20 for order 7."),
        (r#"edit {"order": "7", "amount": 5}"#, "Refunded £5"),
        ("yes, but not today", "but not today"),
    ];
    for (decision, expected) in decisions {
        let asked = shop.say("ann", "1", &["Refund order 7, £20."]).await;
        assert!(asked.starts_with("Waiting for approval: refund"), "{asked}");
        assert_eq!(shop.say("bob", "1", &["approve"]).await, NOTHING);
        let error = shop
            .fail(&[r#"edit {"order": "7", "amount": "all"}"#])
            .await;
        assert!(error.contains("amount"), "{error}");
        let answer = shop.say("ann", "1", &[decision]).await;
        assert!(answer.contains(expected), "{answer}");
    }
}

#[tokio::test]
async fn the_adviser_gives_a_typed_answer() {
    let answer = Shop::new().say("ann", "1", &["Return dog food"]).await;
    let ruling: serde_json::Value = serde_json::from_str(&answer).unwrap();
    assert_eq!(ruling["may_return"], false);
}

#[tokio::test]
async fn an_attachment_is_known_by_its_content() {
    let shop = Shop::new();
    std::fs::write(shop.folder.path().join("scan.png"), "%PDF-1.7").unwrap();
    std::fs::write(shop.folder.path().join("notes.pdf"), "plain text").unwrap();
    let answer = shop
        .say("ann", "1", &["--attach", "scan.png", "Look."])
        .await;
    assert_eq!(answer, "I have your application/pdf.");
    for file in ["notes.pdf", "missing.png"] {
        let error = shop.fail(&["--attach", file, "Look."]).await;
        assert!(error.contains(file), "{error}");
    }
}

#[tokio::test]
async fn mistakes_are_named() {
    let shop = Shop::new();
    assert!(shop.fail(&[]).await.contains("TEXT is missing"));
    let error = shop.fail(&["--mcp", "exit 3", "Hi."]).await;
    assert!(error.contains("MCP server"), "{error}");
}

#[tokio::test]
#[ignore = "needs an MCP server"]
async fn mcp_tools_run_without_approval() {
    let (shop, server) = (Shop::new(), std::env::var("MCP_SERVER").unwrap());
    let call = async |text| shop.say("ann", "1", &["--mcp", &server, text]).await;
    assert_eq!(call(r#"call add {"a": 2, "b": 3}"#).await, "5");
    assert_eq!(call("call picture").await, "A red dot.");
}

#[tokio::test]
#[ignore = "needs an embedding model"]
async fn meaning_finds_what_words_do_not() {
    let mut shop = Shop::new();
    shop.say("ann", "1", &["Remember a spaniel sleeps on the sofa."])
        .await;
    shop.say("ann", "1", &["Remember peanuts give me a rash."])
        .await;
    assert_eq!(shop.say("ann", "2", &["Any pets?"]).await, NOTHING);
    shop.inherit(&["GRAPH_EMBEDDING_MODEL", "GRAPH_EMBEDDING_MODEL_URL"]);
    for (question, first) in [("Any pets?", "a spaniel"), ("food allergies", "peanuts")] {
        let answer = shop.say("ann", "2", &[question]).await;
        assert!(answer.starts_with(first), "{answer}");
    }
}
