//! Sorts what nodes emit into a model's output and custom events.

use graph_agents::__private::LiveEvent;
use graph_runtime::{Path, Payload, TaskId};
use serde_json::Value;

use super::{
    Translator, happening::TaskNews, running::RunningTask, screen::Screen, writers::Writers,
};
use crate::{dialect::outbound, json::json_or_error};

impl Translator {
    pub(super) fn emitted(&mut self, path: &Path, id: TaskId, payload: &Payload) {
        let Some(running) = self.running.task(path, id) else {
            return;
        };
        let (screen, out) = (&mut self.screen, &mut self.out);
        if let Some(event) = payload.get() {
            return relay(screen, out, running, event);
        }
        // Any node may emit tokens, in the form that graph-agents gives them outside a live run.
        let (event, task) = (json_or_error(payload.to_value()), running.task.clone());
        match (event["type"].as_str(), event["text"].as_str()) {
            (Some("token"), Some(text)) => {
                let new_id = || {
                    self.ids
                        .for_tokens((path.clone(), id, task.step, task.attempt))
                };
                let reply = running.own_reply.get_or_insert_with(new_id).clone();
                running.sends(&reply);
                return screen.text(out, &task, &reply, text);
            }
            (Some("replied"), _) => {
                if let Some(reply) = running.own_reply.take() {
                    screen.finish(out, &reply, None);
                }
            }
            (Some("restart"), _) => {
                let latest = running.own_reply.take().or_else(|| running.messages.pop());
                latest.iter().for_each(|reply| screen.withdraw(out, reply));
            }
            _ => {}
        }
        if !(self.wire.dialect.is_live() && is_of_model(payload, &event)) {
            out.task(&task, TaskNews::Emitted(&event));
        }
    }
}

/// Whether this is graph-agents' report on a model call, which a live run shows in its messages.
fn is_of_model(payload: &Payload, event: &Value) -> bool {
    payload.get::<graph_agents::AgentEvent>().is_some() && event["type"] != "progress"
}

fn relay(screen: &mut Screen, out: &mut Writers, running: &mut RunningTask, event: &LiveEvent) {
    let task = running.task.clone();
    match event {
        LiveEvent::Text { id, text } => {
            running.sends(id);
            screen.text(out, &task, id, text);
        }
        LiveEvent::Call { id, piece } => {
            running.sends(id);
            screen.call(out, &task, id, piece);
        }
        LiveEvent::Replied(message) => {
            running.sends(message.id().unwrap_or_default());
            screen.complete(out, &task, message);
        }
        LiveEvent::Withdrawn { id } => screen.withdraw(out, id),
        LiveEvent::ToolStarted(call) => {
            out.task(&task, TaskNews::ToolStarted(call));
            running.calls.push(call.clone());
        }
        LiveEvent::ToolEnded(result) => {
            running.sends(result.id().unwrap_or_default());
            let call = running
                .calls
                .iter()
                .find(|call| result.call_id() == Some(call.id()));
            let result = outbound::typed_message(result);
            out.task(&task, TaskNews::ToolEnded(&result, call));
            screen.show(out, &task, &result);
        }
    }
}
