//! One reply, as each provider streams it. Each reads 10 tokens, 4 of them cached, and writes 5.

use serde_json::{Value, json};

use crate::mock::{amazon_frame, delta, sse};

const WORDS: [&str; 2] = ["Voilà", ", ⏰."];
const OSLO: [&str; 2] = ["{\"city\":", "\"Oslo\"}"];
const ROME: &str = r#"{"city":"Rome"}"#;

pub const LONG_ID: &str = "chatcmpl-tool-0123456789abcdef0123456789abcdef";

fn usage() -> Value {
    json!({ "prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15, "prompt_tokens_details": { "cached_tokens": 4 } })
}

fn calls(ids: [&str; 2]) -> Vec<Value> {
    vec![
        json!({ "index": 0, "id": ids[0], "function": { "name": "clock", "arguments": OSLO[0] } }),
        json!({ "index": 0, "id": null, "function": { "name": null, "arguments": OSLO[1] } }),
        json!({ "index": 1, "id": ids[1], "function": { "name": "clock", "arguments": ROME } }),
    ]
}

fn chat(thoughts: &[Value], calls: Vec<Value>, last: Value) -> Vec<u8> {
    let words = WORDS.map(|word| json!({ "content": word }));
    let calls = calls
        .into_iter()
        .map(|call| json!({ "content": null, "tool_calls": [call] }));
    let deltas = thoughts
        .iter()
        .cloned()
        .chain(words)
        .chain(calls)
        .map(delta);
    let end =
        json!({ "choices": [{ "finish_reason": "tool_calls" }], "usage": null, "error": null });
    (sse(deltas.chain([end, last])) + "data: [DONE]\n\n").into()
}

pub fn openai() -> Vec<u8> {
    chat(
        &[json!({ "role": "assistant", "refusal": null })],
        calls(["call_a", "call_b"]),
        json!({ "choices": [], "usage": usage() }),
    )
}

/// As LiteLLM passes it on, with a choice in the chunk of the usage.
pub fn vllm() -> Vec<u8> {
    chat(
        &[],
        calls([LONG_ID, "functions.clock:1"]),
        json!({ "choices": [{ "delta": {} }], "usage": usage() }),
    )
}

pub fn deepseek() -> Vec<u8> {
    let thoughts = ["deep ", "thought"].map(|piece| json!({ "reasoning_content": piece }));
    let usage =
        json!({ "prompt_tokens": 10, "completion_tokens": 5, "prompt_cache_hit_tokens": 4 });
    chat(
        &thoughts,
        calls(["call_00_a", "call_01_b"]),
        json!({ "usage": usage }),
    )
}

pub fn groq() -> Vec<u8> {
    let thoughts = ["quick ", "thought"].map(|piece| json!({ "reasoning": piece }));
    chat(
        &thoughts,
        calls(["fc_a", "fc_b"]),
        json!({ "x_groq": { "usage": usage() } }),
    )
}

/// Its calls have no index, and its completion leaves out what the model thought.
pub fn gemini_chat() -> Vec<u8> {
    let call = |arguments: &str| json!({ "id": "", "function": { "name": "clock", "arguments": arguments } });
    let (mut first, mut usage) = (call(&OSLO.concat()), usage());
    first["extra_content"] = json!({ "google": { "thought_signature": "chat-signature" } });
    usage["completion_tokens"] = 2.into();
    chat(&[], vec![first, call(ROME)], json!({ "usage": usage }))
}

pub fn open_router() -> Vec<u8> {
    let details = [
        json!({ "type": "reasoning.text", "index": 0, "text": "routed ", "signature": "" }),
        json!({ "type": "reasoning.text", "index": 0, "text": "thought" }),
        json!({ "type": "reasoning.text", "index": 0, "signature": "routed-signature" }),
        json!({ "type": "reasoning.encrypted", "index": 1, "data": "routed-seal" }),
    ];
    let thoughts = details.map(|detail| json!({ "reasoning_details": [detail] }));
    let stream = chat(
        &thoughts,
        calls(["toolu_a", "toolu_b"]),
        json!({ "usage": usage() }),
    );
    [&b": OPENROUTER PROCESSING\n\n"[..], &stream].concat()
}

pub fn mistral() -> Vec<u8> {
    let thoughts = ["French ", "thought"]
        .map(|piece| json!({ "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": piece }] }] }));
    chat(
        &thoughts,
        calls(["abcdefgh1", "abcdefgh2"]),
        json!({ "usage": usage() }),
    )
}

pub fn responses() -> Vec<u8> {
    let item = |stage: &str, index: u8, item: &Value| json!({ "type": format!("response.output_item.{stage}"), "output_index": index, "item": item });
    let piece = |kind: &str, index: u8, piece: &str| json!({ "type": format!("response.{kind}.delta"), "output_index": index, "delta": piece });
    let call = |id: &str, arguments: &str| json!({ "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "clock", "arguments": arguments });
    let output = [
        json!({ "type": "reasoning", "id": "rs_1", "summary": [], "status": "completed", "encrypted_content": "openai-seal" }),
        json!({ "type": "message", "id": "msg_1", "phase": "commentary", "content": [{ "type": "output_text", "text": WORDS.concat() }] }),
        call("a", &OSLO.concat()),
        call("b", ROME),
    ];
    let usage = json!({ "input_tokens": 10, "output_tokens": 5, "input_tokens_details": { "cached_tokens": 4 } });
    let response =
        json!({ "status": "completed", "error": null, "output": output, "usage": usage });
    let events = [
        item("done", 0, &output[0]),
        piece("output_text", 1, WORDS[0]),
        piece("output_text", 1, WORDS[1]),
        item("done", 1, &output[1]),
        item("added", 2, &call("a", "")),
        piece("function_call_arguments", 2, OSLO[0]),
        piece("function_call_arguments", 2, OSLO[1]),
        item("done", 2, &output[2]),
        item("done", 3, &output[3]),
        json!({ "type": "response.completed", "response": response }),
    ];
    sse(events).into()
}

/// It thinks again between its text and its calls.
pub fn anthropic() -> Vec<u8> {
    let json_piece = |piece| json!({ "type": "input_json_delta", "partial_json": piece });
    let call = |id| json!({ "type": "tool_use", "id": id, "name": "clock", "input": {} });
    let thought = vec![
        json!({ "type": "thinking_delta", "thinking": "Hm." }),
        json!({ "type": "signature_delta", "signature": "claude-signature" }),
    ];
    let blocks = [
        (json!({ "type": "thinking", "thinking": "" }), thought),
        (
            json!({ "type": "text", "text": "" }),
            WORDS
                .map(|word| json!({ "type": "text_delta", "text": word }))
                .into(),
        ),
        (
            json!({ "type": "redacted_thinking", "data": "claude-seal" }),
            vec![],
        ),
        (call("toolu_a"), OSLO.map(json_piece).into()),
        (call("toolu_b"), vec![json_piece(ROME)]),
    ];
    let usage = json!({ "input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 1 });
    let mut events = vec![
        json!({ "type": "message_start", "message": { "usage": usage } }),
        json!({ "type": "ping" }),
    ];
    for (index, (block, deltas)) in blocks.into_iter().enumerate() {
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        events.extend(
            deltas.iter().map(
                |delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }),
            ),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({ "type": "message_delta", "delta": { "stop_reason": "tool_use" }, "usage": { "output_tokens": 5 } }));
    events.push(json!({ "type": "message_stop" }));
    sse(events).into()
}

/// Its lines end in CRLF.
pub fn gemini() -> Vec<u8> {
    let call = |city| json!({ "name": "clock", "args": { "city": city } });
    let parts = [
        json!({ "text": "Hm.", "thought": true }),
        json!({ "text": WORDS[0] }),
        json!({ "text": WORDS[1], "thoughtSignature": "text-signature" }),
        json!({ "functionCall": call("Oslo"), "thoughtSignature": "call-signature" }),
        json!({ "functionCall": call("Rome") }),
    ];
    let usage = json!({ "promptTokenCount": 10, "cachedContentTokenCount": 4, "candidatesTokenCount": 2, "thoughtsTokenCount": 3 });
    let events = parts.map(|part| json!({ "candidates": [{ "content": { "parts": [part] } }] }));
    let last = json!({ "candidates": [{ "finishReason": "STOP" }], "usageMetadata": usage });
    sse(events.into_iter().chain([last]))
        .replace('\n', "\r\n")
        .into()
}

pub fn interactions() -> Vec<u8> {
    let piece = |index: u8, delta: Value| json!({ "event_type": "step.delta", "index": index, "delta": delta });
    let call = |index: u8, id: &str| json!({ "event_type": "step.start", "index": index, "step": { "type": "function_call", "id": id, "name": "clock", "arguments": {} } });
    let arguments = |index, text: &str| {
        piece(
            index,
            json!({ "type": "arguments_delta", "arguments": text }),
        )
    };
    let usage = json!({ "total_input_tokens": 10, "total_cached_tokens": 4, "total_output_tokens": 2, "total_thought_tokens": 3 });
    let events = [
        piece(
            0,
            json!({ "type": "thought_signature", "signature": "step-signature" }),
        ),
        piece(1, json!({ "type": "text", "text": WORDS[0] })),
        piece(1, json!({ "type": "text", "text": WORDS[1] })),
        call(2, "a"),
        arguments(2, OSLO[0]),
        arguments(2, OSLO[1]),
        call(3, "b"),
        arguments(3, ROME),
        json!({ "event_type": "interaction.completed", "interaction": { "status": "requires_action", "usage": usage } }),
    ];
    sse(events).into()
}

pub fn bedrock() -> Vec<u8> {
    let piece = |index: u8, delta: Value| {
        (
            "contentBlockDelta",
            json!({ "contentBlockIndex": index, "delta": delta }),
        )
    };
    let call = |index: u8, id: &str| {
        (
            "contentBlockStart",
            json!({ "contentBlockIndex": index, "start": { "toolUse": { "toolUseId": id, "name": "clock" } } }),
        )
    };
    let input = |index, text: &str| piece(index, json!({ "toolUse": { "input": text } }));
    let events = [
        ("messageStart", json!({ "role": "assistant" })),
        piece(0, json!({ "reasoningContent": { "text": "Hm." } })),
        piece(
            0,
            json!({ "reasoningContent": { "signature": "bedrock-signature" } }),
        ),
        ("contentBlockStop", json!({ "contentBlockIndex": 0 })),
        piece(1, json!({ "text": WORDS[0] })),
        piece(1, json!({ "text": WORDS[1] })),
        call(2, "tooluse_a"),
        input(2, OSLO[0]),
        input(2, OSLO[1]),
        call(3, "tooluse_b"),
        input(3, ROME),
        ("messageStop", json!({ "stopReason": "tool_use" })),
        (
            "metadata",
            json!({ "usage": { "inputTokens": 6, "cacheReadInputTokens": 4, "outputTokens": 5 } }),
        ),
    ];
    events
        .iter()
        .flat_map(|(name, payload)| amazon_frame("event", name, payload))
        .collect()
}

/// It does not count cached tokens.
pub fn cohere() -> Vec<u8> {
    let calls =
        ["Oslo", "Rome"].map(|city| json!({ "name": "clock", "parameters": { "city": city } }));
    let response = json!({ "tool_calls": calls, "meta": { "tokens": { "input_tokens": 10.0, "output_tokens": 5.0 } } });
    let events = [
        json!({ "event_type": "stream-start" }),
        json!({ "event_type": "text-generation", "text": WORDS[0] }),
        json!({ "event_type": "text-generation", "text": WORDS[1] }),
        json!({ "event_type": "tool-calls-chunk", "tool_call_delta": { "index": 0, "name": "clock" } }),
        json!({ "event_type": "tool-calls-generation", "tool_calls": calls }),
        json!({ "event_type": "stream-end", "finish_reason": "COMPLETE", "response": response }),
    ];
    events.map(|event| format!("{event}\n")).concat().into()
}
