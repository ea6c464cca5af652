//! What a provider needs back goes to that provider only, and only while it is valid.

use graph_agents::{Effort, Message, Request, Settings, ToolSpec, json};
use serde_json::Value;

use crate::mock::{Answer, Mock, delta, sent};
use crate::support::assert_says;
use crate::vendors::{VENDORS, Vendor, continued, question};

/// Returns the reply, and the body of the request that was accepted.
async fn ask(mock: &Mock, name: &str, request: &Request) -> (Message, Value) {
    let reply = mock.model(name).chat(&(), request.clone()).await.unwrap();
    (reply, mock.received().pop().unwrap().body)
}

#[tokio::test]
async fn a_conversation_moves_between_any_two_providers_and_back() {
    for first in VENDORS {
        let home = first.start().await;
        let begun = continued(question(), &ask(&home, first.name, &question()).await.0);
        for second in VENDORS {
            // Even the same model is another provider at another address.
            let away = second.start().await;
            let reply = ask(&away, second.name, &begun).await.0;
            let seen = json!(Vec::from_iter(
                away.received().into_iter().map(|request| request.body)
            ))
            .to_string();
            assert!(seen.contains("Rome") && seen.contains("noon"), "{seen}");
            // An id is no secret, so it is replaced only where it would be refused.
            let mut secrets = first
                .private
                .iter()
                .filter(|private| !private.starts_with("chatcmpl"));
            assert!(
                !secrets.any(|private| seen.contains(private)),
                "{} to {}: {seen}",
                first.name,
                second.name
            );

            let back = ask(&home, first.name, &continued(begun.clone(), &reply))
                .await
                .1;
            first
                .private
                .iter()
                .for_each(|private| assert_says(&back, private));
        }
    }
}

#[tokio::test]
async fn a_provider_takes_its_own_replies_at_the_first_request() {
    for vendor in VENDORS {
        let mock = vendor.start().await;
        let request = continued(question(), &ask(&mock, vendor.name, &question()).await.0);
        ask(&mock, vendor.name, &request).await;
        assert_eq!(mock.received().len(), 2, "{}", vendor.name);
    }
}

#[tokio::test]
async fn at_a_gateway_reasoning_stays_within_a_family_of_models() {
    let vendor = Vendor::named("anthropic/");
    let mock = vendor.start().await;
    let request = continued(question(), &ask(&mock, vendor.name, &question()).await.0);
    for (name, expected) in [
        ("anthropic/claude-sonnet-5", true),
        ("google/gemini-3-pro", false),
    ] {
        assert_eq!(
            ask(&mock, name, &request)
                .await
                .1
                .to_string()
                .contains("routed-seal"),
            expected
        );
    }
}

#[tokio::test]
async fn an_answer_keeps_its_reasoning_even_if_that_is_empty() {
    for thought in ["Hm.", ""] {
        let answer = Answer::events([delta(
            json!({ "reasoning_content": thought, "content": "Noon." }),
        )]);
        let mock = Mock::start(vec![answer.finish("stop"); 2]).await;
        let reply = ask(&mock, "m", &question()).await.0;
        let body = ask(
            &mock,
            "m",
            &question()
                .with_message(reply)
                .with_message(Message::user("Sure?")),
        )
        .await
        .1;
        assert_eq!(
            body["messages"][2],
            json!({ "role": "assistant", "content": "Noon.", "reasoning_content": thought })
        );
    }
}

/// The types of the blocks in each of the assistant's messages.
fn blocks(body: &Value) -> Vec<String> {
    let replies = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|message| message["role"] == "assistant");
    let kinds = |reply: &Value| {
        Vec::from_iter(
            reply["content"]
                .as_array()
                .unwrap()
                .iter()
                .map(|block| block["type"].as_str().unwrap()),
        )
        .join(" ")
    };
    replies.map(kinds).collect()
}

const WITH_THINKING: &str = "thinking text redacted_thinking tool_use tool_use";
const WITHOUT: &str = "text tool_use tool_use";

#[tokio::test]
async fn claudes_thinking_is_sent_only_after_what_it_first_followed() {
    let vendor = Vendor::named("anthropic::");
    let mock = vendor.start().await;
    let mut talk = question();
    for _ in 0..2 {
        talk = continued(talk.clone(), &ask(&mock, vendor.name, &talk).await.0);
    }
    assert_eq!(
        blocks(&ask(&mock, vendor.name, &talk).await.1),
        [WITH_THINKING; 2]
    );

    let edited = |at: usize| {
        let mut talk = talk.clone();
        talk.messages[at] = talk.messages[at].clone().with_text("Changed.");
        talk
    };
    let more_tools = talk.clone().with_tool(&ToolSpec::new(
        "map",
        "Finds a city.",
        json!({ "type": "object" }),
    ));
    for (changed, expected) in [
        (edited(0), [WITHOUT, WITHOUT]),
        (edited(1), [WITHOUT, WITHOUT]),
        (more_tools, [WITHOUT, WITHOUT]),
        (
            talk.clone().with_message(Message::system("Be kind.")),
            [WITHOUT, WITHOUT],
        ),
        (
            edited(2),
            ["thinking redacted_thinking text tool_use tool_use", WITHOUT],
        ),
        (edited(3), [WITH_THINKING, WITHOUT]),
        (edited(6), [WITH_THINKING, WITH_THINKING]),
    ] {
        let (reply, body) = ask(&mock, vendor.name, &changed).await;
        assert_eq!(blocks(&body), expected);
        // What it thinks after the change is valid from then on.
        let body = ask(&mock, vendor.name, &continued(changed, &reply)).await.1;
        assert_eq!(blocks(&body), [expected[0], expected[1], WITH_THINKING]);
    }
}

#[tokio::test]
async fn a_turn_that_began_without_thinking_is_finished_without_a_budget() {
    let vendor = Vendor::named("gpt-4o");
    let reply = ask(&vendor.start().await, vendor.name, &question()).await.0;
    let request = continued(question(), &reply).with_settings(Settings::new().effort(Effort::Low));
    let name = "anthropic::claude-haiku-4-5";
    assert_eq!(sent(name, request.clone()).await.get("thinking"), None);
    assert_eq!(
        sent(name, request.with_message(Message::user("And?"))).await["thinking"]["type"],
        "enabled"
    );
}

#[tokio::test]
async fn each_message_of_a_response_keeps_its_phase() {
    let message = |phase: &str, text: &str| json!({ "type": "message", "id": "msg_1", "phase": phase, "content": [{ "text": text }] });
    let output = [
        message("commentary", "Let me see. "),
        message("final_answer", "Noon."),
    ];
    let answer =
        Answer::events([json!({ "type": "response.completed", "response": { "output": output } })]);
    let mock = Mock::start(vec![answer; 3]).await;
    let reply = ask(&mock, "openai_resp::m", &question()).await.0;
    assert_eq!(reply.text(), "Let me see. Noon.");
    for (reply, expected) in [
        (
            reply.clone(),
            json!([["commentary", "Let me see. "], ["final_answer", "Noon."]]),
        ),
        (reply.with_text("Dusk."), json!([["final_answer", "Dusk."]])),
    ] {
        let body = ask(&mock, "openai_resp::m", &question().with_message(reply))
            .await
            .1;
        let items = body["input"].as_array().unwrap()[2..].iter();
        assert_eq!(
            Value::from_iter(items.map(|item| json!([item["phase"], item["content"][0]["text"]]))),
            expected
        );
    }
}

/// A reply as the first release stored it, with no record of its address or of what it followed.
fn released(provider: &str, parts: Value, signatures: Value) -> Request {
    let call = |id| json!({ "id": id, "name": "clock", "arguments": { "city": "Oslo" } });
    let mut first = call("abcdefgh1");
    first["signatures"] = signatures;
    let reasoning = json!({ "provider": provider, "parts": parts });
    let reply = json!({ "role": "assistant", "tool_calls": [first, call("abcdefgh2")], "reasoning": reasoning });
    continued(question(), &serde_json::from_value(reply).unwrap())
}

#[tokio::test]
async fn reasoning_from_the_first_release_goes_back_in_each_format() {
    let (text, signature) = (json!({ "text": "Hm." }), json!({ "signature": "old" }));
    for (prefix, parts, pointer, expected) in [
        (
            "deepseek",
            json!([text]),
            "/messages/2/reasoning_content",
            json!("Hm."),
        ),
        (
            "groq",
            json!([text]),
            "/messages/2/reasoning_content",
            Value::Null,
        ),
        (
            "mistral",
            json!([text]),
            "/messages/2/content/0/thinking/0/text",
            json!("Hm."),
        ),
        (
            "openai_resp",
            json!([signature]),
            "/input/2/encrypted_content",
            json!("old"),
        ),
        (
            "gemini",
            json!([signature]),
            "/contents/1/parts/0/thoughtSignature",
            json!("old"),
        ),
        (
            "gemini_ix",
            json!([signature]),
            "/input/1/signature",
            json!("old"),
        ),
        (
            "bedrock_api",
            json!([signature]),
            "/messages/1/content/0/reasoningContent/redactedContent",
            json!("old"),
        ),
        (
            "bedrock_api",
            json!([signature, text]),
            "/messages/1/content/0/reasoningContent/reasoningText",
            json!({ "text": "Hm.", "signature": "old" }),
        ),
    ] {
        let body = sent(
            &format!("{prefix}::m"),
            released(prefix, parts, json!(["old"])),
        )
        .await;
        assert_eq!(
            body.pointer(pointer).unwrap_or(&Value::Null),
            &expected,
            "{body}"
        );
    }
}

#[tokio::test]
async fn reasoning_that_is_refused_is_left_out_from_then_on() {
    for (name, provider) in [("anthropic::", "anthropic"), ("openai_resp", "openai_resp")] {
        let vendor = Vendor::named(name);
        let mock = vendor.start().await;
        let stale = released(
            provider,
            json!([{ "signature": "stale" }, { "text": "Hm." }]),
            Value::Null,
        );
        let reply = ask(&mock, vendor.name, &stale).await.0;
        assert_eq!(mock.received().len(), 2);

        let body = ask(&mock, vendor.name, &continued(stale, &reply)).await.1;
        assert_eq!(mock.received().len(), 3);
        assert_says(body, vendor.private[0]);
    }
}

#[tokio::test]
async fn reasoning_too_deep_to_store_is_refused() {
    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    let answer = Answer::events([delta(json!({ "reasoning_details": [deep] }))]).finish("stop");
    assert_says(
        crate::mock::first_error("m", answer).await,
        "nested over 32 deep",
    );
}
