use graph_agents::{Message, Role, ToolCall, json, testing::ScriptedModel};

use super::WRITER;
use crate::library::words::keywords;

/// Searches once for the question's keywords, and builds its answer from what it found.
pub fn stand_in() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let text = request.last_text();
        match request.messages.last() {
            _ if request.prompt() == WRITER => {
                Message::assistant(match text.split_once("Facts:\n") {
                    Some((_, facts)) => {
                        format!("Here is what we know. {}", facts.replace('\n', " "))
                    }
                    None => "Our sources are silent on this.".into(),
                })
            }
            Some(last) if last.is_error() => Message::assistant("I found nothing."),
            Some(last) if last.role() == Role::Tool => {
                Message::assistant(format!("Facts:\n{text}"))
            }
            _ => {
                let search = ToolCall::new("search", json!({ "query": keywords(text).join(" ") }));
                Message::assistant("").with_call(search)
            }
        }
    })
}
