//! A tool round trip in each provider's wire format.

use graph_agents::{Message, Model, Provider, Request, Settings, ToolCall, Usage, json, tool};
use serde_json::Value;

use crate::mock::{Answer, Mock, response};
use crate::support::{Heard, assert_says};

/// Tells the time.
#[tool]
async fn clock(city: String) -> String {
    format!("noon in {city}")
}

/// Returns the reply, and the request that then carried it back with its results.
async fn round_trip(name: &str, path: &str, answer: Answer) -> (Message, Value) {
    let mock = Mock::start([answer.clone(), answer]).await;
    let model = mock.model(name);
    let mut request = Request::from("Time?")
        .with_prompt("Be brief.")
        .with_tool(clock::tool().spec());
    let reply = model.chat(&(), request.clone()).await.unwrap();
    assert_eq!(reply.usage(), Usage::new(7, 2));

    // As after a checkpoint.
    request
        .messages
        .push(serde_json::from_value(json!(reply)).unwrap());
    request.messages.extend(
        reply
            .calls()
            .iter()
            .map(|call| Message::tool_result(call, "noon")),
    );
    model.chat(&(), request).await.unwrap();
    let second = mock.received().remove(1);
    assert_says(second.head, &format!("POST {path} HTTP"));
    (reply, second.body)
}

#[tokio::test]
async fn openai() {
    let answer = Answer::call("clock", &["{\"city\":", "\"Oslo\"}"]);
    let (reply, sent) = round_trip("m", "/v1/chat/completions", answer).await;
    assert_eq!(
        reply.calls(),
        [ToolCall::new("clock", json!({ "city": "Oslo" })).with_id("c1")]
    );
    assert_eq!(
        sent["tools"][0]["function"]["description"],
        "Tells the time."
    );
    assert_eq!(
        sent["messages"][0],
        json!({ "role": "system", "content": "Be brief." })
    );
    assert_eq!(
        sent["messages"][2]["tool_calls"][0]["function"]["arguments"],
        r#"{"city":"Oslo"}"#
    );
    assert_eq!(
        sent["messages"][3],
        json!({ "role": "tool", "content": "noon", "tool_call_id": "c1" })
    );
}

fn anthropic_answer() -> Answer {
    let start = |block| json!({ "type": "content_block_start", "content_block": block });
    let delta = |delta| json!({ "type": "content_block_delta", "delta": delta });
    let stop = || json!({ "type": "content_block_stop" });
    Answer::events([
        json!({ "type": "message_start", "message": { "usage": { "input_tokens": 7 } } }),
        start(json!({ "type": "thinking", "thinking": "" })),
        delta(json!({ "type": "thinking_delta", "thinking": "Hm." })),
        delta(json!({ "type": "signature_delta", "signature": "signed" })),
        stop(),
        start(json!({ "type": "tool_use", "id": "t1", "name": "clock" })),
        delta(json!({ "type": "input_json_delta", "partial_json": "{\"city\":\"Oslo\"}" })),
        stop(),
        json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 2 } }),
        json!({ "type": "message_stop" }),
    ])
}

#[tokio::test]
async fn anthropic_gets_its_signed_reasoning_back() {
    let (_, sent) = round_trip("anthropic::m", "/v1/messages", anthropic_answer()).await;
    assert_eq!(
        (&sent["model"], &sent["system"]),
        (&json!("m"), &json!("Be brief."))
    );
    assert_eq!(
        sent["messages"][1]["content"],
        json!([
            { "type": "thinking", "thinking": "Hm.", "signature": "signed" },
            { "type": "tool_use", "id": "t1", "name": "clock", "input": { "city": "Oslo" } },
        ])
    );
    assert_eq!(sent["messages"][2]["content"][0]["tool_use_id"], "t1");
}

#[tokio::test]
async fn one_providers_reasoning_goes_to_no_other() {
    let (reply, _) = round_trip("anthropic::m", "/v1/messages", anthropic_answer()).await;
    let mock = Mock::start([]).await;
    mock.model("gemini::m")
        .chat(&(), vec![Message::user("Time?"), reply])
        .await
        .unwrap_err();
    let sent = mock.received()[0].body.to_string();
    assert!(sent.contains("Oslo") && !sent.contains("signed"), "{sent}");
}

#[tokio::test]
async fn gemini_gets_its_signature_back_and_all_results_in_one_turn() {
    let call = |city| json!({ "name": "clock", "args": { "city": city } });
    let parts = json!([
        { "functionCall": call("Oslo"), "thoughtSignature": "signed" },
        { "functionCall": call("Rome") },
    ]);
    let answer = Answer::events([json!({
        "candidates": [{ "content": { "parts": parts }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 7, "candidatesTokenCount": 2 },
    })]);
    let (_, sent) = round_trip(
        "gemini::m",
        "/v1/models/m:streamGenerateContent?alt=sse",
        answer,
    )
    .await;
    assert_eq!(sent["contents"][1]["parts"], parts);
    let results = sent["contents"][2]["parts"].as_array().unwrap();
    assert_eq!(
        results
            .iter()
            .map(|part| &part["functionResponse"]["name"])
            .collect::<Vec<_>>(),
        ["clock"; 2]
    );
}

#[tokio::test]
async fn ollama_gets_every_result_and_the_schema() {
    let mock = Mock::start([Answer::text(&[r#"{"value":1}"#])]).await;
    let provider = Provider::builder("ollama::m").url(mock.url.trim_end_matches("/v1"));
    let calls = ["a", "b"].map(|id| ToolCall::new("clock", json!({})).with_id(id));
    let history = vec![
        calls
            .iter()
            .cloned()
            .fold(Message::assistant(""), Message::with_call),
        Message::tool_result(&calls[0], "noon"),
        Message::tool_result(&calls[1], "dusk"),
    ];
    let model = Model::new(provider.build().unwrap());
    assert_eq!(model.extract::<u8>(&(), history).await.unwrap(), 1);

    let sent = mock.received().remove(0);
    assert_says(sent.head, "POST /v1/chat/completions");
    assert_eq!(sent.body["model"], "m");
    assert_eq!(sent.body["messages"][2]["content"], "noon");
    assert_eq!(sent.body["messages"][3]["content"], "dusk");
    assert_eq!(sent.body["response_format"]["type"], "json_schema");
}

#[tokio::test]
async fn openais_responses_get_their_reasoning_back_and_ask_for_no_summary() {
    let done = |index, item| json!({ "type": "response.output_item.done", "output_index": index, "item": item });
    let usage = json!({ "input_tokens": 7, "output_tokens": 2, "total_tokens": 9 });
    let answer = Answer::events([
        done(
            0,
            json!({ "type": "reasoning", "encrypted_content": "signed" }),
        ),
        done(
            1,
            json!({ "type": "function_call", "call_id": "c1", "name": "clock", "arguments": "{}" }),
        ),
        json!({ "type": "response.completed", "response": response("completed", json!({ "usage": usage })) }),
    ]);
    let (_, sent) = round_trip("openai_resp::m", "/v1/responses", answer).await;
    assert_eq!(sent["input"][2]["encrypted_content"], "signed");
    assert_eq!(sent["input"][4]["call_id"], "c1");
    assert_eq!(sent["reasoning"], Value::Null);
}

#[tokio::test]
async fn tokens_stream_and_settings_are_sent() {
    let mock = Mock::start([Answer::words(&["Hé", "llo"]).finish("length")]).await;
    let settings = Settings::new()
        .temperature(0.5)
        .top_p(0.9)
        .max_tokens(2)
        .seed(1)
        .stop("END");
    let heard = Heard::default();
    let reply = mock
        .model("m")
        .chat(&heard, Request::from("Hi").with_settings(settings))
        .await
        .unwrap();
    assert_eq!(heard.tokens(), ["Hé", "llo"]);
    assert_eq!((reply.text(), reply.is_truncated()), ("Héllo", true));
    let sent = &mock.received()[0].body;
    let sent = ["temperature", "top_p", "max_tokens", "seed", "stop"].map(|key| &sent[key]);
    assert_eq!(json!(sent), json!([0.5, 0.9, 2, 1, ["END"]]));
}
