//! Real chat clients, each against this server and against `langgraph dev`. `.ci/checks/clients.sh` installs
//! them, and starts the latter at `REFERENCE_URL`.

use std::{future::pending, net::TcpListener, process::Command};

use graph_server::Server;
use graph_sqlite::SqliteStore;

use crate::chat_graphs::with_graphs;

async fn pass(script: &str) {
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
    let page = format!("http://{}", free.unwrap());
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(folder.path().join("chat.db"))
        .await
        .unwrap();
    let server = with_graphs(Server::sqlite(store))
        .allow_origin(&page)
        .listen(0)
        .await
        .unwrap();
    let mut node = Command::new("node");
    node.args(["--test-reporter=spec", &format!("tests/clients/{script}")])
        .env("SERVER_URL", format!("http://{}", server.address()))
        .env("PAGE_URL", page)
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    tokio::spawn(server.serve_until(pending::<()>()));
    let output = tokio::task::spawn_blocking(move || node.output());
    let output = output.await.unwrap().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    println!("{}", String::from_utf8_lossy(&printed));
    assert!(output.status.success());
}

#[tokio::test]
#[ignore = "needs `langgraph dev`, Node, and Python with langgraph"]
async fn the_python_sdk_and_remote_graph_agree_with_the_reference() {
    pass("python.test.mjs").await;
}

#[tokio::test]
#[ignore = "needs `langgraph dev`, and Node with @langchain/langgraph-sdk"]
async fn the_javascript_sdk_agrees_with_the_reference() {
    pass("sdk.test.mjs").await;
}

#[tokio::test]
#[ignore = "needs `langgraph dev`, and Node with @ag-ui/langgraph"]
async fn ag_ui_agrees_with_the_reference() {
    pass("ag-ui.test.mjs").await;
}

#[tokio::test]
#[ignore = "needs `langgraph dev`, Chromium, and Node with both of LangChain's React hooks"]
async fn both_hooks_agree_with_the_reference() {
    pass("hooks.test.mjs").await;
}
