//! Fields that the operator hides from clients, or closes to them.

use graph_server::{Dialect, ServeError};
use serde_json::{Value, json};

use crate::{
    client::{Client, order, text},
    company::{Base, with},
};

async fn guarded(dialect: Dialect) -> Client {
    let server = Base::Store(Default::default()).builder().dialect(dialect);
    Client::of(
        server
            .hide_fields("office", ["notes"])
            .close_fields("office", ["role", "notes"]),
    )
    .await
}

#[tokio::test]
async fn a_hidden_field_is_in_no_response() {
    for dialect in [Dialect::Native, Dialect::LangGraph] {
        let client = guarded(dialect).await;
        let modes = [
            "values",
            "updates",
            "tasks",
            "checkpoints",
            "debug",
            "events",
        ];
        let all = json!({ "stream_mode": modes, "stream_subgraphs": true });
        let mut seen = String::new();
        for more in [json!({}), json!({ "interrupt_before": ["desk:sign"] })] {
            seen += &text(
                client
                    .open(
                        "/threads/a/runs/stream",
                        &with(with(order("office", json!({})), all.clone()), more),
                    )
                    .await,
            )
            .await;
        }
        for path in [
            "/threads/a",
            "/threads/a/history",
            "/threads/a/state?subgraphs=true",
            "/assistants/office/schemas",
        ] {
            seen += &client.get(path).await.to_string();
        }
        seen += &client
            .ok("POST", "/threads/a/runs/wait", order("office", Value::Null))
            .await
            .to_string();
        assert!(
            seen.contains(" plain") && !seen.contains("notes") && !seen.contains("staff"),
            "{seen}"
        );
        for search in [
            json!({ "text": "staff" }),
            json!({ "values": { "notes": "for staff" } }),
        ] {
            assert_eq!(client.ok("POST", "/threads/count", search).await, 0);
        }
    }
}

#[tokio::test]
async fn a_tasks_argument_is_not_shown_if_it_could_be_a_hidden_field() {
    let client = Client::of(
        Base::Store(Default::default())
            .builder()
            .hide_fields("poll", ["topic"]),
    )
    .await;
    let tasks = with(
        order("poll", json!({})),
        json!({ "stream_mode": ["tasks", "nodes"] }),
    );
    let seen = text(client.open("/threads/a/runs/stream", &tasks).await).await;
    assert!(seen.contains("vote") && !seen.contains("ann"), "{seen}");
}

#[tokio::test]
async fn a_closed_field_cannot_be_changed() {
    let client = guarded(Dialect::LangGraph).await;
    let shown = client
        .ok("POST", "/threads/a/runs/wait", order("office", json!({})))
        .await;
    // Guessing the value of a field that is also hidden is refused like any other write.
    for writes in [
        json!({ "role": "admin" }),
        json!({ "role": { "__overwrite__": "admin" } }),
        json!({ "notes": "for staff" }),
    ] {
        for (path, body) in [
            ("/threads/a/runs", order("office", writes.clone())),
            (
                "/threads/a/runs",
                json!({ "assistant_id": "office", "command": { "update": writes } }),
            ),
            ("/threads/a/state", json!({ "values": writes })),
            (
                "/runs/crons",
                json!({ "assistant_id": "office", "input": writes, "schedule": "* * * * *" }),
            ),
        ] {
            assert_eq!(client.post(path, &body).await.0, 403, "{path} {body}");
        }
    }
    assert_eq!(
        client
            .ok("POST", "/threads/a/runs/wait", order("office", shown))
            .await["role"],
        ""
    );
    assert_eq!(
        client.get("/assistants/office/schemas").await["state_schema"]["properties"]["role"]["readOnly"],
        true
    );
}

#[tokio::test]
async fn a_misspelt_field_or_graph_stops_the_start() {
    for (graph, field) in [("office", "nots"), ("ofice", "notes")] {
        let started = Base::Store(Default::default())
            .builder()
            .hide_fields(graph, [field])
            .start()
            .await;
        assert!(matches!(started, Err(ServeError::UnknownField { .. })));
    }
}
