//! What a chat app does with threads, runs and assistants.

use serde_json::{Value, json};

use crate::{
    chat_client::{ChatClient, each, saying, texts, with},
    client::{order, request},
};

fn commanding(graph: &str, command: Value) -> Value {
    json!({ "assistant_id": graph, "command": command })
}

#[tokio::test]
async fn checkpoint_ids_sort_as_text_from_a_start_with_no_messages() {
    let client = ChatClient::new().await;
    for _ in 0..9 {
        client.say("hi").await;
    }
    let history = client.get("/threads/t/history?limit=100").await;
    let history = history.as_array().unwrap();
    assert_eq!(history.len(), 19);
    assert!(history.is_sorted_by(|a, b| a["checkpoint_id"].as_str() > b["checkpoint_id"].as_str()));
    let start = &history[18];
    assert_eq!(
        (texts(&start["values"]), &start["next"]),
        (json!([]), &json!(["__start__"]))
    );
    assert!(start["parent_checkpoint"].is_null());
}

#[tokio::test]
async fn editing_the_first_message_and_regenerating_make_branches() {
    let client = ChatClient::new().await;
    let original = client.say("one").await;
    let places = each(&client.get("/threads/t/history").await, "checkpoint");
    let at = |request, place: usize| with(request, json!({ "checkpoint": places[place] }));

    let edited = client.run(&at(saying("chat", "un"), 2)).await;
    assert_eq!(texts(&edited), json!(["un", "Heard un"]));
    assert_eq!(client.values().await, edited);

    let again = client.run(&at(order("chat", Value::Null), 1)).await;
    assert_eq!(texts(&again), texts(&original));
    assert_eq!(again["messages"][0], original["messages"][0]);
    assert_ne!(again["messages"][1]["id"], original["messages"][1]["id"]);

    let onward = client.run(&at(saying("chat", "two"), 0)).await;
    assert_eq!(onward["messages"][1], original["messages"][1]);
}

#[tokio::test]
async fn a_copy_has_the_history_and_the_question_and_goes_its_own_way() {
    let client = ChatClient::new().await;
    client.say("pay Bob").await;
    let copy = client.ok("/threads/t/copy", &json!({})).await;
    let copy = format!("/threads/{}", copy["thread_id"].as_str().unwrap());
    assert_eq!(
        each(&client.get(&format!("{copy}/history")).await, "values"),
        each(&client.get("/threads/t/history").await, "values"),
    );
    let answer = |resume| commanding("chat", json!({ "resume": resume }));
    let denied = client
        .ok(&format!("{copy}/runs/wait"), &answer(false))
        .await;
    assert_eq!(texts(&denied)[2], "not paid");
    assert_eq!(texts(&client.run(&answer(true)).await)[2], "paid Bob");
}

#[tokio::test(start_paused = true)]
async fn a_second_message_waits_for_the_first_or_takes_over_from_it() {
    for (strategy, expected) in [
        (
            None,
            json!(["hold on", "Heard hold on", "two", "Heard two"]),
        ),
        (Some("interrupt"), json!(["hold on", "two", "Heard two"])),
        (Some("rollback"), json!(["two", "Heard two"])),
    ] {
        let client = ChatClient::new().await;
        client.start("t", &saying("chat", "hold on")).await;
        // Paused time passes only once the run can get no further.
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let second = with(
            saying("chat", "two"),
            json!({ "multitask_strategy": strategy }),
        );
        let second = client.start("t", &second).await;
        if strategy.is_none() {
            client.ok("/runs/wait", &saying("chat", "release on")).await;
        }
        assert_eq!(
            texts(&client.get(&format!("{second}/join")).await),
            expected
        );
    }
}

#[tokio::test]
async fn a_subgraph_can_be_read_until_it_ends() {
    let client = ChatClient::new().await;
    client.run(&saying("team", "pay Bob")).await;
    let task = client.get("/threads/t/state?subgraphs=true").await["tasks"][0].take();
    assert_eq!(task["state"]["next"], json!(["tools"]));
    assert_eq!(task["state"]["values"]["messages"][1]["type"], "ai");

    let (path, at) = (
        "/threads/t/state/checkpoint",
        json!({ "checkpoint": task["checkpoint"] }),
    );
    assert_eq!(
        client.ok(path, &at).await["values"],
        task["state"]["values"]
    );
    client
        .run(&commanding("team", json!({ "resume": true })))
        .await;
    assert_eq!(client.post(path, &at).await.0, 422);
}

#[tokio::test]
async fn a_runs_context_is_laid_over_that_of_its_assistants_version() {
    let client = ChatClient::new().await;
    let reply = async |id: &str, more| {
        let state = client.ok("/runs/wait", &with(saying(id, "hi"), more)).await;
        texts(&state)[1].take()
    };
    let warm = json!({ "graph_id": "settings", "context": { "tone": "warm", "language": "de" } });
    let created = client.ok("/assistants", &warm).await;
    let id = created["assistant_id"].as_str().unwrap();
    let config = json!({ "config": { "tags": ["a"], "configurable": { "language": "fr" } } });
    assert_eq!(reply(id, config).await, "warm fr [a]");

    let (path, dry) = (
        format!("/assistants/{id}"),
        json!({ "context": { "tone": "dry" } }),
    );
    client.send(request("PATCH", &path), dry.to_string()).await;
    assert_eq!(reply(id, json!({})).await, "dry en []");
    client
        .ok(&format!("{path}/latest"), &json!({ "version": 1 }))
        .await;
    assert_eq!(reply(id, json!({})).await, "warm de []");
    let versions = client.ok(&format!("{path}/versions"), &json!({})).await;
    assert_eq!(each(&versions, "version"), json!([2, 1]));
}

#[tokio::test]
async fn a_context_of_the_wrong_type_is_refused() {
    let request = with(
        saying("settings", "hi"),
        json!({ "context": { "tone": 5 } }),
    );
    let refusal = ChatClient::new().await.refusal(&request).await;
    assert!(refusal.contains("`context`: tone"), "{refusal}");
}

#[tokio::test]
async fn what_would_change_a_result_is_refused_and_the_rest_is_ignored() {
    let client = ChatClient::new().await;
    let paused = client.say("pay Bob").await;
    for (request, reason) in [
        (commanding("chat", json!({ "goto": "model" })), "goto"),
        (
            commanding("chat", json!({ "goto": { "node": "tools", "input": {} } })),
            "`Send`",
        ),
        (
            with(saying("chat", "hi"), json!({ "webhook": "/hook" })),
            "webhook",
        ),
    ] {
        let refusal = client.refusal(&request).await;
        assert!(
            refusal.contains("not supported") && refusal.contains(reason),
            "{refusal}"
        );
    }
    assert_eq!(
        client
            .run(&commanding("chat", json!({ "goto": "__end__" })))
            .await,
        paused
    );

    let ignored =
        json!({ "input": { "messages": ["no"] }, "durability": "async", "feedback_keys": ["a"] });
    let answer = commanding("chat", json!({ "resume": true, "goto": [] }));
    let state = client.run(&with(answer, ignored)).await;
    assert_eq!(
        texts(&state),
        json!(["pay Bob", "", "paid Bob", "Heard paid Bob"])
    );
}
