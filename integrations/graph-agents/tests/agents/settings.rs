//! Reasoning effort, prompt caching, extra headers and fields, and what usage shows.

use graph_agents::{
    Effort, Model, ModelErrorKind, Provider, ProviderBuilder, Request, Settings, Usage, json,
};
use serde_json::Value;

use crate::mock::{Answer, Mock, Received, delta, sent};
use crate::support::assert_says;
use crate::vendors::question;

async fn received(name: &str, set_up: impl FnOnce(ProviderBuilder) -> ProviderBuilder) -> Received {
    let mock = Mock::start([]).await;
    let model = Model::new(set_up(mock.provider(name)).build().unwrap());
    model.chat(&(), question()).await.unwrap_err();
    mock.received().remove(0)
}

#[tokio::test]
async fn effort_is_sent_in_each_providers_terms() {
    let budget = |tokens: u32| json!({ "type": "enabled", "budget_tokens": tokens });
    let (gemini, bedrock) = (
        "/generationConfig/thinkingConfig",
        "/additionalModelRequestFields",
    );
    for (name, effort, pointer, expected) in [
        ("m", Effort::XHigh, "/reasoning_effort", json!("xhigh")),
        (
            "deepseek::m",
            Effort::None,
            "/thinking/type",
            json!("disabled"),
        ),
        (
            "openai_resp::m",
            Effort::Low,
            "/reasoning",
            json!({ "effort": "low" }),
        ),
        (
            "anthropic::claude-sonnet-4-6",
            Effort::Max,
            "/output_config/effort",
            json!("max"),
        ),
        (
            "anthropic::claude-fable-5-1",
            Effort::Low,
            "/thinking",
            json!({ "type": "adaptive" }),
        ),
        (
            "anthropic::claude-opus-4-20250514",
            Effort::High,
            "/thinking",
            budget(24_000),
        ),
        (
            "anthropic::claude-3-7-sonnet-latest",
            Effort::Medium,
            "/thinking",
            budget(8000),
        ),
        (
            "anthropic::claude-opus-5",
            Effort::None,
            "/thinking/type",
            json!("disabled"),
        ),
        (
            "gemini::gemini-2.5-flash",
            Effort::None,
            gemini,
            json!({ "thinkingBudget": 0 }),
        ),
        (
            "gemini::gemini-3.1-pro",
            Effort::Max,
            gemini,
            json!({ "thinkingLevel": "HIGH" }),
        ),
        (
            "gemini_ix::m",
            Effort::Low,
            "/generation_config/thinking_level",
            json!("low"),
        ),
        (
            "bedrock_api::us.anthropic.claude-haiku-4-5-20251001-v1:0",
            Effort::Low,
            bedrock,
            json!({ "thinking": budget(1024) }),
        ),
    ] {
        let body = sent(
            name,
            Request::from("Hi").with_settings(Settings::new().effort(effort)),
        )
        .await;
        assert_eq!(body.pointer(pointer), Some(&expected), "{body}");
    }
    let tight =
        Request::from("Hi").with_settings(Settings::new().effort(Effort::High).max_tokens(4000));
    assert_eq!(
        sent("anthropic::claude-haiku-4-5", tight).await["thinking"],
        budget(3000)
    );
}

#[tokio::test]
async fn claude_may_write_as_much_as_it_can() {
    for (name, limit) in [
        ("claude-3-haiku-20240307", 4096),
        ("claude-3-5-sonnet-latest", 8192),
        ("claude-opus-4-1-20250805", 32_000),
        ("claude-opus-4-6", 64_000),
        ("claude-sonnet-4-20250514", 64_000),
        ("claude-opus-5", 128_000),
        ("m", 64_000),
    ] {
        assert_eq!(
            sent(&format!("anthropic::{name}"), "Hi").await["max_tokens"],
            limit,
            "{name}"
        );
    }
}

#[tokio::test]
async fn caching_is_asked_for_only_where_it_must_be_and_is_never_turned_off() {
    let (ephemeral, point) = (
        json!({ "type": "ephemeral" }),
        json!({ "cachePoint": { "type": "default" } }),
    );
    for (name, pointer, expected) in [
        ("anthropic::m", "/cache_control", &ephemeral),
        (
            "open_router::anthropic/claude-opus-5",
            "/cache_control",
            &ephemeral,
        ),
        ("bedrock_api::amazon.nova-pro-v1:0", "/system/1", &point),
        (
            "bedrock_api::anthropic.claude-opus-5",
            "/messages/0/content/1",
            &point,
        ),
    ] {
        assert!(
            !received(name, |plain| plain)
                .await
                .body
                .to_string()
                .contains("cache")
        );
        assert_eq!(
            received(name, ProviderBuilder::cache_prompts)
                .await
                .body
                .pointer(pointer),
            Some(expected)
        );
    }
    for name in [
        "gpt-5.6",
        "openai::gpt-5.6",
        "openai_resp::gpt-6",
        "gemini::m",
        "bedrock_api::meta.llama3",
    ] {
        assert!(
            !received(name, ProviderBuilder::cache_prompts)
                .await
                .body
                .to_string()
                .contains("cache")
        );
    }
}

#[tokio::test]
async fn extra_headers_and_fields_are_added_or_take_the_place_of_ours() {
    let request = received("anthropic::m", |builder| {
        builder
            .header("Anthropic-Version", "2030-01-01")
            .header("anthropic-beta", "one")
            .header("anthropic-beta", "two")
    });
    let head = request.await.head;
    let headers = Vec::from_iter(head.lines().filter(|line| line.starts_with("anthropic-")));
    assert_eq!(
        headers,
        [
            "anthropic-version: 2030-01-01",
            "anthropic-beta: one",
            "anthropic-beta: two"
        ]
    );

    let request = received("m", |builder| {
        builder
            .extra_body(json!({ "stream_options": { "more": 1 }, "top_k": 5 }))
            .extra_body(json!({ "tools": null }))
    });
    let body = request.await.body;
    assert_eq!(
        body["stream_options"],
        json!({ "include_usage": true, "more": 1 })
    );
    assert_eq!((&body["top_k"], body.get("tools")), (&json!(5), None));
}

#[tokio::test]
async fn a_headers_value_reaches_no_error() {
    let mock = Mock::start([Answer::status(401, "", "bad token made-up-token")]).await;
    let builder = mock
        .provider("m")
        .header("authorization", "Token made-up-token");
    let error = Model::new(builder.clone().build().unwrap())
        .chat(&(), "Hi")
        .await
        .unwrap_err();
    assert_says(error, "bad token [redacted]");
    assert_eq!(mock.received()[0].head.matches("authorization").count(), 1);

    for (builder, fault) in [
        (
            builder.clone().header("x-key", "made-up\r\nhost: other"),
            "the header `x-key` holds a line break",
        ),
        (
            builder.clone().header("x-key: made-up", ""),
            "a header's name",
        ),
        (builder.extra_body(json!("made-up")), "not a JSON object"),
        (Provider::builder("ollama::"), "name is empty"),
    ] {
        let error = builder.build().unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::Setup);
        assert!(!error.to_string().contains("made-up"), "{error}");
        assert_says(error, fault);
    }
}

async fn usage(name: &str, events: impl IntoIterator<Item = Value>) -> Usage {
    let mock = Mock::start([Answer::events(events).then("data: [DONE]\n\n")]).await;
    mock.model(name).chat(&(), "Hi").await.unwrap().usage()
}

#[tokio::test]
async fn usage_shows_cached_and_reasoning_tokens() {
    let (read, written) = (
        json!({ "cached_tokens": 4, "cache_write_tokens": 2 }),
        json!({ "reasoning_tokens": 3 }),
    );
    let chat = |completion: u8| {
        json!({ "usage": {
            "prompt_tokens": 10, "completion_tokens": completion, "total_tokens": 15,
            "prompt_tokens_details": read, "completion_tokens_details": written,
        } })
    };
    let counts = json!({ "input_tokens": 10, "output_tokens": 5, "input_tokens_details": read, "output_tokens_details": written });
    let responses = json!({ "type": "response.completed", "response": { "usage": counts } });
    let counts = json!({
        "input_tokens": 4, "cache_read_input_tokens": 4, "cache_creation_input_tokens": 2,
        "output_tokens": 5, "output_tokens_details": { "thinking_tokens": 3 },
    });
    let anthropic =
        json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" }, "usage": counts });
    for usage in [
        usage("m", [chat(5)]).await,
        // xAI leaves its reasoning out of the completion.
        usage("grok-4", [chat(2)]).await,
        usage("openai_resp::m", [responses]).await,
        usage(
            "anthropic::m",
            [anthropic, json!({ "type": "message_stop" })],
        )
        .await,
    ] {
        assert_eq!(
            json!(usage + usage),
            json!({ "input": 20, "output": 10, "cached": 8, "cache_written": 4, "reasoning": 6 })
        );
    }
}

#[tokio::test]
async fn unknown_usage_is_not_zero() {
    let zero = usage(
        "m",
        [json!({ "usage": { "prompt_tokens": 0, "completion_tokens": 0 } })],
    )
    .await;
    let unknown = usage("m", [delta(json!({ "content": "Hi" }))]).await;
    assert_eq!((zero, unknown), (Usage::default(), Usage::unknown()));
    assert_eq!(
        format!("{zero:?} {unknown:?}"),
        "Usage { input: 0, output: 0 } Usage { input: 0, output: 0, unreported: 1 }"
    );
    assert_eq!(json!(zero), json!({ "input": 0, "output": 0 }));
}
