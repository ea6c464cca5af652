//! The first version of Cohere's chat API. Its calls have no ids, and its tools have flat parameters.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Ask, Reader, Str, arguments, count, object, prompt, string, text};
use crate::message::Usage;
use crate::provider::calls::Piece;
use crate::provider::draft::Draft;
use crate::provider::failure::Failure;
use crate::provider::frames::Event;
use crate::provider::history::{Outcome, Turn};

pub(super) fn body(ask: &Ask<'_>) -> Value {
    let settings = &ask.request.settings;
    let tools = ask.request.tools.iter().map(|tool| {
        json!({ "name": tool.name, "description": tool.description, "parameter_definitions": parameters(&tool.parameters) })
    });
    let mut turns: Vec<_> = ask
        .history
        .turns
        .iter()
        .filter(|turn| !matches!(turn, Turn::System(_)))
        .collect();
    // What the model is to answer stands apart from the history.
    let (message, results) = match turns.pop_if(|last| !matches!(last, Turn::Reply(_))) {
        Some(Turn::User(message)) => (message.text(), Value::Null),
        Some(Turn::Results(outcomes)) => ("", results(outcomes)),
        _ => ("", Value::Null),
    };
    object([
        ("model", ask.model.into()),
        ("message", message.into()),
        ("stream", true.into()),
        (
            "chat_history",
            turns.into_iter().filter_map(earlier).collect(),
        ),
        ("preamble", prompt(ask, "\n").into()),
        ("tools", tools.collect()),
        ("tool_results", results),
        ("temperature", settings.temperature.into()),
        ("p", settings.top_p.into()),
        ("stop_sequences", json!(settings.stop)),
        ("max_tokens", settings.max_tokens.into()),
        ("seed", settings.seed.into()),
    ])
}

fn earlier(turn: &Turn<'_>) -> Option<Value> {
    Some(match turn {
        Turn::System(_) => return None,
        Turn::User(message) => json!({ "role": "USER", "message": message.text() }),
        Turn::Reply(reply) => {
            let calls = reply
                .calls
                .iter()
                .map(|call| json!({ "name": call.name, "parameters": call.arguments }));
            object([
                ("role", "CHATBOT".into()),
                ("message", reply.text.into()),
                ("tool_calls", calls.collect()),
            ])
        }
        Turn::Results(outcomes) => json!({ "role": "TOOL", "tool_results": results(outcomes) }),
    })
}

fn results(outcomes: &[Outcome<'_>]) -> Value {
    let result = |result: &Outcome<'_>| {
        let call = json!({ "name": result.name, "parameters": result.arguments });
        json!({ "call": call, "outputs": [{ "result": result.message.text() }] })
    };
    outcomes.iter().map(result).collect()
}

/// A parameter has a Python type and a description. A schema that says more than that goes into the description.
fn parameters(schema: &Value) -> Value {
    let definition = |(name, property): (&String, &Value)| {
        let kind = match string(property["type"].get(0).unwrap_or(&property["type"])) {
            "string" => "str",
            "integer" => "int",
            "number" => "float",
            "boolean" => "bool",
            "array" => "List",
            _ => "Dict",
        };
        let description = if matches!(kind, "List" | "Dict") || property.get("enum").is_some() {
            format!("It fits this JSON Schema: {property}")
        } else {
            string(&property["description"]).to_owned()
        };
        let required = schema["required"]
            .as_array()
            .is_some_and(|names| names.iter().any(|one| one == name));
        (
            name.clone(),
            json!({ "type": kind, "description": description, "required": required }),
        )
    };
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(definition)
        .collect()
}

#[derive(Deserialize)]
struct Data<'a> {
    #[serde(borrow)]
    event_type: Option<Str<'a>>,
    text: Option<Str<'a>>,
    finish_reason: Option<Str<'a>>,
    tool_calls: Option<Vec<Value>>,
    #[serde(default)]
    response: Value,
}

pub(super) struct Events;

impl Reader for Events {
    fn read(&mut self, event: &Event, draft: &mut Draft) -> Result<(), Failure> {
        let data: Data<'_> = serde_json::from_str(&event.data)?;
        match text(&data.event_type) {
            "" => return Err(Failure::reported(&event.data)),
            "text-generation" => draft.text.push_str(text(&data.text)),
            // The calls come in pieces too, but this event has them whole.
            "tool-calls-generation" => {
                for call in data.tool_calls.iter().flatten() {
                    let (name, arguments) =
                        (string(&call["name"]), &arguments(&call["parameters"]));
                    draft.calls.begin(Piece {
                        name,
                        arguments,
                        ..Piece::default()
                    })?;
                }
            }
            "stream-end" => {
                let tokens = data.response["meta"].get("tokens");
                draft.usage = tokens.map(|tokens| {
                    Usage::new(
                        count(&tokens["input_tokens"]),
                        count(&tokens["output_tokens"]),
                    )
                });
                draft.is_closed = true;
                draft.end(text(&data.finish_reason))?;
            }
            _ => {}
        }
        Ok(())
    }
}
