use std::process::Stdio;
use std::time::Duration;

use graph_agents::{Tool, ToolCall, ToolContext, ToolOutput};
use graph_mcp::{Connection, Server};
use graph_runtime::Context;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

pub const TOKEN: &str = "made-up-token";

pub fn command_line() -> String {
    std::env::var("MCP_SERVER").expect("MCP_SERVER is not set; run .ci/checks/mcp.sh")
}

/// Starts the server over HTTP, on any port if `port` is 0, and gives its URL. It is killed with the child.
pub async fn listening(port: u16) -> (String, Child) {
    let mut command = Command::new("sh");
    command.args([
        "-c",
        &format!("exec {} --http {TOKEN} {port}", command_line()),
    ]);
    let mut child = command
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    (lines.next_line().await.unwrap().unwrap(), child)
}

/// The server over stdio, and another over HTTP.
pub async fn both() -> ([Server; 2], Child) {
    let (url, child) = listening(0).await;
    let http = Server::http(&url).header("Authorization", format!("Bearer {TOKEN}"));
    ([Server::shell(&command_line()), http], child)
}

pub fn tools(connection: &Connection) -> Vec<Tool> {
    let mut tools = Vec::new();
    connection.add_tools(&mut tools);
    tools
}

pub async fn call(tools: &[Tool], name: &str, arguments: Value) -> Result<ToolOutput, String> {
    let tool = tools
        .iter()
        .find(|tool| tool.spec().name == name)
        .expect(name);
    let (task, call) = (Context::new(()), ToolCall::new(name, arguments));
    let output = tool.run(&ToolContext::new(&task, &call)).await;
    output.map_err(|error| error.to_string())
}

/// Waits for the process to end. The deadline only keeps a failure from hanging.
pub async fn assert_ends(pid: &str) {
    for _ in 0..600 {
        let state = Command::new("ps")
            .args(["-o", "stat=", "-p", pid.trim()])
            .output()
            .await;
        if matches!(
            state.unwrap().stdout.trim_ascii().first(),
            None | Some(b'Z')
        ) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("the process {pid} is still running");
}

#[track_caller]
pub fn assert_says(text: impl ToString, expected: &str) {
    let text = text.to_string();
    assert!(text.contains(expected), "{expected:?} is not in {text:?}");
}
