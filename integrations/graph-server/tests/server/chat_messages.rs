//! Messages in LangChain's format, going in and coming out.

use graph_runtime::store::MemoryStore;
use graph_server::{Dialect, Server};
use serde_json::{Value, json};

use crate::{
    chat_client::{ChatClient, each, saying, texts},
    chat_graphs::{builder, with_graphs},
    client::{Client, order},
};

#[tokio::test]
async fn every_spelling_of_a_message_is_read() {
    let class = ["langchain_core", "messages", "HumanMessage"];
    let listed = [
        json!("hi"),
        json!(["user", "hi"]),
        json!({ "type": "human", "content": "hi", "id": null, "additional_kwargs": {} }),
        json!({ "role": "user", "content": "hi", "id": "" }),
        json!({ "type": "human", "role": "user", "content": "hi" }),
        json!({ "type": "human", "content": [{ "type": "text", "text": "h" }, "i"] }),
        json!({ "type": "human", "data": { "content": "hi" } }),
        json!({ "lc": 1, "type": "constructor", "id": class, "kwargs": { "content": "hi" } }),
    ];
    let alone = [json!("hi"), json!({ "role": "user", "content": "hi" })];
    for given in listed.map(|it| json!([it])).into_iter().chain(alone) {
        let state = ChatClient::new().await.say(given.clone()).await;
        assert_eq!(texts(&state), json!(["hi", "Heard hi"]), "{given}");
        assert_eq!(each(&state["messages"], "type"), json!(["human", "ai"]));
        assert_ne!(state["messages"][0]["id"].as_str().unwrap(), "");
    }
}

#[tokio::test]
async fn calls_results_and_pictures_come_back_as_they_were_sent() {
    let call =
        json!({ "type": "tool_call", "id": "c", "name": "weather", "args": { "what": "Rome" } });
    let picture = json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,iVBORw0KGgo=" } });
    let sent = json!([
        { "type": "system", "id": "1", "content": "rules" },
        { "type": "ai", "id": "2", "content": "", "tool_calls": [call] },
        { "type": "tool", "id": "3", "content": "no", "tool_call_id": "c", "name": "weather", "status": "error" },
        { "type": "human", "id": "4", "content": [{ "type": "text", "text": "look" }, picture] },
    ]);
    let state = ChatClient::new().await.say(sent.clone()).await;
    for (place, message) in sent.as_array().unwrap().iter().enumerate() {
        for (key, value) in message.as_object().unwrap() {
            assert_eq!(&state["messages"][place][key], value);
        }
    }
}

#[tokio::test]
async fn keys_that_a_page_adds_to_a_message_are_dropped() {
    let message =
        json!({ "type": "human", "content": "hi", "createdAt": 5, "metadata": { "a": 1 } });
    let state = ChatClient::new().await.say(message).await;
    assert_eq!(texts(&state), json!(["hi", "Heard hi"]));
    assert_eq!(state["messages"][0].get("createdAt"), None);
}

#[tokio::test]
async fn a_known_id_replaces_or_removes_its_message() {
    let client = ChatClient::new().await;
    let ids = each(&client.say("one").await["messages"], "id");
    let changes = json!([
        { "type": "human", "id": ids[0], "content": "uno" },
        { "type": "remove", "id": ids[1] },
        "two",
    ]);
    let state = client.say(changes).await;
    assert_eq!(texts(&state), json!(["uno", "two", "Heard two"]));
    assert_eq!(state["messages"][0]["id"], ids[0]);

    let afresh = json!([{ "type": "remove", "id": "__remove_all__" }, "three"]);
    assert_eq!(
        texts(&client.say(afresh).await),
        json!(["three", "Heard three"])
    );
}

#[tokio::test]
async fn a_whole_conversation_that_is_sent_again_is_not_doubled() {
    let client = ChatClient::new().await;
    let earlier = client.say("weather Oslo").await["messages"].take();
    let earlier = earlier.as_array().unwrap();
    let state = client
        .say([&earlier[..], &[json!("thanks")]].concat())
        .await;
    let later = state["messages"].as_array().unwrap();
    assert_eq!((&later[..4], later.len()), (&earlier[..], 6));
}

#[tokio::test]
async fn a_message_that_cannot_be_read_is_refused_and_changes_nothing() {
    let client = ChatClient::new().await;
    let before = client.say("one").await;
    for (message, reason) in [
        (json!({ "type": "remove", "id": "x" }), "no message \"x\""),
        (json!({ "type": "robot", "content": "hi" }), "robot"),
        (
            json!({ "type": "human", "content": [{ "type": "audio" }] }),
            "audio",
        ),
        (json!(5), "must be an object"),
    ] {
        let refusal = client.refusal(&saying("chat", vec![message])).await;
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert_eq!(client.values().await, before);
}

#[tokio::test]
async fn messages_are_converted_wherever_a_state_has_them() {
    let client = ChatClient::new().await;
    let input =
        json!({ "notes": ["one"], "exhibits": [{ "pages": [1], "remark": ["ai", "torn"] }] });
    let state = client.run(&order("clerk", input)).await;
    assert_eq!(state["exhibits"][0]["remark"]["type"], "ai");
    assert_eq!(each(&state["notes"], "type"), json!(["human", "ai"]));

    // The reducer of `notes` only appends.
    let edit = json!({ "type": "ai", "id": state["notes"][1]["id"], "content": "Lost" });
    let state = client
        .run(&order("clerk", json!({ "notes": [edit] })))
        .await;
    assert_eq!(
        each(&state["notes"], "content"),
        json!(["one", "Lost", "Filed"])
    );
}

#[tokio::test]
async fn schemas_describe_nested_types() {
    let schemas = ChatClient::new()
        .await
        .get("/assistants/clerk/schemas")
        .await;
    let fields = &schemas["state_schema"]["properties"];
    let exhibit = &fields["exhibits"]["items"]["properties"];
    assert_eq!(exhibit["pages"]["items"]["type"], "integer");
    let message = &fields["notes"]["items"];
    assert_eq!(message["required"], json!(["type", "content"]));
    assert_eq!(&exhibit["remark"]["anyOf"][0], message);
}

#[tokio::test]
async fn without_the_dialect_messages_and_ids_are_as_they_are_stored() {
    let client = ChatClient(Client::of(builder().dialect(Dialect::Native)).await);
    let state = client.say("weather Oslo").await;
    let roles = json!(["user", "assistant", "tool", "assistant"]);
    assert_eq!(each(&state["messages"], "role"), roles);
    assert_eq!(state["messages"][0]["id"], Value::Null);
    assert_eq!(
        state["messages"][1]["tool_calls"][0]["arguments"]["what"],
        "Oslo"
    );

    let history = client.get("/threads/t/history").await;
    let ids = each(&each(&history, "checkpoint"), "checkpoint_id");
    assert_eq!(ids, json!(["4", "3", "2", "1"]));
    let refusal = client.refusal(&order("chat", json!({ "tools": [] }))).await;
    assert!(refusal.contains("tools"), "{refusal}");
}

#[tokio::test]
async fn a_message_that_was_stored_without_an_id_can_be_replaced() {
    let store = MemoryStore::new();
    let serve = async |dialect| {
        let builder = with_graphs(Server::builder(store.clone())).dialect(dialect);
        ChatClient(Client::of(builder).await)
    };
    let native = serve(Dialect::Native).await;
    native.say("one").await;
    native.server.shutdown().await;

    let client = serve(Dialect::LangGraph).await;
    let id = client.values().await["messages"][0]["id"].take();
    let state = client
        .say(json!([{ "type": "human", "id": id, "content": "uno" }, "two"]))
        .await;
    assert_eq!(
        texts(&state),
        json!(["uno", "Heard one", "two", "Heard two"])
    );
    assert_eq!(state["messages"][0]["id"], id);
}
