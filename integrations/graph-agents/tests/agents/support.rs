use std::sync::Mutex;

use graph_agents::{AgentEvent, Listener, Message, ToolCall, async_trait};

/// Keeps the tokens of a call, with `<restart>` wherever it began again.
#[derive(Default)]
pub struct Heard(Mutex<Vec<String>>);

impl Heard {
    pub fn tokens(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

#[async_trait]
impl Listener for Heard {
    async fn hear(&self, event: AgentEvent) {
        self.0.lock().unwrap().extend(match event {
            AgentEvent::Token { text, .. } => Some(text),
            AgentEvent::Restart { .. } => Some("<restart>".to_owned()),
            _ => None,
        });
    }
}

#[track_caller]
pub fn assert_says(text: impl ToString, expected: &str) {
    let text = text.to_string();
    assert!(text.contains(expected), "{expected:?} is not in {text:?}");
}

pub fn call(tool: &str, arguments: serde_json::Value) -> Message {
    Message::assistant("").with_call(ToolCall::new(tool, arguments))
}

pub fn lines(messages: &[Message]) -> Vec<String> {
    messages.iter().map(Message::to_string).collect()
}

/// Runs `test` again in a process with just these variables. True in that process.
pub async fn is_run_with(test: &str, variables: &[(&str, &str)]) -> bool {
    if std::env::var_os("GRAPH_TEST_CHILD").is_some() {
        return true;
    }
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    command
        .args(["--exact", test])
        .env_clear()
        .env("GRAPH_TEST_CHILD", "1")
        .envs(variables.to_vec());
    let output = tokio::task::spawn_blocking(move || command.output())
        .await
        .unwrap()
        .unwrap();
    assert_says(String::from_utf8_lossy(&output.stdout), "ok. 1 passed");
    false
}
