//! Where providers differ: what each refuses to be sent, and how each says no.

use graph_agents::{
    Message, ModelErrorKind as Kind, Request, Settings, ToolCall, ToolSpec, Usage, json,
};
use serde_json::Value;

use crate::mock::{Answer, Mock, delta, first_error, response};
use crate::support::assert_says;

async fn sent(name: &str, request: impl Into<Request>) -> Value {
    let mock = Mock::start([]).await;
    mock.model(name).chat(&(), request).await.unwrap_err();
    mock.received().remove(0).body
}

fn gemini(reason: &str) -> Answer {
    let usage = json!({ "promptTokenCount": 7, "thoughtsTokenCount": 50 });
    Answer::events([json!({ "candidates": [{ "finishReason": reason }], "usageMetadata": usage })])
}

fn anthropic(reason: &str) -> Answer {
    Answer::events([
        json!({ "type": "message_delta", "delta": { "stop_reason": reason } }),
        json!({ "type": "message_stop" }),
    ])
}

#[tokio::test]
async fn a_refusal_or_a_broken_reply_is_an_error_that_gives_the_reason() {
    let ended = |status: &str, fields| json!({ "type": format!("response.{status}"), "response": response(status, fields) });
    let refusal = Answer::events(["I can", "not."].map(|piece| delta(json!({ "refusal": piece }))));
    let refused = [
        json!({ "type": "response.refusal.delta", "delta": "No." }),
        ended("completed", json!({})),
    ];
    let filtered = ended(
        "incomplete",
        json!({ "incomplete_details": { "reason": "content_filter" } }),
    );
    let failed = ended(
        "failed",
        json!({ "error": { "code": "server_error", "message": "oops" } }),
    );
    let blocked = json!({ "promptFeedback": { "blockReason": "PROHIBITED_CONTENT" } });
    for (name, answer, kind, reason) in [
        ("m", refusal.finish("stop"), Kind::Rejected, "I cannot."),
        (
            "m",
            Answer::words(&["Hal"]).finish("error"),
            Kind::Server,
            "with error",
        ),
        (
            "openai_resp::m",
            Answer::events(refused),
            Kind::Rejected,
            "No.",
        ),
        (
            "openai_resp::m",
            Answer::events([filtered]),
            Kind::Rejected,
            "content_filter",
        ),
        (
            "openai_resp::m",
            Answer::events([failed]),
            Kind::Server,
            "oops",
        ),
        (
            "anthropic::m",
            anthropic("refusal"),
            Kind::Rejected,
            "refusal",
        ),
        (
            "anthropic::m",
            anthropic("schema_enforcement_failed"),
            Kind::InvalidReply,
            "schema_enforcement",
        ),
        (
            "gemini::m",
            Answer::events([blocked]),
            Kind::Rejected,
            "PROHIBITED_CONTENT",
        ),
        ("gemini::m", gemini("SAFETY"), Kind::Rejected, "SAFETY"),
        (
            "gemini::m",
            gemini("MALFORMED_FUNCTION_CALL"),
            Kind::InvalidReply,
            "MALFORMED",
        ),
    ] {
        let error = first_error(name, answer).await;
        assert_eq!(error.kind(), kind, "{error}");
        assert_says(error, reason);
    }
}

#[tokio::test]
async fn other_endings_give_a_reply() {
    for (name, answer, truncated, usage) in [
        (
            "m",
            Answer::words(&["Hi"]).finish("eos_token"),
            false,
            Usage::new(7, 2),
        ),
        (
            "anthropic::m",
            anthropic("model_context_window_exceeded"),
            true,
            Usage::default(),
        ),
        ("gemini::m", gemini("MAX_TOKENS"), true, Usage::new(7, 50)),
        ("gemini::m", gemini("CONTINUATION"), true, Usage::new(7, 50)),
    ] {
        let mock = Mock::start([answer]).await;
        let reply = mock.model(name).chat(&(), "Hi").await.unwrap();
        assert_eq!((reply.is_truncated(), reply.usage()), (truncated, usage));
    }
}

#[tokio::test]
async fn anthropic_gets_no_blank_text_and_only_plain_distinct_ids() {
    let lap = |id| {
        let call = ToolCall::new("clock", json!({})).with_id(id);
        [
            Message::assistant("\n\n").with_call(call.clone()),
            Message::tool_result(&call, "noon"),
        ]
    };
    let opening = [
        Message::system(""),
        Message::user(" "),
        Message::user("Time?"),
    ];
    let laps = ["call#clock#0", "call_1", "kept", "kept"]
        .into_iter()
        .flat_map(lap);
    let body = sent(
        "anthropic::m",
        Request::new(opening.into_iter().chain(laps)),
    )
    .await;

    assert_eq!(
        (body.get("system"), &body["messages"][0]["content"]),
        (None, &json!("Time?"))
    );
    let blocks = body["messages"].as_array().unwrap()[1..]
        .iter()
        .map(|turn| &turn["content"][0]);
    let ids: Vec<_> = blocks
        .map(|block| block.get("id").unwrap_or(&block["tool_use_id"]))
        .collect();
    assert_eq!(
        ids,
        [
            "call_1", "call_1", "call_2", "call_2", "kept", "kept", "call_4", "call_4"
        ]
    );
}

#[tokio::test]
async fn a_tool_is_not_taken_for_the_providers_own_of_that_name() {
    let spec = |name| ToolSpec::new(name, "Ours.", json!({ "type": "object" }));
    let offer = |name| Request::from("Hi").with_tool(&spec(name));
    assert_says(sent("openai_resp::m", offer("web_search")).await, "Ours.");
    assert_says(sent("gemini::m", offer("googleSearch")).await, "Ours.");

    let block = json!({ "type": "tool_use", "id": "t1", "name": "web_search_" });
    let answer = Answer::events([
        json!({ "type": "content_block_start", "content_block": block }),
        json!({ "type": "content_block_stop" }),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" } }),
        json!({ "type": "message_stop" }),
    ]);
    let mock = Mock::start([answer]).await;
    let reply = mock
        .model("anthropic::m")
        .chat(&(), offer("web_search"))
        .await
        .unwrap();
    assert_eq!(reply.calls()[0].name(), "web_search");
    assert_eq!(
        mock.received()[0].body["tools"],
        json!([{ "name": "web_search_", "description": "Ours.", "input_schema": { "type": "object" } }])
    );
}

#[tokio::test]
async fn nothing_is_asked_for_that_some_models_refuse() {
    assert_eq!(sent("gemini::m", "Hi").await.get("generationConfig"), None);
    let seeded = Request::from("Hi").with_settings(Settings::new().seed(1));
    assert_eq!(sent("openai_resp::m", seeded).await.get("seed"), None);
}

#[tokio::test]
async fn a_compatible_server_gets_the_models_whole_name() {
    let body = sent("qwen-max", "Hi").await;
    assert_eq!(
        (&body["model"], body.get("reasoning_effort")),
        (&json!("qwen-max"), None)
    );
}
