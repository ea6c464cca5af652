//! What belongs to one tenant looks to another as if it did not exist.

use std::{collections::BTreeSet, time::Duration};

use futures_util::StreamExt;
use graph_server::Identity;
use serde_json::{Value, json};

use crate::{
    client::{Client, order, request},
    company::{Base, on_catalogs, until, with},
};

on_catalogs!([store, sqlite, postgres] no_route_reaches_another_tenant, an_identity_outlives_its_server);

const ASSISTANT: &str = "019b76da-a800-7000-8000-00000000000a";

/// Every route that the router has, as its method and its pattern.
async fn routes(client: &Client) -> BTreeSet<String> {
    // axum lists its paths only in its `Debug` output, and their methods only in a refusal.
    let listed = format!("{:?}", client.router);
    let paths = BTreeSet::from_iter(
        listed
            .split('"')
            .filter(|path| path.starts_with('/') && !path.contains("{*")),
    );
    let mut routes = BTreeSet::new();
    for path in paths
        .into_iter()
        .filter(|path| *path != "/" && !is_file_of_studio(path))
    {
        let probe = request("TRACE", &path.replace(['{', '}'], "")).header("x-tenant", "bob");
        let response = client.send(probe, ()).await;
        let methods = response
            .headers()
            .get("allow")
            .map_or("", |methods| methods.to_str().unwrap());
        routes.extend(
            methods
                .split(',')
                .filter(|method| *method != "HEAD")
                .map(|method| format!("{method} {path}")),
        );
    }
    routes
}

fn is_file_of_studio(path: &str) -> bool {
    path == "/studio" || (path.starts_with("/studio/") && path.contains('.'))
}

/// Each route with a query and a body. Those that could give the second tenant things of its own come last.
fn cases() -> Vec<(&'static str, &'static str, Value)> {
    let (none, all) = (Value::Null, json!({}));
    let run = json!({ "assistant_id": "signer", "input": {} });
    let borrowed = json!({ "assistant_id": ASSISTANT, "input": {} });
    let item = json!({ "namespace": ["notes"], "key": "k" });
    let hourly = json!({ "schedule": "0 0 29 2 *" });
    let mut cases = Vec::new();
    let mut add = |body: &Value, routes: &[&'static str]| {
        cases.extend(routes.iter().map(|route| (*route, "", body.clone())))
    };
    add(
        &none,
        &[
            "GET /info",
            "GET /ok",
            "GET /ok/live",
            "GET /ok/ready",
            "GET /assistants/{assistant_id}",
            "GET /assistants/{assistant_id}/graph",
            "GET /assistants/{assistant_id}/schemas",
            "GET /assistants/{assistant_id}/subgraphs",
            "GET /assistants/{assistant_id}/subgraphs/{namespace}",
            "DELETE /assistants/{assistant_id}",
            "GET /runs/crons/{cron_id}",
            "DELETE /runs/crons/{cron_id}",
            "GET /threads/{thread_id}",
            "GET /threads/{thread_id}/forks",
            "GET /threads/{thread_id}/history",
            "GET /threads/{thread_id}/transcript",
            "GET /threads/{thread_id}/version",
            "GET /threads/{thread_id}/runs",
            "GET /threads/{thread_id}/runs/{run_id}",
            "GET /threads/{thread_id}/runs/{run_id}/join",
            "GET /threads/{thread_id}/runs/{run_id}/stream",
            "GET /threads/{thread_id}/state",
            "GET /threads/{thread_id}/state/{checkpoint_id}",
            "DELETE /threads/{thread_id}/runs/{run_id}",
            "DELETE /threads/{thread_id}",
        ],
    );
    add(
        &all,
        &[
            "POST /assistants/count",
            "POST /assistants/search",
            "POST /assistants/{assistant_id}/versions",
            "PATCH /assistants/{assistant_id}",
            "POST /runs/crons/count",
            "POST /runs/crons/search",
            "PATCH /runs/crons/{cron_id}",
            "POST /store/items/search",
            "POST /store/namespaces",
            "POST /threads/count",
            "POST /threads/search",
            "PATCH /threads/{thread_id}",
            "POST /threads/{thread_id}/copy",
            "POST /threads/{thread_id}/history",
            "POST /threads/{thread_id}/runs/{run_id}/cancel",
            "POST /threads/{thread_id}/state",
            "POST /threads/{thread_id}/state/checkpoint",
        ],
    );
    add(
        &json!({ "version": 1 }),
        &["POST /assistants/{assistant_id}/latest"],
    );
    add(
        &run,
        &[
            "POST /threads/{thread_id}/runs",
            "POST /threads/{thread_id}/runs/stream",
            "POST /threads/{thread_id}/runs/wait",
        ],
    );
    add(
        &borrowed,
        &["POST /runs", "POST /runs/stream", "POST /runs/wait"],
    );
    add(&with(borrowed, hourly.clone()), &["POST /runs/crons"]);
    add(
        &with(run.clone(), hourly),
        &["POST /threads/{thread_id}/runs/crons"],
    );
    add(
        &json!({ "channels": ["values", "lifecycle"] }),
        &["POST /threads/{thread_id}/stream/events"],
    );
    add(&item, &["DELETE /store/items"]);
    cases.push(("GET /store/items", "?namespace=notes&key=k", none));
    cases.extend([
        ("PUT /store/items", "", with(item, json!({ "value": {} }))),
        (
            "POST /assistants",
            "",
            json!({ "assistant_id": ASSISTANT, "graph_id": "signer" }),
        ),
        ("POST /threads", "", json!({ "thread_id": "t" })),
        (
            "POST /threads/{thread_id}/commands",
            "",
            json!({ "id": 1, "method": "run.start", "params": run }),
        ),
    ]);
    cases
}

/// The status, and as much of the body as comes at once.
async fn as_bob(client: &Client, method: &str, path: &str, body: &Value) -> (u16, String) {
    let body = if body.is_null() {
        String::new()
    } else {
        body.to_string()
    };
    let response = client
        .send(request(method, path).header("x-tenant", "bob"), body)
        .await;
    let status = response.status().as_u16();
    let chunks = response
        .into_body()
        .into_data_stream()
        .take_until(tokio::time::sleep(Duration::from_millis(200)));
    (
        status,
        chunks
            .map(|chunk| String::from_utf8_lossy(&chunk.unwrap()).into_owned())
            .collect()
            .await,
    )
}

async fn no_route_reaches_another_tenant(base: Base) {
    let (client, empty) = (
        base.serve_tenants().await,
        Base::Store(Default::default()).serve_tenants().await,
    );
    let ann = async |method, path: &str, body| client.ok_as("ann", method, path, body).await;
    let secret =
        json!({ "assistant_id": "sleeper", "input": { "topic": "secret", "amount": 3600 } });
    let run = ann(
        "POST",
        "/threads/t/commands",
        json!({ "id": 1, "method": "run.start", "params": secret }),
    )
    .await["result"]
        .take();
    let cron = ann(
        "POST",
        "/threads/t/runs/crons",
        with(secret, json!({ "schedule": "0 0 29 2 *" })),
    )
    .await;
    ann(
        "POST",
        "/assistants",
        json!({ "assistant_id": ASSISTANT, "graph_id": "office", "name": "secret" }),
    )
    .await;
    ann(
        "PUT",
        "/store/items",
        json!({ "namespace": ["notes"], "key": "k", "value": { "text": "secret" } }),
    )
    .await;
    until(async || ann("GET", "/threads/t/state", Value::Null).await["next"] == json!(["nap"]))
        .await;
    let all_of_ann = async || {
        let mut all = vec![ann("GET", "/threads/t/runs", Value::Null).await];
        for path in [
            "/threads/search",
            "/threads/t/history",
            "/assistants/search",
            "/runs/crons/search",
            "/store/items/search",
        ] {
            all.push(ann("POST", path, json!({ "limit": 100 })).await);
        }
        all
    };
    let before = all_of_ann().await;

    let cases = cases();
    assert_eq!(
        BTreeSet::from_iter(cases.iter().map(|case| case.0.to_owned())),
        routes(&client).await,
        "each route needs a case"
    );
    for (route, query, body) in cases {
        let (method, pattern) = route.split_once(' ').unwrap();
        let (run, cron) = (
            run["run_id"].as_str().unwrap(),
            cron["cron_id"].as_str().unwrap(),
        );
        let ids = [
            ("thread_id", "t"),
            ("run_id", run),
            ("cron_id", cron),
            ("assistant_id", ASSISTANT),
            ("checkpoint_id", "1"),
            ("namespace", "desk"),
        ];
        let path = ids.iter().fold(pattern.to_owned(), |path, (name, id)| {
            path.replace(&format!("{{{name}}}"), id)
        }) + query;
        let (seen, alone) = tokio::join!(
            as_bob(&client, method, &path, &body),
            as_bob(&empty, method, &path, &body)
        );
        // New ids and times differ, but not in length.
        assert_eq!(
            (seen.0, seen.1.len()),
            (alone.0, alone.1.len()),
            "{route}: {seen:?} and {alone:?}"
        );
        assert!(!seen.1.contains("secret"), "{route}");
        if !route.contains("/ok/") {
            assert_eq!(
                client.send(request(method, &path), ()).await.status(),
                401,
                "{route}"
            );
        }
    }
    assert_eq!(all_of_ann().await, before);
}

async fn an_identity_outlives_its_server(base: Base) {
    let first = base.serve_tenants().await;
    let forged = json!({ "context": { "tone": "warm", "identity": { "owner": "bob" } }, "metadata": { "owner": "bob" } });
    let paused = first
        .ok_as(
            "ann",
            "POST",
            "/threads/t/runs/wait",
            with(order("rester", json!({ "wait": 1500 })), forged),
        )
        .await;
    assert_eq!(paused["__interrupt__"][0]["sleep"], true);
    first.server.shutdown().await;

    let second = base.serve_tenants().await;
    let thread = async || second.ok_as("ann", "GET", "/threads/t", Value::Null).await;
    until(async || thread().await["status"] == "idle").await;
    assert_eq!(thread().await["values"]["log"], json!(["ann warm"]));
    for (tenant, visits) in [("ann", 1), ("bob", 0)] {
        let found = second
            .ok_as(tenant, "POST", "/store/items/search", json!({}))
            .await;
        assert_eq!(found["items"].as_array().unwrap().len(), visits);
    }
}

#[tokio::test]
async fn an_empty_owner_is_a_mistake_and_what_is_unowned_must_be_asked_for() {
    let base = Base::Store(Default::default());
    base.serve()
        .await
        .ok("POST", "/threads", json!({ "thread_id": "old" }))
        .await;
    let tenants = base.serve_tenants().await;
    tenants
        .ok_as("a/b", "POST", "/threads", json!({ "thread_id": "c" }))
        .await;
    for (tenant, path, status) in [
        ("ann", "old", 404),
        ("", "old", 500),
        (&"x".repeat(129), "old", 500),
        ("a", "b%2Fc", 404),
    ] {
        assert_eq!(
            tenants
                .call_as(tenant, "GET", &format!("/threads/{path}"), Value::Null)
                .await
                .0,
            status
        );
    }
    let operator = Client::of(
        base.builder()
            .identify(|_| async { Ok(Identity::unowned()) }),
    )
    .await;
    assert_eq!(
        operator
            .ok(
                "POST",
                "/threads/search",
                json!({ "select": ["thread_id"] })
            )
            .await,
        json!([{ "thread_id": "old" }])
    );
}
