//! Hosts, origins and authentication.

use std::net::{Ipv4Addr, SocketAddr};

use axum::{
    Router,
    extract::{ConnectInfo, Request},
    http::StatusCode,
    middleware::{Next, from_fn},
};
use graph_runtime::store::MemoryStore;
use graph_server::{ServeError, ServerBuilder};
use serde_json::json;

use crate::{
    client::{Client, order, request, text},
    graphs,
};

fn builder() -> ServerBuilder {
    graphs::builder(MemoryStore::new())
}

async fn status(client: &Client, path: &str, headers: &[(&str, &str)]) -> u16 {
    let request = Request::builder().uri(path);
    let request = headers.iter().fold(request, |request, &(name, value)| {
        request.header(name, value)
    });
    client.send(request, ()).await.status().as_u16()
}

const HOME: (&str, &str) = ("host", "localhost:2024");

#[tokio::test]
async fn only_loopback_hosts_are_served() {
    let client = Client::new().await;
    for path in ["/ok", "/", "/studio/main.js"] {
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:2024", "[::1]:2024"] {
            assert_eq!(
                status(&client, path, &[("host", host)]).await,
                200,
                "{host}"
            );
        }
        for host in [
            "other.example",
            "localhost.example",
            "127.0.0.1.example",
            "a@localhost",
            "",
        ] {
            assert_eq!(
                status(&client, path, &[("host", host)]).await,
                403,
                "{host}"
            );
        }
        assert_eq!(status(&client, path, &[]).await, 403);
    }
}

#[tokio::test]
async fn only_the_servers_own_origin_is_served() {
    let client = Client::new().await;
    assert_eq!(
        status(&client, "/ok", &[HOME, ("origin", "http://localhost:2024")]).await,
        200
    );
    for origin in ["http://other.example", "http://localhost:3000", "null", ""] {
        assert_eq!(
            status(&client, "/ok", &[HOME, ("origin", origin)]).await,
            403,
            "{origin}"
        );
    }
}

#[tokio::test]
async fn another_machine_is_refused_whatever_host_it_names() {
    let peer = ConnectInfo(SocketAddr::from(([192, 0, 2, 1], 1234)));
    let response = Client::new()
        .await
        .send(request("GET", "/ok").extension(peer), ())
        .await;
    assert_eq!(response.status(), 403);
}

#[tokio::test]
async fn leaving_loopback_needs_authentication() {
    let error = builder()
        .listen_on((Ipv4Addr::UNSPECIFIED, 0))
        .await
        .unwrap_err();
    assert!(
        matches!(&error, ServeError::Unprotected(place) if place == "0.0.0.0"),
        "{error}"
    );
    let error = builder()
        .allow_host("graphs.example")
        .start()
        .await
        .unwrap_err();
    assert!(matches!(error, ServeError::Unprotected(_)), "{error}");
    assert!(
        builder()
            .listen(0)
            .await
            .unwrap()
            .address()
            .ip()
            .is_loopback()
    );
}

#[tokio::test]
async fn bad_settings_are_refused() {
    let error = async |builder: ServerBuilder| builder.start().await.unwrap_err();
    assert!(matches!(
        error(builder().bearer_token("")).await,
        ServeError::InvalidToken
    ));
    for host in ["https://a.example", "a.example:80", "*", ""] {
        assert!(matches!(
            error(builder().allow_host(host)).await,
            ServeError::InvalidHost(_)
        ));
    }
    let twice = builder().graph("writer", graphs::Writer);
    assert!(matches!(error(twice).await, ServeError::InvalidName(_)));
}

#[tokio::test]
async fn a_token_guards_the_api_but_not_the_page_that_asks_for_it() {
    let client = Client::of(
        builder()
            .bearer_token("secret")
            .allow_host("graphs.example"),
    )
    .await;
    let host = ("host", "graphs.example");
    for (credentials, expected) in [
        (("authorization", "Bearer secret"), 200),
        (("x-api-key", "secret"), 200),
        (("authorization", "Bearer secre"), 401),
        (("authorization", "secret"), 401),
        (("accept", "*/*"), 401),
    ] {
        assert_eq!(
            status(&client, "/assistants/writer", &[host, credentials]).await,
            expected
        );
    }
    assert_eq!(status(&client, "/", &[host]).await, 200);
    let foreign = [("host", "other.example"), ("x-api-key", "secret")];
    assert_eq!(status(&client, "/ok", &foreign).await, 403);
}

#[tokio::test]
async fn an_auth_layer_counts_as_authentication_and_is_applied() {
    let layer =
        from_fn(
            async |request: Request, next: Next| match request.headers().get("x-user") {
                Some(_) => Ok(next.run(request).await),
                None => Err(StatusCode::UNAUTHORIZED),
            },
        );
    let client = Client::of(builder().auth_layer(layer).allow_host("graphs.example")).await;
    assert_eq!(status(&client, "/assistants/writer", &[HOME]).await, 401);
    assert_eq!(
        status(&client, "/assistants/writer", &[HOME, ("x-user", "ann")]).await,
        200
    );
}

#[tokio::test]
async fn the_router_nests_and_guards_only_itself() {
    let mut client = Client::new().await;
    let app = Router::new().route("/home", axum::routing::get("home"));
    client.router = app.nest("/teams/{team}/graphs", client.router);
    let (_, story) = client
        .post(
            "/teams/red/graphs/runs/wait",
            &order("writer", json!({ "topic": "owls" })),
        )
        .await;
    assert_eq!(story["draft"], "A story about owls");
    let response = client.send(request("GET", "/teams/red/graphs"), ()).await;
    assert_eq!(response.headers()["location"], "./graphs/studio");
    let page = client
        .send(request("GET", "/teams/red/graphs/studio"), ())
        .await;
    assert!(page.headers().contains_key("content-security-policy"));
    assert!(text(page).await.contains("studio/main.js"));
    assert_eq!(
        status(&client, "/home", &[("host", "other.example")]).await,
        200
    );
    assert_eq!(
        status(&client, "/elsewhere", &[("host", "other.example")]).await,
        404
    );
}

#[tokio::test]
async fn the_router_nests_under_a_parameter_and_leaves_an_app_its_fallback() {
    let mut client = Client::of(builder().bearer_token("secret")).await;
    let (key, routes) = (("x-api-key", "secret"), client.router.clone());
    for (prefix, app) in [
        ("/red", Router::new().nest("/{team}", routes.clone())),
        ("/red/x", Router::new().nest("/{team}/x", routes.clone())),
        ("", Router::new().fallback("mine").merge(routes)),
    ] {
        client.router = app;
        for (path, expected) in [("/assistants/writer", 200), ("/store/items", 404)] {
            let path = format!("{prefix}{path}");
            assert_eq!(status(&client, &path, &[HOME, key]).await, expected);
            assert_eq!(status(&client, &path, &[HOME]).await, 401);
        }
    }
    assert_eq!(status(&client, "/elsewhere", &[]).await, 200);
}
