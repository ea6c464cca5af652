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
