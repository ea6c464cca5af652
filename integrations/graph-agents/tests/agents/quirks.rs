//! A server that is known only by its URL shows what it wants by what it refuses.

use graph_agents::{Message, Model, ModelErrorKind, Provider, Request, Settings, ToolCall, json};
use serde_json::Value;

use crate::mock::{Answer, Mock, sent};
use crate::support::assert_says;
use crate::vendors::{Vendor, continued, question};

/// A server that refuses, in these words, each request that `is_refused`.
async fn refusing(is_refused: fn(&Value) -> bool, words: &'static str) -> Mock {
    Mock::judge(move |request| {
        if is_refused(&request.body) {
            Answer::refusal(words)
        } else {
            Answer::text(&[r#"{"value":1}"#])
        }
    })
    .await
}

fn limited() -> Request {
    Request::from("Hi").with_settings(Settings::new().max_tokens(9))
}

#[tokio::test]
async fn the_name_of_the_token_limit_is_learnt_once() {
    let new = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    let old = "Unrecognized request argument supplied: max_completion_tokens";
    for (mock, name, field) in [
        (
            refusing(|body| body["max_tokens"] == 9, new).await,
            "my-deployment",
            "max_completion_tokens",
        ),
        (
            refusing(|body| body["max_completion_tokens"] == 9, old).await,
            "azure::my-deployment",
            "max_tokens",
        ),
    ] {
        let model = mock.model(name).attempts(1);
        for _ in 0..2 {
            model.chat(&(), limited()).await.unwrap();
        }
        let limits = Vec::from_iter(
            mock.received()
                .iter()
                .map(|request| request.body[field].as_u64()),
        );
        assert_eq!(limits, [None, Some(9), Some(9)]);
    }
}

#[tokio::test]
async fn a_server_that_takes_no_schema_is_asked_for_json() {
    let words = "This response_format type is unavailable now";
    for (name, requests) in [("deepseek-flash", 3), ("deepseek::deepseek-flash", 2)] {
        let mock = refusing(
            |body| body["response_format"]["type"] != "json_object",
            words,
        )
        .await;
        let model = mock.model(name);
        assert_eq!(model.extract::<u8>(&(), "One?").await.unwrap(), 1);
        let mut raw = Request::from("One?");
        raw.schema = Some(json!({ "type": "object" }));
        model.chat(&(), raw).await.unwrap();

        assert_eq!(mock.received().len(), requests);
        for request in mock.received() {
            assert_eq!(
                request.body.to_string().matches("fits this schema").count(),
                1
            );
        }
    }
}

#[tokio::test]
async fn a_strict_server_gets_a_narrower_schema_and_an_old_one_no_stream_options() {
    let has_format = |body: &Value| body["response_format"].to_string().contains("uint8");
    let mock = refusing(
        has_format,
        "Invalid schema for response_format 'reply': 'uint8' is not a valid format.",
    )
    .await;
    assert_eq!(mock.model("m").extract::<u8>(&(), "One?").await.unwrap(), 1);
    assert_eq!(
        mock.received()[1].body["response_format"]["type"],
        "json_schema"
    );

    let mock = refusing(
        |body| body["stream_options"].is_object(),
        "Unknown parameter: 'stream_options'.",
    )
    .await;
    mock.model("m").chat(&(), "Hi").await.unwrap();
}

#[tokio::test]
async fn what_anothers_reply_lacks_is_added_at_once_for_a_known_name_and_on_refusal_for_an_alias() {
    let calls = ["a", "b"].map(|id| ToolCall::new("clock", json!({})).with_id(id));
    let request = continued(
        question(),
        &calls
            .into_iter()
            .fold(Message::assistant(""), Message::with_call),
    );
    for vendor in ["gemini-3", "deepseek"].map(Vendor::named) {
        for (name, requests) in [(vendor.name, 1), ("alias", 2)] {
            let mock = vendor.start().await;
            mock.model(name).chat(&(), request.clone()).await.unwrap();
            assert_eq!(mock.received().len(), requests, "{} as {name}", vendor.name);
        }
    }
}

#[tokio::test]
async fn a_refusal_that_no_other_form_mends_is_an_error_and_teaches_nothing() {
    let mock = refusing(
        |_| true,
        "'max_tokens' is not supported, nor is 'max_completion_tokens'",
    )
    .await;
    let model = mock.model("m");
    for _ in 0..2 {
        assert_eq!(
            model.chat(&(), limited()).await.unwrap_err().kind(),
            ModelErrorKind::Rejected
        );
    }
    let received = mock.received();
    assert_eq!((received.len(), &received[3].body), (6, &received[0].body));

    let mock = refusing(|_| true, "max_tokens is too large: 9").await;
    assert_says(
        mock.model("m").chat(&(), limited()).await.unwrap_err(),
        "too large",
    );
    assert_eq!(mock.received().len(), 1);
}

#[tokio::test]
async fn azure_gets_its_own_header_its_api_version_and_the_new_token_limit() {
    let deployment = "/openai/deployments/mine?api-version=2024-10-21";
    let classic = "/openai/deployments/mine/chat/completions?api-version=2024-10-21";
    for (name, path, key, route, has_api_key) in [
        (
            "azure::mine",
            "",
            "azure-key",
            "/openai/v1/chat/completions",
            true,
        ),
        (
            "azure::mine",
            "",
            "eyJ.entra.token",
            "/openai/v1/chat/completions",
            false,
        ),
        ("mine", deployment, "azure-key", classic, true),
    ] {
        // Azure opens with the verdicts of its filters, in a chunk that has no choice.
        let filters = json!({ "choices": [], "object": "", "prompt_filter_results": [] });
        let answer = Answer::events([filters, crate::mock::delta(json!({ "content": "Hi" }))]);
        let mock = Mock::start([answer.finish("stop")]).await;
        let provider = Provider::builder(name)
            .url(mock.url.replace("/v1", path))
            .key(key);
        assert_eq!(
            Model::new(provider.build().unwrap())
                .chat(&(), limited())
                .await
                .unwrap()
                .text(),
            "Hi"
        );

        let request = mock.received().remove(0);
        assert_says(&request.head, &format!("POST {route} HTTP"));
        assert_says(&request.head, &format!("authorization: Bearer {key}"));
        assert_eq!(
            request.head.contains(&format!("api-key: {key}")),
            has_api_key
        );
        assert_eq!(
            (
                &request.body["model"],
                &request.body["max_completion_tokens"]
            ),
            (&json!("mine"), &json!(9))
        );
    }
}

#[tokio::test]
async fn a_failed_call_is_marked_where_the_protocol_can_say_so() {
    let calls = ["a", "b"].map(|id| ToolCall::new("clock", json!({})).with_id(id));
    let mut request = continued(
        question(),
        &calls
            .into_iter()
            .fold(Message::assistant(""), Message::with_call),
    );
    let results = &sent("anthropic::m", request.clone()).await["messages"][2]["content"];
    assert_eq!(
        (results[0].get("is_error"), &results[1]["is_error"]),
        (None, &json!(true))
    );

    let bedrock = Vendor::named("bedrock");
    assert_eq!(
        sent(bedrock.name, request.clone()).await["messages"][2]["content"][1]["toolResult"]["status"],
        "error"
    );
    // Bedrock takes neither calls nor results once no tool is on offer.
    request.tools.clear();
    let mock = bedrock.start().await;
    mock.model(bedrock.name)
        .chat(&(), request.with_message(Message::user("So?")))
        .await
        .unwrap();
    assert_says(&mock.received()[0].body, "[clock returned] Error: stopped");
}
