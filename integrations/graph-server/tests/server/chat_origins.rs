//! Pages on other origins.

use axum::response::Response;
use graph_server::ServeError;

use crate::{
    chat_client::saying,
    chat_graphs::builder,
    client::{Client, request},
};

const PAGE: &str = "http://localhost:3000";
const ALLOWED: &str = "access-control-allow-origin";

async fn client() -> Client {
    Client::of(builder().allow_origin(PAGE).bearer_token("secret")).await
}

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    let value = response.headers().get(name);
    value.map_or("", |value| value.to_str().unwrap())
}

#[tokio::test]
async fn a_preflight_needs_no_token_and_allows_what_clients_send() {
    let headers = "content-type,x-api-key,last-event-id";
    for path in ["/threads/t", "/threads/t/runs/stream", "/threads/t/unknown"] {
        let preflight = request("OPTIONS", path)
            .header("origin", PAGE)
            .header("access-control-request-method", "PATCH")
            .header("access-control-request-headers", headers);
        let response = client().await.send(preflight, ()).await;
        assert_eq!(
            (response.status().as_u16(), header(&response, ALLOWED)),
            (200, PAGE)
        );
        assert_eq!(header(&response, "access-control-allow-headers"), headers);
        assert_eq!(
            header(&response, "access-control-allow-methods"),
            "GET,POST,PUT,PATCH,DELETE"
        );
    }
}

#[tokio::test]
async fn a_page_can_read_streams_and_errors() {
    let client = client().await;
    for (path, graph, token, status) in [
        ("/runs/stream", "chat", "secret", 200),
        ("/runs/stream", "chat", "wrong", 401),
        ("/runs/stream", "missing", "secret", 404),
        ("/runs/batch", "chat", "secret", 404),
        ("/ok", "chat", "secret", 405),
    ] {
        let call = request("POST", path)
            .header("origin", PAGE)
            .header("x-api-key", token);
        let response = client.send(call, saying(graph, "hi").to_string()).await;
        assert_eq!(
            (response.status().as_u16(), header(&response, ALLOWED)),
            (status, PAGE)
        );
        assert!(header(&response, "access-control-expose-headers").contains("content-location"));
    }
}

#[tokio::test]
async fn other_origins_are_refused() {
    let client = client().await;
    for origin in ["http://localhost:3001", "https://localhost:3000", "null"] {
        for method in ["OPTIONS", "POST"] {
            let call = request(method, "/threads")
                .header("origin", origin)
                .header("x-api-key", "secret");
            let response = client.send(call, "{}").await;
            assert_eq!(
                (response.status().as_u16(), header(&response, ALLOWED)),
                (403, "")
            );
        }
    }
}

#[tokio::test]
async fn what_is_not_an_origin_is_refused_at_the_start() {
    for origin in ["*", "localhost:3000", "http://localhost:3000/app"] {
        let error = builder().allow_origin(origin).start().await.unwrap_err();
        assert!(matches!(error, ServeError::InvalidOrigin(_)), "{origin}");
    }
}
