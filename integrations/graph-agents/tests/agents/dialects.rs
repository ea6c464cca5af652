//! Where providers differ: what each refuses to be sent, and how each says no.

use graph_agents::{
    Message, Model, ModelErrorKind as Kind, Request, Settings, ToolCall, ToolSpec, Usage, json,
};

use crate::mock::{Answer, Mock, delta, first_error, response, sent};
use crate::support::assert_says;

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
    let mut thought = Usage::new(7, 50);
    thought.reasoning = 50;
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
            Usage::unknown(),
        ),
        ("gemini::m", gemini("MAX_TOKENS"), true, thought),
        ("gemini::m", gemini("CONTINUATION"), true, thought),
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

    let block = json!({ "type": "tool_use", "id": "t1", "name": "web_search" });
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
        json!([{ "name": "web_search", "description": "Ours.", "input_schema": { "type": "object" } }])
    );
}

#[tokio::test]
async fn nothing_is_asked_for_that_some_models_refuse() {
    assert_eq!(sent("gemini::m", "Hi").await.get("generationConfig"), None);
    let seeded = Request::from("Hi").with_settings(Settings::new().seed(1));
    assert_eq!(sent("openai_resp::m", seeded).await.get("seed"), None);
}

#[tokio::test]
async fn a_models_name_is_sent_whole() {
    for prefix in [
        "",
        "openai::",
        "openai_resp::",
        "anthropic::",
        "gemini_ix::",
        "mistral::",
        "zai::",
        "baidu::",
    ] {
        for model in [
            "qwen3-max",
            "mistral-medium",
            "gpt-5-high",
            "openai/o3-mini-high",
        ] {
            let body = sent(&format!("{prefix}{model}"), "Hi").await;
            assert_eq!(body["model"], model);
            assert!(
                !body.to_string().contains("effort") && !body.to_string().contains("thinking"),
                "{body}"
            );
        }
    }
    for (name, path) in [
        (
            "gemini::gemini-3-pro-high",
            "models/gemini-3-pro-high:streamGenerateContent?v=1&alt=sse",
        ),
        (
            "gemini::a b?c#d",
            "models/a%20b%3Fc%23d:streamGenerateContent?v=1&alt=sse",
        ),
        (
            "bedrock_api::arn:aws:p/m-max",
            "model/arn%3Aaws%3Ap%2Fm-max/converse-stream?v=1",
        ),
    ] {
        let mock = Mock::start([]).await;
        let provider = mock
            .provider(name)
            .url(format!("{}?v=1", mock.url))
            .build()
            .unwrap();
        Model::new(provider).chat(&(), "Hi").await.unwrap_err();
        assert_says(&mock.received()[0].head, &format!("POST /v1/{path} HTTP"));
    }
}

#[tokio::test]
async fn a_finish_reason_gives_a_complete_reply_only_if_it_means_success() {
    let (complete, cut) = (Ok(false), Ok(true));
    for (reasons, expected) in [
        (
            "stop,eos,eos_token,end_turn,stop_sequence,STOP,COMPLETE,normal,function_call",
            complete,
        ),
        (
            "length,model_length,max_tokens,model_context_window_exceeded,repetition,pause_turn",
            cut,
        ),
        (
            "sensitive,content_filter: PROHIBITED_CONTENT,guardrail_intervened,recitation",
            Err(Kind::Rejected),
        ),
        (
            "abort,aborted,network_error,insufficient_system_resource,cancelled",
            Err(Kind::Server),
        ),
        (
            "function_call_filter: MALFORMED_FUNCTION_CALL,UNEXPECTED_TOOL_CALL,OTHER,stop_early",
            Err(Kind::InvalidReply),
        ),
    ] {
        for reason in reasons.split(',') {
            // A later word of success changes nothing.
            let ended =
                json!({ "choices": [{ "delta": { "content": "Hal" }, "finish_reason": reason }] });
            let mock = Mock::start([Answer::events([ended]).finish("stop")]).await;
            let reply = mock.model("m").attempts(1).chat(&(), "Hi").await;
            reply
                .iter()
                .for_each(|reply| assert_eq!(reply.text(), "Hal"));
            let reply = reply.inspect_err(|error| assert_says(error, reason));
            assert_eq!(
                reply
                    .map(|reply| reply.is_truncated())
                    .map_err(|error| error.kind()),
                expected,
                "{reason}"
            );
        }
    }
    let masked =
        json!({ "finish_reason": "stop", "native_finish_reason": "MALFORMED_FUNCTION_CALL" });
    assert_says(
        first_error("m", Answer::events([json!({ "choices": [masked] })])).await,
        "MALFORMED",
    );
}
