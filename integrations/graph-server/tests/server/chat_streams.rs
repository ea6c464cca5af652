//! What each stream mode and the thread protocol tell a chat client.

use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::{
    chat_client::{ChatClient, each, saying, texts, with},
    client::{Event, names},
};

fn data(events: &[Event]) -> Value {
    events.iter().map(|event| event.data.clone()).collect()
}

/// The messages that a client of `messages-tuple` is left with, as their ids and their texts.
fn merged(events: &[Event]) -> Vec<(Value, String)> {
    let mut screen = Vec::<(Value, String)>::new();
    for message in events.iter().map(|event| &event.data[0]) {
        let text = message["content"].as_str().unwrap();
        match screen.iter().position(|(id, _)| *id == message["id"]) {
            Some(place) if message["type"] == "remove" => drop(screen.remove(place)),
            Some(place) => screen[place].1 += text,
            None => screen.push((message["id"].clone(), text.into())),
        }
    }
    screen
}

#[tokio::test(start_paused = true)]
async fn what_is_streamed_adds_up_to_what_is_stored() {
    for (graph, text, withdrawals) in [
        ("chat", "weather Oslo", 0),
        ("team", "weather Oslo", 0),
        ("reciter", "go on", 0),
        ("reciter", "stumble", 1),
        ("chat", "flaky line", 1),
    ] {
        let client = ChatClient::new().await;
        for release in ["release line", "release line again"] {
            client.ok("/runs/wait", &saying("chat", release)).await;
        }
        let events = client.stream(saying(graph, text), "messages-tuple").await;
        let state = client.values().await;
        let stored = state["messages"].as_array().unwrap()[1..].iter();
        let stored = stored.map(|it| (it["id"].clone(), it["content"].as_str().unwrap().into()));
        assert_eq!(merged(&events), Vec::from_iter(stored), "{graph}: {text}");
        let removals = events.iter().filter(|it| it.data[0]["type"] == "remove");
        assert_eq!(removals.count(), withdrawals, "{graph}: {text}");
    }
}

async fn weather_in(mode: &str) -> Vec<Event> {
    let request = saying("chat", "weather Oslo");
    ChatClient::new().await.stream(request, mode).await
}

#[tokio::test]
async fn a_call_is_streamed_before_its_result() {
    let events = weather_in("messages-tuple").await;
    let [call, last, result] = [0, 1, 2].map(|place| &events[place].data);
    let piece = json!({ "type": "tool_call_chunk", "index": 0, "id": "call_1", "name": "weather", "args": r#"{"what":"Oslo"}"# });
    assert_eq!(call[0]["tool_call_chunks"], json!([piece]));
    assert_eq!(last[0]["chunk_position"], "last");
    assert_eq!(result[0]["tool_call_id"], "call_1");
    assert_eq!(result[1]["langgraph_node"], "tools");
}

#[tokio::test]
async fn a_providers_calls_are_streamed_piece_by_piece() {
    let request = saying("chat", "compare");
    let events = ChatClient::new()
        .await
        .stream(request, "messages-tuple")
        .await;
    let pieces = events.iter().map(|it| &it.data[0]["tool_call_chunks"][0]);
    let pieces = Value::from_iter(pieces.filter(|piece| piece.is_object()).cloned());
    assert_eq!(each(&pieces, "index"), json!([0, 0, 1, 1]));
    assert_eq!(each(&pieces, "id"), json!(["Oslo", null, "Rome", null]));
    let arguments = [r#"{"what":"#, r#""Oslo"}"#, r#"{"what":"#, r#""Rome"}"#];
    assert_eq!(each(&pieces, "args"), json!(arguments));
    assert!(events.iter().all(|it| it.data[0]["type"] != "remove"));
}

#[tokio::test]
async fn values_and_updates_have_langchains_messages() {
    let values = data(&weather_in("values").await);
    assert_eq!(texts(&values[0]), json!(["weather Oslo"]));
    let kinds = json!(["human", "ai", "tool", "ai"]);
    assert_eq!(each(&values[3]["messages"], "type"), kinds);
    let updates = data(&weather_in("updates").await);
    assert_eq!(updates[1]["tools"]["messages"][0]["status"], "success");
}

#[tokio::test]
async fn only_a_message_that_was_not_streamed_is_called_complete() {
    let events = weather_in("messages").await;
    let complete = events.iter().filter(|it| it.name == "messages/complete");
    let complete = Vec::from_iter(complete.map(|it| &it.data[0]["type"]));
    assert_eq!(complete, ["tool"]);
    assert_eq!(
        events.last().unwrap().data[0]["content"],
        "Heard sun in Oslo"
    );
}

#[tokio::test]
async fn tasks_tools_and_debug_report_each_start_and_end() {
    let nodes = json!(["model", "model", "tools", "tools", "model", "model"]);
    assert_eq!(each(&data(&weather_in("tasks").await), "name"), nodes);
    let tools = each(&data(&weather_in("tools").await), "event");
    assert_eq!(tools, json!(["on_tool_start", "on_tool_end"]));
    let step = ["task", "task_result", "checkpoint"];
    let kinds = [&["checkpoint"; 2][..], &step, &step, &step].concat();
    assert_eq!(
        each(&data(&weather_in("debug").await), "type"),
        json!(kinds)
    );
}

#[tokio::test]
async fn streamed_checkpoints_are_those_of_the_history() {
    let client = ChatClient::new().await;
    let request = saying("chat", "weather Oslo");
    let mut streamed = client.stream(request, "checkpoints").await;
    streamed.reverse();
    let (streamed, history) = (data(&streamed), client.get("/threads/t/history").await);
    for key in ["values", "next"] {
        assert_eq!(each(&streamed, key), each(&history, key));
    }
    let configured = each(&each(&streamed, "config"), "configurable");
    assert_eq!(
        each(&configured, "checkpoint_id"),
        each(&history, "checkpoint_id")
    );
}

#[tokio::test]
async fn events_tell_of_nodes_models_and_tools() {
    let events = weather_in("events").await;
    let mut kinds = Vec::from_iter(events.iter().map(|it| it.data["event"].as_str().unwrap()));
    kinds.retain(|kind| !kind.ends_with("_stream"));
    let node = |what| {
        ["start", "_start", "_end", "end"].map(|at| match at.strip_prefix('_') {
            Some(at) => format!("on_{what}_{at}"),
            None => format!("on_chain_{at}"),
        })
    };
    let nodes = ["chat_model", "tool", "chat_model"].map(node).concat();
    assert_eq!(kinds[1..kinds.len() - 1], nodes);
}

#[tokio::test]
async fn a_subgraphs_events_are_named_after_its_task() {
    let request = with(saying("team", "hi"), json!({ "stream_subgraphs": true }));
    let events = ChatClient::new().await.stream(request, "updates").await;
    assert!(events[0].name.starts_with("updates|helper:"));
    assert_eq!(names(&events[1..]), ["updates", "updates"]);

    let custom = ChatClient::new()
        .await
        .stream(saying("team", "hi"), "custom")
        .await;
    assert_eq!(data(&custom), json!([{ "signing": true }]));
}

async fn command(client: &ChatClient, method: &str, params: Value) -> Value {
    let command = json!({ "id": 1, "method": method, "params": params });
    client.ok("/threads/t/commands", &command).await
}

/// Subscribes to a channel of the thread protocol, and gives its events up to the first that has `text`,
/// each as its data and its `event_id`.
async fn listen(client: &ChatClient, channel: &str, text: &str) -> Value {
    let wanted = json!({ "channels": [channel] });
    let response = client.open("/threads/t/stream/events", &wanted).await;
    let (mut chunks, mut heard) = (response.into_body().into_data_stream(), String::new());
    while !heard.contains(text) {
        heard += str::from_utf8(&chunks.next().await.unwrap().unwrap()).unwrap();
    }
    let events = heard.lines().filter_map(|line| line.strip_prefix("data: "));
    let events = events.map(|event| serde_json::from_str::<Value>(event).unwrap());
    let with_id = |it: Value| {
        with(
            it["params"]["data"].clone(),
            json!({ "event_id": it["event_id"] }),
        )
    };
    events.map(with_id).collect()
}

#[tokio::test]
async fn the_thread_protocol_asks_and_takes_an_answer_once() {
    let client = ChatClient::new().await;
    let started = command(&client, "run.start", saying("chat", "pay Bob")).await;
    let asked = listen(&client, "input", "Bob").await;
    assert_eq!(asked[0]["payload"], json!({ "pay": "Bob" }));
    let lifecycle = listen(&client, "lifecycle", "interrupted").await;
    assert_eq!(each(&lifecycle, "event"), json!(["running", "interrupted"]));
    let of_run = format!("synth:{}:", started["result"]["run_id"].as_str().unwrap());
    assert!(
        lifecycle[1]["event_id"]
            .as_str()
            .unwrap()
            .starts_with(&of_run)
    );

    let answer =
        json!({ "namespace": [], "interrupt_id": asked[0]["interrupt_id"], "response": true });
    assert_eq!(
        command(&client, "input.respond", answer.clone()).await["type"],
        "success"
    );
    listen(&client, "lifecycle", "completed").await;
    let reply = listen(&client, "messages", "message-finish").await;
    assert_eq!(reply[0]["id"], client.values().await["messages"][3]["id"]);
    assert_eq!(
        command(&client, "input.respond", answer).await["type"],
        "error"
    );
    assert_eq!(
        command(&client, "state.fork", json!({})).await["error"],
        "unknown_command"
    );
}

#[tokio::test(start_paused = true)]
async fn a_command_names_its_strategy_in_camel_case() {
    let client = ChatClient::new().await;
    command(&client, "run.start", saying("chat", "hold on")).await;
    listen(&client, "messages", " hold").await;
    let second = with(
        saying("chat", "two"),
        json!({ "multitaskStrategy": "reject" }),
    );
    assert_eq!(command(&client, "run.start", second).await["type"], "error");
}
