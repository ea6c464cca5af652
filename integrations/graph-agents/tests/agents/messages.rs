use graph_agents::testing::ScriptedModel;
use graph_agents::{Budget, Message, Model, Role, ToolCall, json, trim};

use crate::support::assert_says;

fn call(id: &str) -> ToolCall {
    ToolCall::new("look", json!({})).with_id(id)
}

fn texts(messages: &[Message]) -> Vec<&str> {
    messages.iter().map(Message::text).collect()
}

#[test]
fn trimming_keeps_the_prompt_the_question_and_whole_calls() {
    let chat = [
        Message::system("rules"),
        Message::user("old"),
        Message::assistant("old answer"),
        Message::user("question"),
        Message::assistant("calls")
            .with_call(call("a"))
            .with_call(call("b")),
        Message::tool_result(&call("a"), "a"),
        Message::tool_result(&call("b"), "b"),
        Message::assistant("answer"),
    ];
    let kept = |count| texts(&trim(&chat, &Budget::messages(count))).join(" ");
    assert_eq!(kept(0), "rules question answer");
    assert_eq!(kept(5), "rules question answer");
    assert_eq!(kept(6), "rules question calls a b answer");
    assert_eq!(kept(7), kept(6));
    assert_eq!(trim(&chat, &Budget::messages(8)), chat);
    assert_eq!(trim(&chat[..7], &Budget::messages(1)).len(), 5);
    assert_eq!(trim(&[], &Budget::tokens(9)), []);
}

#[test]
fn a_budget_of_tokens_drops_a_long_message() {
    let chat = [Message::user("x".repeat(4000)), Message::user("short")];
    assert_eq!(texts(&trim(&chat, &Budget::tokens(1000))), ["short"]);
    assert_eq!(trim(&chat, &Budget::tokens(1100)), chat);
}

/// Every conversation of up to six messages, with ids that repeat and results that come late.
#[test]
fn no_budget_parts_a_call_from_its_result() {
    let kinds = [
        Message::user(""),
        Message::assistant("").with_call(call("a")),
        Message::assistant("").with_call(call("b")),
        Message::tool_result(&call("a"), ""),
        Message::tool_result(&call("b"), ""),
    ];
    for number in 0..5usize.pow(6) {
        let message = |place: u32| {
            kinds[number / 5usize.pow(place) % 5]
                .clone()
                .with_id(place.to_string())
        };
        let chat: Vec<_> = (0..6).map(message).collect();
        for limit in 0..6 {
            let kept = trim(&chat, &Budget::messages(limit));
            assert_eq!(kept.last(), chat.last());
            for (index, result) in chat
                .iter()
                .enumerate()
                .filter(|(_, m)| m.role() == Role::Tool)
            {
                let asks = |m: &&Message| {
                    m.calls()
                        .iter()
                        .any(|call| Some(call.id()) == result.call_id())
                };
                if let Some(call) = chat[..index].iter().rfind(asks) {
                    assert_eq!(
                        kept.contains(call),
                        kept.contains(result),
                        "{limit}: {chat:#?}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_message_is_stored_without_its_empty_fields() {
    let stored = json!({ "role": "user", "content": "Hi" });
    assert_eq!(json!(Message::user("Hi")), stored);
    assert_eq!(
        serde_json::from_value::<Message>(stored).unwrap(),
        Message::user("Hi")
    );
}

#[tokio::test]
async fn calls_get_distinct_ids_that_are_the_same_in_every_run() {
    let reply = Message::assistant("")
        .with_call(call(""))
        .with_call(call("x"))
        .with_call(call("x"));
    let earlier = vec![Message::assistant("").with_call(call("call_1"))];
    let reply = Model::new(ScriptedModel::new([reply]))
        .chat(&(), earlier)
        .await
        .unwrap();
    assert_eq!(
        reply.calls().iter().map(ToolCall::id).collect::<Vec<_>>(),
        ["call_2", "x", "call_3"]
    );
}

#[test]
fn content_under_an_unknown_key_is_refused_by_name() {
    for (key, message) in [
        ("text", json!({ "role": "user", "text": "Hi" })),
        (
            "body",
            json!({ "role": "user", "content": "", "body": "Hi" }),
        ),
        (
            "parts",
            json!({ "role": "user", "parts": [{ "text": "Hi" }] }),
        ),
        (
            "images",
            json!({ "role": "user", "content": "Look.", "images": ["AAAA"] }),
        ),
        (
            "toolCalls",
            json!({ "role": "assistant", "content": "So.", "toolCalls": [{}] }),
        ),
        (
            "toolCallId",
            json!({ "role": "tool", "content": "4", "toolCallId": "a" }),
        ),
    ] {
        let stored = graph_runtime::Value::of(&message).unwrap();
        assert_says(stored.parse::<Message>().unwrap_err(), &format!("`{key}`"));
        assert_says(
            serde_json::from_value::<Message>(message).unwrap_err(),
            &format!("`{key}`"),
        );
    }
    let error = serde_json::from_value::<Message>(json!({ "content": "Hi" })).unwrap_err();
    assert_says(error, "missing field `role`");
}

#[test]
fn unknown_keys_that_hold_no_content_are_passed_over() {
    let message =
        json!({ "role": "assistant", "content": "Hi", "refusal": null, "images": [], "time": 17 });
    assert_eq!(
        serde_json::from_value::<Message>(message).unwrap(),
        Message::assistant("Hi")
    );
}
