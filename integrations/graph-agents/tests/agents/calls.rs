//! Each streamed call arrives once and whole, however a server numbers its pieces.

use graph_agents::{Message, ModelErrorKind, json};
use serde_json::Value;

use crate::mock::{Answer, Mock, delta, first_error};
use crate::support::assert_says;

/// A stream of pieces, each written `INDEX ID NAME ARGUMENTS` with `-` for what is left out.
fn stream(pieces: &str, ending: &str) -> Answer {
    let piece = |piece: &str| {
        let fields: Vec<_> = piece
            .split(' ')
            .map(|field| Some(field).filter(|field| *field != "-"))
            .collect();
        let index = fields[0].map(|index| index.parse::<i64>().unwrap());
        let function = json!({ "name": fields[2], "arguments": fields[3] });
        delta(json!({ "tool_calls": [{ "index": index, "id": fields[1], "function": function }] }))
    };
    Answer::events(pieces.split(" | ").map(piece)).finish(ending)
}

async fn reply(name: &str, answer: Answer) -> Message {
    Mock::start([answer])
        .await
        .model(name)
        .chat(&(), "Pay.")
        .await
        .unwrap()
}

fn calls(reply: &Message) -> String {
    Vec::from_iter(reply.calls().iter().map(ToString::to_string)).join(" ")
}

#[tokio::test]
async fn two_calls_are_told_apart() {
    for pieces in [
        // The numbers start anywhere, are missing, or are all the same.
        r#"1 a pay {"n": | 1 - - 1} | 2 b pay {"n":2}"#,
        r#"-1 a pay {"n":1} | 4000000000 b pay {"n":2}"#,
        r#"- a pay {"n": | - - - 1} | - b pay - | - - - {"n":2}"#,
        r#"0 a pay {"n": | 0 - - 1} | 0 b pay {"n": | 0 - - 2}"#,
        r#"0 a pay - | 0 - - {"n":1} | 0 b pay - | 1 - - {"n":2}"#,
        // The pieces take turns.
        r#"0 a pay {"n": | 1 b pay {"n": | 0 - - 1} | 1 - - 2}"#,
        r#"0 a pay {"n": | 0 b pay {"n": | 0 a - 1} | 0 b - 2}"#,
        // The ids are missing, all the same, repeated in each piece, or new in each piece.
        r#"- - pay {"n":1} | - - pay {"n":2}"#,
        r#"0 - pay - | 0 - - {"n":1} | 0 - pay - | 0 - - {"n":2}"#,
        r#"0 a pay - | 0 - - {"n":1} | 1 a pay - | 1 - - {"n":2}"#,
        r#"0 a pay {"n":1} | 0 a pay {"n":2}"#,
        r#"0 a pay {"n": | 0 a pay 1} | 0 a pay - | 1 b pay {"n":2}"#,
        r#"0 a pay {"n": | 0 x - 1} | 0 y - - | 1 b pay {"n": | 1 z pay 2}"#,
        // The name comes late or in pieces, the arguments open with a stand-in, or a call is sent again.
        r#"0 a - - | 0 - pay {"n":1} | 1 b p - | 1 - ay {"n":2}"#,
        r#"0 a pay {} | 0 - - {"n":1} | 1 b pay {} | 1 b pay {"n":2}"#,
        r#"0 a pay {"n": | 0 - - 1} | 1 b pay {"n":2} | 0 a pay {"n":1} | 1 - pay {"n":2}"#,
    ] {
        let reply = reply("m", stream(pieces, "tool_calls")).await;
        assert_eq!(calls(&reply), r#"pay({"n":1}) pay({"n":2})"#, "{pieces}");
        assert_ne!(reply.calls()[0].id(), reply.calls()[1].id(), "{pieces}");
    }
}

#[tokio::test]
async fn equal_nested_empty_and_broken_arguments_are_kept() {
    for (pieces, ending, expected) in [
        (
            r#"0 a pay {"n":1} | 0 b pay {"n":1}"#,
            "stop",
            r#"pay({"n":1}) pay({"n":1})"#,
        ),
        (
            r#"- - pay {"n":1} | - - pay {"n":1}"#,
            "stop",
            r#"pay({"n":1}) pay({"n":1})"#,
        ),
        (
            r#"0 a pay {"n": | 0 a pay {"n":1} | 0 a pay }"#,
            "stop",
            r#"pay({"n":{"n":1}})"#,
        ),
        (
            "0 a pay - | 0 b pay - | 0 c look -",
            "stop",
            "pay({}) pay({}) look({})",
        ),
        (
            r#"0 a pay {"n | 0 b pay {"n":2}"#,
            "stop",
            r#"pay("{\"n") pay({"n":2})"#,
        ),
        ("0 a pay -", "length", r#"pay("")"#),
    ] {
        assert_eq!(
            calls(&reply("m", stream(pieces, ending)).await),
            expected,
            "{pieces}"
        );
    }
    let parsed = json!({ "tool_calls": [{ "id": "a", "function": { "name": "pay", "arguments": { "n": 1 } } }] });
    assert_eq!(
        calls(&reply("m", Answer::events([delta(parsed)]).finish("stop")).await),
        r#"pay({"n":1})"#
    );
}

#[tokio::test]
async fn a_call_without_a_name_and_a_flood_of_calls_are_refused() {
    let error = first_error("m", stream(r#"0 a - {"n":1}"#, "stop")).await;
    assert_eq!(error.kind(), ModelErrorKind::InvalidReply);
    assert_says(error, "a tool call has no name");
    let flood = Vec::from_iter((0..1025).map(|index| format!("{index} - pay {{}}"))).join(" | ");
    assert_says(
        first_error("m", stream(&flood, "stop")).await,
        "over 1024 tool calls",
    );
}

#[tokio::test]
async fn responses_give_each_call_once_whichever_events_carry_it() {
    let call = |n: u8, arguments: &str| json!({ "type": "function_call", "call_id": format!("c{n}"), "name": "pay", "arguments": arguments });
    let whole = |n: u8| call(n, &json!({ "n": n }).to_string());
    let event = |kind: &str, field: &str, value: Value| json!({ "type": format!("response.{kind}"), "output_index": 0, field: value });
    let added = |n| event("output_item.added", "item", call(n, ""));
    let piece = |n: u8| {
        event(
            "function_call_arguments.delta",
            "delta",
            json!({ "n": n }).to_string().into(),
        )
    };
    let done = |n| event("output_item.done", "item", whole(n));
    let end = |output: Value| event("completed", "response", json!({ "output": output }));
    let both = || end(json!([whole(1), whole(2)]));
    for events in [
        vec![
            added(1),
            piece(1),
            done(1),
            added(2),
            piece(2),
            done(2),
            both(),
        ],
        vec![added(1), piece(1), added(2), piece(2), end(json!([]))],
        vec![added(1), piece(1), added(2), both()],
        vec![done(1), both()],
        vec![both()],
    ] {
        assert_eq!(
            calls(&reply("openai_resp::m", Answer::events(events)).await),
            r#"pay({"n":1}) pay({"n":2})"#
        );
    }
}
