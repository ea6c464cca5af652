//! Our requests as genai's, and its replies as ours.

use genai::adapter::AdapterKind;
use genai::chat::{
    self, ChatMessage, ChatOptions, ChatRequest, ContentPart, CustomPart, JsonSpec, MessageContent,
    StreamEnd, ToolChoice, ToolResponse,
};
use serde_json::json;

use crate::message::{Reasoning, Thought};
use crate::{Message, Request, Role, ToolCall, Usage};

pub(super) fn request(request: &Request, provider: AdapterKind) -> ChatRequest {
    // Gemini wants all the results of one reply in one turn.
    let turns = request
        .messages
        .chunk_by(|a, b| a.role() == Role::Tool && b.role() == Role::Tool);
    let chat = ChatRequest::new(turns.filter_map(|turn| message(turn, provider)).collect());
    if request.tools.is_empty() {
        return chat;
    }
    chat.with_tools(request.tools.iter().map(|tool| {
        chat::Tool::new(tool.name.as_str())
            .with_description(&tool.description)
            .with_schema(tool.parameters.clone())
    }))
}

fn message(turn: &[Message], provider: AdapterKind) -> Option<ChatMessage> {
    let first = turn.first()?;
    Some(match first.role() {
        Role::System => ChatMessage::system(first.text()),
        Role::User => ChatMessage::user(first.text()),
        // Anthropic refuses a turn with nothing in it.
        Role::Assistant if first.text().is_empty() && first.calls().is_empty() => return None,
        Role::Assistant => ChatMessage::assistant(assistant(first, provider)),
        Role::Tool => ChatMessage::tool(MessageContent::from_parts(
            turn.iter().map(result).collect::<Vec<_>>(),
        )),
    })
}

fn result(message: &Message) -> ContentPart {
    ContentPart::ToolResponse(ToolResponse {
        call_id: message.call_id().unwrap_or_default().to_owned(),
        fn_name: message.name().map(str::to_owned),
        content: message.text().to_owned(),
    })
}

fn assistant(message: &Message, provider: AdapterKind) -> MessageContent {
    let own = message
        .reasoning
        .as_ref()
        .filter(|own| own.provider == provider.as_lower_str());
    let thoughts = own
        .iter()
        .flat_map(|own| &own.parts)
        .map(|thought| match thought.clone() {
            Thought::Text(text) => ContentPart::ReasoningContent(text),
            Thought::Signature(signature) => ContentPart::ThoughtSignature(signature),
            Thought::Block(data) => ContentPart::Custom(CustomPart {
                model_iden: None,
                data,
            }),
        });
    let text = Some(message.text())
        .filter(|text| !text.is_empty())
        .map(ContentPart::from_text);
    let calls = message.calls().iter().map(|call| {
        ContentPart::ToolCall(chat::ToolCall {
            call_id: call.id().to_owned(),
            fn_name: call.name().to_owned(),
            // Servers refuse a history with malformed arguments. The call's result quotes them.
            fn_arguments: Some(call.arguments())
                .filter(|json| json.is_object())
                .map_or(json!({}), Clone::clone),
            thought_signatures: own.and(call.signatures.clone()),
        })
    });
    MessageContent::from_parts(thoughts.chain(text).chain(calls).collect::<Vec<_>>())
}

pub(super) fn options(request: &Request) -> ChatOptions {
    let settings = &request.settings;
    ChatOptions {
        temperature: settings.temperature,
        top_p: settings.top_p,
        max_tokens: settings.max_tokens,
        seed: settings.seed,
        stop_sequences: settings.stop.clone(),
        tool_choice: (settings.require_tool && !request.tools.is_empty())
            .then_some(ToolChoice::Required),
        response_format: request
            .schema
            .clone()
            .map(|schema| JsonSpec::new("reply", schema).into()),
        capture_usage: Some(true),
        capture_content: Some(true),
        capture_reasoning_content: Some(true),
        capture_tool_calls: Some(true),
        ..ChatOptions::default()
    }
}

pub(super) fn reply(end: StreamEnd, provider: AdapterKind) -> Message {
    let (mut text, mut calls, mut thoughts) = (String::new(), Vec::new(), Vec::new());
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(more) => text.push_str(&more),
            ContentPart::ToolCall(call) => {
                let mut ours = ToolCall::new(call.fn_name, call.fn_arguments).with_id(call.call_id);
                ours.signatures = call.thought_signatures;
                calls.push(ours);
            }
            ContentPart::ReasoningContent(text) => thoughts.push(Thought::Text(text)),
            ContentPart::ThoughtSignature(signature) => {
                thoughts.push(Thought::Signature(signature))
            }
            ContentPart::Custom(block) => thoughts.push(Thought::Block(block.data)),
            ContentPart::Binary(_) | ContentPart::ToolResponse(_) => {}
        }
    }
    if thoughts.is_empty() {
        thoughts.extend(end.captured_reasoning_content.map(Thought::Text));
    }

    let count = |tokens: Option<i32>| tokens.and_then(|n| n.try_into().ok()).unwrap_or(0);
    let usage = end.captured_usage.unwrap_or_default();
    let mut reply = Message::assistant(text)
        .with_usage(Usage::new(
            count(usage.prompt_tokens),
            count(usage.completion_tokens),
        ))
        .with_truncated(
            end.captured_stop_reason
                .is_some_and(|reason| reason.is_max_tokens()),
        );
    // Providers need their reasoning back only to go on after tool calls.
    if !calls.is_empty() && !thoughts.is_empty() {
        let provider = provider.as_lower_str().to_owned();
        reply.reasoning = Some(Box::new(Reasoning {
            provider,
            parts: thoughts,
        }));
    }
    reply.tool_calls = calls;
    reply
}
