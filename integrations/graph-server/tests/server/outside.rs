//! Real clients against a real port. `.ci/checks/server.sh` installs them.

use std::{future::pending, process::Command};

use axum::Router;
use graph_runtime::store::{MemoryStore, Store};
use tokio::net::TcpListener;

use crate::graphs::{builder, postgres};

pub async fn pass(url: String, program: &str, arguments: &[&str]) {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env("SERVER_URL", url)
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let status = tokio::task::spawn_blocking(move || command.status())
        .await
        .unwrap();
    assert!(status.unwrap().success());
}

#[tokio::test]
#[ignore = "needs Python with langgraph-sdk and pytest"]
async fn the_python_sdk_works_in_memory() {
    the_python_sdk_works(MemoryStore::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, and Python with langgraph-sdk and pytest"]
async fn the_python_sdk_works_on_postgres() {
    the_python_sdk_works(postgres("sdk").await).await;
}

async fn the_python_sdk_works(store: impl Store) {
    let server = builder(store)
        .bearer_token("secret")
        .listen(0)
        .await
        .unwrap();
    let url = format!("http://{}", server.address());
    tokio::spawn(server.serve_until(pending::<()>()));
    pass(
        url,
        "python3",
        &["-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/sdk"],
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Chromium, and Node with playwright-core"]
async fn the_studio_works_nested_and_behind_a_token() {
    let folder = tempfile::tempdir().unwrap();
    let servers = crate::studio::servers(folder.path()).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/graphs", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().nest("/graphs", servers)).into_future());
    pass(
        url,
        "node",
        &[
            "--test",
            "--test-reporter=spec",
            "tests/browser/studio.test.mjs",
        ],
    )
    .await;
}
