//! Which question a `command.resume` reaches.

use graph_runtime::{prelude::*, store::MemoryStore};
use graph_server::Server;
use serde_json::{Value, json};

use crate::client::{Client, order};

#[derive(State, Clone, Default)]
struct Outbox {
    letters: Vec<String>,
    /// Whether the question takes any JSON, in place of a [`Review`].
    takes_anything: bool,
    #[reduce(append)]
    sent: Vec<(String, Value)>,
}

/// Serde reads any object at all as one of these.
#[derive(Serialize, Deserialize)]
struct Review {
    changes: Option<Value>,
}

async fn send(outbox: &Outbox, ctx: &Context) -> Result<Update<Outbox>> {
    let (letter, rest) = outbox.letters.split_first().ok_or("no letter")?;
    let answer = match outbox.takes_anything {
        true => ctx.ask("send", letter).await?,
        false => json!(ctx.ask::<Review>("send", letter).await?),
    };
    let sent = vec![(letter.clone(), answer)];
    Ok(Outbox::update().letters(rest.to_vec()).sent(sent))
}

graph! {
    Mailer<Outbox> {
        nodes { send }
        START -> send;
        send -> if state.letters.is_empty() { END } else { send };
    }
}

/// A thread that asks about the letter `one`, and then about `two`.
async fn paused(takes_anything: bool) -> Client {
    let client = Client::of(Server::builder(MemoryStore::new()).graph("mailer", Mailer)).await;
    let input = json!({ "letters": ["one", "two"], "takes_anything": takes_anything });
    client
        .post("/threads/t/runs/wait", &order("mailer", input))
        .await;
    client
}

async fn command(client: &Client, command: Value) -> (u16, Value) {
    let body = json!({ "assistant_id": "mailer", "command": command });
    client.post("/threads/t/runs/wait", &body).await
}

async fn open_id(client: &Client) -> String {
    let state = client.get("/threads/t/state").await;
    state["interrupts"][0]["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn an_answer_to_an_id_that_is_not_open_changes_nothing() {
    for takes_anything in [false, true] {
        let client = paused(takes_anything).await;
        let stale = open_id(&client).await;
        command(&client, json!({ "resume": { &stale: {} } })).await;
        let (open, before) = (open_id(&client).await, client.get("/threads/t/state").await);
        assert_eq!(before["interrupts"][0]["value"], "two");

        for resume in [
            json!({ &stale: {} }),
            json!({ &stale: true }),
            json!({ &stale: {}, &open: {} }),
            json!({ &stale: {}, "changes": null }),
            json!({ &open: {}, "changes": null }),
            json!({ format!("{open}x"): {} }),
            json!({ format!(" {open}"): {} }),
            json!({ "7:another_graphs_node[2]/key/1:inner/key": {} }),
            json!({ "1:send": {} }),
            json!({ "45fda8478b2ef754419799e10992af06": {} }),
        ] {
            let edit = json!({ "letters": ["edited"] });
            let (status, body) =
                command(&client, json!({ "resume": resume, "update": edit })).await;
            assert_eq!(status, 422, "{resume}: {body}");
            assert!(body["detail"].as_str().unwrap().contains(&open), "{body}");
            assert_eq!(client.get("/threads/t/state").await, before);
        }
    }
}

#[tokio::test]
async fn a_struct_is_not_read_from_a_map_of_answers_under_other_names() {
    let client = paused(false).await;
    for name in ["no-such-id", "send", ""] {
        let resume = json!({ name: { "changes": "do not send" } });
        let (status, body) = command(&client, json!({ "resume": resume })).await;
        assert_eq!(status, 422, "{body}");
    }
}

#[tokio::test]
async fn a_plain_object_is_an_answer() {
    for answer in [
        json!({}),
        json!({ "changes": { "tone": "warmer" } }),
        json!({ "note": "fine" }),
        json!({ "10:30": true, "10:30/11:00": true, "9:am": true, "docs/a.md": true }),
        json!({ "0198f3a2-7c1e-7b52-9f0e-3d5a1c2b4e6f": true }),
    ] {
        for takes_anything in [false, true] {
            let client = paused(takes_anything).await;
            let (_, output) = command(&client, json!({ "resume": answer })).await;
            let read = json!({ "changes": answer["changes"] });
            let read = if takes_anything { &answer } else { &read };
            assert_eq!(output["sent"], json!([["one", read]]), "{output}");
        }
    }
}

#[tokio::test]
async fn an_object_that_looks_like_ids_can_be_given_by_id() {
    let client = paused(true).await;
    let (id, answer) = (open_id(&client).await, json!({ "1:send/other": true }));
    let (_, output) = command(&client, json!({ "resume": { id: answer } })).await;
    assert_eq!(output["sent"], json!([["one", answer]]));
}

#[tokio::test]
async fn a_bare_answer_goes_to_what_the_edited_state_asks() {
    let edit = json!({ "letters": ["edited"] });
    let client = paused(true).await;
    let (_, output) = command(&client, json!({ "resume": true, "update": edit })).await;
    assert_eq!(output["sent"], json!([["edited", true]]), "{output}");

    let client = paused(true).await;
    client
        .post("/threads/t/state", &json!({ "values": edit }))
        .await;
    let (_, output) = command(&client, json!({ "resume": true })).await;
    assert_eq!(output["sent"], json!([["edited", true]]), "{output}");
}

#[tokio::test]
async fn an_answer_by_id_holds_only_for_the_text_that_came_with_it() {
    let client = paused(true).await;
    let old = open_id(&client).await;
    let edit = json!({ "values": { "letters": ["edited"] } });
    client.post("/threads/t/state", &edit).await;
    assert_eq!(
        client.get("/threads/t/state").await["interrupts"],
        json!([])
    );

    let (_, output) = command(&client, json!({ "resume": { &old: true } })).await;
    let new = &output["__interrupt__"][0];
    assert_eq!(output["sent"], json!([]));
    assert_eq!(
        (&new["value"], &new["replaces"]),
        (&json!("edited"), &json!(old))
    );
    let (status, body) = command(&client, json!({ "resume": { &old: true } })).await;
    assert_eq!(status, 422, "{body}");
}

#[tokio::test]
async fn answers_can_be_left_out_of_the_store() -> Result<()> {
    use graph_runtime::store::{Key, Store};

    for forgets in [false, true] {
        let store = MemoryStore::new();
        let server = Server::builder(store.clone()).graph("mailer", Mailer);
        let client = Client::of(if forgets {
            server.forget_answers()
        } else {
            server
        })
        .await;
        let input = order("mailer", json!({ "letters": ["one"] }));
        client.post("/threads/t/runs/wait", &input).await;
        let (_, end) = command(
            &client,
            json!({ "resume": { "changes": 1, "pin": "sesame" } }),
        )
        .await;
        assert_eq!(end["letters"], json!([]));

        let mut is_stored = false;
        for thread in store.list("", None, usize::MAX).await? {
            for record in store.read(&thread, Key::MIN..=Key::MAX, usize::MAX).await? {
                is_stored |= String::from_utf8_lossy(&record.bytes).contains("sesame");
            }
        }
        assert_eq!(is_stored, !forgets);
    }
    Ok(())
}
