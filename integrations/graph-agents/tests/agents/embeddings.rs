//! Embeddings from providers.

use graph_agents::{ModelErrorKind, Provider};
use serde_json::{Value, json};

use crate::mock::{Answer, Mock};
use crate::support::{assert_says, is_run_with};

const KEY: &str = "sk-embedding-key";

fn ok(body: Value) -> Answer {
    Answer::status(200, "", body)
}

fn one_vector() -> Answer {
    ok(json!({ "data": [{ "index": 0, "embedding": [0.5, 1] }] }))
}

#[tokio::test]
async fn many_texts_go_in_batches_and_come_back_in_order() {
    let mock = Mock::judge(|request| {
        let texts = request.body["input"].as_array().unwrap().iter().enumerate();
        let item = |(index, text): (usize, &Value)| {
            json!({ "index": index, "embedding": [text.as_str().unwrap().len()] })
        };
        ok(json!({ "data": Vec::from_iter(texts.rev().map(item)) }))
    })
    .await;
    let provider = mock.provider("small").key(KEY);
    let provider = provider
        .extra_body(json!({ "dimensions": 1 }))
        .build()
        .unwrap();
    let long = "x".repeat(33);
    let texts = Vec::from_iter((1..=33).map(|length| &long[..length]));
    let expected = Vec::from_iter((1..=33).map(|length| vec![length as f32]));
    assert_eq!(provider.embed(&texts).await.unwrap(), expected);
    assert!(provider.embed(&[]).await.unwrap().is_empty());

    let [_, last] = &mock.received()[..] else {
        panic!("there should be two requests")
    };
    assert_says(&last.head, "POST /v1/embeddings ");
    assert_says(&last.head, &format!("authorization: Bearer {KEY}"));
    assert_eq!(
        last.body,
        json!({ "model": "small", "input": [long], "dimensions": 1 })
    );
}

#[tokio::test]
async fn azure_gets_its_deployment_version_and_key() {
    let mock = Mock::start([one_vector()]).await;
    let url = mock
        .url
        .replace("/v1", "/openai/deployments/small?api-version=2024-10-21");
    let provider = Provider::builder("azure::small").url(url).key(KEY).build();
    assert_eq!(provider.unwrap().embed(&["a"]).await.unwrap(), [[0.5, 1.0]]);
    let head = &mock.received()[0].head;
    assert_says(
        head,
        "/openai/deployments/small/embeddings?api-version=2024-10-21 ",
    );
    assert_says(head, &format!("api-key: {KEY}"));
}

#[tokio::test]
async fn gemini_has_a_format_of_its_own() {
    let mock = Mock::start([ok(
        json!({ "embeddings": [{ "values": [1] }, { "values": [2] }] }),
    )])
    .await;
    let provider = mock.provider("gemini::gemini-embedding-001").key(KEY);
    let provider = provider
        .extra_body(json!({ "outputDimensionality": 1 }))
        .build();
    assert_eq!(
        provider.unwrap().embed(&["a", "b"]).await.unwrap(),
        [[1.0], [2.0]]
    );
    let request = &mock.received()[0];
    assert_says(
        &request.head,
        "/v1/models/gemini-embedding-001:batchEmbedContents ",
    );
    assert_says(&request.head, &format!("x-goog-api-key: {KEY}"));
    let expected = json!({
        "model": "models/gemini-embedding-001",
        "content": { "parts": [{ "text": "b" }] },
        "outputDimensionality": 1,
    });
    assert_eq!(request.body["requests"][1], expected);
}

#[tokio::test]
async fn a_provider_without_embeddings_is_named_and_not_called() {
    let mock = Mock::start([]).await;
    let provider = mock.provider("anthropic::m").key(KEY).build().unwrap();
    let error = provider.embed(&["a"]).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Setup);
    assert_says(error, "embeddings are not available from `anthropic`");
    assert!(mock.received().is_empty());
}

#[tokio::test]
async fn only_transient_errors_are_retried_and_none_shows_the_key() {
    let refusal = Answer::refusal(&format!("{KEY} is wrong"));
    let patience = Answer::status(429, "retry-after: 3600\r\n", "");
    let mock = Mock::start([Answer::status(503, "", ""), one_vector(), refusal, patience]).await;
    let provider = mock.provider("m").key(KEY).build().unwrap();
    assert_eq!(provider.embed(&["a"]).await.unwrap(), [[0.5, 1.0]]);
    assert_says(
        provider.embed(&["a"]).await.unwrap_err(),
        "[redacted] is wrong",
    );
    assert_says(provider.embed(&["a"]).await.unwrap_err(), "asked to wait");
    assert_eq!(mock.received().len(), 4);
}

#[tokio::test]
async fn a_doubtful_reply_is_refused() {
    let item = |index, vector| json!({ "index": index, "embedding": vector });
    let after_one = |second| json!({ "data": [item(0, json!([1])), second] });
    let cases = [
        (json!({ "data": [item(0, json!([1]))] }), "1 for 2 texts"),
        (after_one(item(0, json!([1]))), "indexes"),
        (after_one(item(1, json!([1, 2]))), "different lengths"),
        (after_one(item(1, json!([1e300]))), "not finite"),
        (after_one(item(1, json!("AACAPw=="))), "expected a sequence"),
        (json!([]), "no `data`"),
        (
            json!({ "error": { "message": "no such model" } }),
            "no such model",
        ),
    ];
    for (reply, expected) in cases {
        let mock = Mock::start([ok(reply)]).await;
        let provider = mock.provider("m").build().unwrap();
        assert_says(provider.embed(&["a", "b"]).await.unwrap_err(), expected);
    }
}

#[tokio::test]
async fn the_environment_names_the_model_its_url_and_its_key() {
    let mock = Mock::start([one_vector()]).await;
    let variables = [
        ("GRAPH_EMBEDDING_MODEL", "small"),
        ("GRAPH_EMBEDDING_MODEL_URL", &mock.url),
        ("GRAPH_EMBEDDING_MODEL_KEY", KEY),
    ];
    let test = "embeddings::the_environment_names_the_model_its_url_and_its_key";
    if is_run_with(test, &variables).await {
        let provider = Provider::embeddings_from_env().unwrap().unwrap();
        return assert_eq!(provider.embed(&["a"]).await.unwrap(), [[0.5, 1.0]]);
    }
    assert_says(&mock.received()[0].head, KEY);
}

#[tokio::test]
async fn a_chat_model_in_the_environment_is_not_an_embedding_model() {
    let test = "embeddings::a_chat_model_in_the_environment_is_not_an_embedding_model";
    if is_run_with(test, &[("GRAPH_MODEL", "chat")]).await {
        assert!(Provider::embeddings_from_env().unwrap().is_none());
    }
}

#[tokio::test]
async fn a_url_without_a_model_is_a_mistake() {
    let mock = Mock::start([]).await;
    let test = "embeddings::a_url_without_a_model_is_a_mistake";
    if is_run_with(test, &[("GRAPH_EMBEDDING_MODEL_URL", &mock.url)]).await {
        assert_says(
            Provider::embeddings_from_env().unwrap_err(),
            "set GRAPH_EMBEDDING_MODEL",
        );
    }
}
