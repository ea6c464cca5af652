//! Servers that never start, that die, and that are ended.

use std::process::Command;
use std::time::Duration;

use graph_agents::json;
use graph_mcp::Server;

use crate::support::{TOKEN, assert_ends, assert_says, both, call, command_line, listening, tools};

#[tokio::test]
async fn a_server_that_cannot_start_is_an_error_that_names_the_cause() {
    // The socket is never listened on, and it keeps the port from others.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/mcp?key=secret-key", socket.local_addr().unwrap());
    for (server, cause) in [
        (
            Server::command(Command::new("no-such-program")),
            "`no-such-program`: No such file",
        ),
        (
            Server::shell("KEY=secret-key; exit 3"),
            "it ended with exit status: 3",
        ),
        (
            Server::shell("true").header("a", "b"),
            "a program takes no headers",
        ),
        (
            Server::http("localhost/mcp"),
            "starts with http:// or https://",
        ),
        (Server::http(&url), "Connection refused"),
        (
            Server::http(&url).header("key", "secret-key\r\nother: 1"),
            "the header \"key\" has a value",
        ),
    ] {
        let shown = format!("{server:?} ") + &server.connect().await.unwrap_err().to_string();
        assert_says(&shown, cause);
        assert!(!shown.contains("secret-key"), "{shown}");
    }
}

#[tokio::test]
async fn a_silent_server_times_out_and_is_killed_with_its_children() {
    let folder = tempfile::tempdir().unwrap();
    // A shell that read this name would find a command in it.
    let path = folder.path().join("a b; $(exit)");
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"sleep 600 & echo $! >"$0"; wait"#])
        .arg(&path);
    let timeout = Duration::from_secs(3600);
    let connecting = tokio::spawn(Server::command(command).connect_timeout(timeout).connect());
    let pid = loop {
        match std::fs::read_to_string(&path) {
            Ok(pid) if pid.ends_with('\n') => break pid,
            _ => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    };
    tokio::time::pause();
    assert_says(
        connecting.await.unwrap().unwrap_err(),
        "did not answer within 3600s",
    );
    tokio::time::resume();
    assert_ends(&pid).await;
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn a_refusal_over_http_does_not_repeat_the_token() {
    let (url, _http) = listening(0).await;
    let server = Server::http(&url).header("authorization", "Bearer wrong-token");
    let error = server.connect().await.unwrap_err();
    assert_says(&error, "403");
    assert_says(&error, "[redacted] is not valid");
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn a_server_that_dies_fails_its_calls_without_a_time_out() {
    let (servers, _http) = both().await;
    for server in servers {
        let tools = tools(&server.connect().await.unwrap());
        for name in ["die", "pid"] {
            assert_says(
                call(&tools, name, json!({})).await.unwrap_err(),
                "the MCP call failed: ",
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn closing_ends_the_server_and_what_outlasts_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pid");
    let line = format!(
        "sleep 600 & echo $! >'{}'; {}; wait",
        path.display(),
        command_line()
    );
    let connection = Server::shell(&line).connect().await.unwrap();
    let tools = tools(&connection);
    let pid = call(&tools, "pid", json!({})).await.unwrap();
    connection.close().await;
    assert_ends(pid.text()).await;
    assert_ends(&std::fs::read_to_string(path).unwrap()).await;
    assert_says(
        call(&tools, "pid", json!({})).await.unwrap_err(),
        "the connection was closed",
    );
}

#[test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
fn dropping_the_last_tool_kills_the_server_even_after_the_runtime_has_gone() {
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("pid");
    let line = format!(
        "sleep 600 & echo $! >'{}'; {}",
        path.display(),
        command_line()
    );
    let (tools, pid) = runtime().block_on(async {
        let tools = tools(&Server::shell(&line).connect().await.unwrap());
        let pid = call(&tools, "pid", json!({})).await.unwrap();
        (tools, pid)
    });
    drop(tools);
    for pid in [pid.text(), &std::fs::read_to_string(path).unwrap()] {
        runtime().block_on(assert_ends(pid));
    }
}

#[tokio::test]
#[ignore = "needs the Python MCP server; run .ci/checks/mcp.sh"]
async fn an_http_server_that_comes_back_gets_a_new_session() {
    let (url, mut first) = listening(0).await;
    let server = Server::http(&url).header("authorization", format!("Bearer {TOKEN}"));
    let tools = tools(&server.connect().await.unwrap());
    first.kill().await.unwrap();
    assert_says(
        call(&tools, "pid", json!({})).await.unwrap_err(),
        "the MCP call failed: ",
    );
    let (_, second) = listening(reqwest::Url::parse(&url).unwrap().port().unwrap()).await;
    let pid = call(&tools, "pid", json!({})).await.unwrap();
    assert_eq!(pid.text().parse().ok(), second.id());
}
