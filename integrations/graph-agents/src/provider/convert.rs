//! Our requests as genai's, and its replies as ours.

use genai::chat::{
    self, ChatMessage, ChatOptions, ChatRequest, ContentPart, CustomPart, JsonSpec, MessageContent,
    ReasoningEffort, StopReason, StreamEnd, ToolChoice, ToolResponse,
};
use serde_json::json;

use super::dialect::{CallIds, Dialect};
use super::{Provider, strict};
use crate::message::reasoning::{Reasoning, Thought};
use crate::{Message, Request, Role, ToolCall, Usage};

pub(super) fn request(request: &Request, provider: &Provider) -> ChatRequest {
    let mut ids = CallIds::new(provider.dialect);
    // Anthropic refuses a blank turn, and a stored one would spoil a thread for good. The last one
    // stays, since the model would otherwise answer the one before it.
    let last = request.messages.len().saturating_sub(1);
    let messages: Vec<_> = (request.messages.iter().enumerate())
        .filter(|&(index, message)| match message.role() {
            Role::Tool => true,
            Role::User if index == last => true,
            _ => !message.text().trim().is_empty() || !message.calls().is_empty(),
        })
        .map(|(_, message)| message)
        .collect();
    // Anthropic and Gemini want all the results of one reply in one turn.
    let turns = messages.chunk_by(|a, b| a.role() == Role::Tool && b.role() == Role::Tool);
    let turns = turns.map(|turn| match turn[0].role() {
        Role::System => ChatMessage::system(turn[0].text()),
        Role::User => ChatMessage::user(turn[0].text()),
        Role::Assistant => ChatMessage::assistant(assistant(turn[0], provider, &mut ids)),
        Role::Tool => ChatMessage::tool(results(turn, provider.dialect, &ids)),
    });
    let chat = ChatRequest::new(turns.collect());
    if request.tools.is_empty() {
        return chat;
    }
    chat.with_tools(request.tools.iter().map(|tool| {
        chat::Tool::new(provider.dialect.tool_name(&tool.name))
            .with_description(&tool.description)
            .with_schema(tool.parameters.clone())
    }))
}

fn results(turn: &[&Message], dialect: Dialect, ids: &CallIds<'_>) -> MessageContent {
    let results = turn.iter().map(|result| {
        ContentPart::ToolResponse(ToolResponse {
            call_id: ids.of_result(result.call_id().unwrap_or_default()),
            fn_name: result.name().map(|name| dialect.tool_name(name)),
            content: result.text().to_owned(),
        })
    });
    MessageContent::from_parts(results.collect::<Vec<_>>())
}

fn assistant<'a>(
    message: &'a Message,
    provider: &Provider,
    ids: &mut CallIds<'a>,
) -> MessageContent {
    let own = message
        .reasoning
        .as_ref()
        .filter(|own| own.provider == provider.signer());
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
        .filter(|text| !text.trim().is_empty())
        .map(ContentPart::from_text);
    let calls = message.calls().iter().map(|call| {
        ContentPart::ToolCall(chat::ToolCall {
            call_id: ids.of_call(call.id()),
            fn_name: provider.dialect.tool_name(call.name()),
            // Servers refuse a history with malformed arguments. The call's result quotes them.
            fn_arguments: Some(call.arguments())
                .filter(|json| json.is_object())
                .map_or(json!({}), Clone::clone),
            thought_signatures: own.and(call.signatures.clone()),
        })
    });
    MessageContent::from_parts(thoughts.chain(text).chain(calls).collect::<Vec<_>>())
}

pub(super) fn options(request: &Request, provider: &Provider) -> ChatOptions {
    let (settings, dialect) = (&request.settings, provider.dialect);
    let has_tools = !request.tools.is_empty();
    let schema = (request.schema.as_ref()).and_then(|schema| strict::schema(schema, dialect));
    let mut options = ChatOptions {
        temperature: settings.temperature,
        top_p: settings.top_p,
        max_tokens: settings.max_tokens,
        seed: settings.seed,
        stop_sequences: settings.stop.clone(),
        tool_choice: (settings.require_tool && has_tools).then_some(ToolChoice::Required),
        response_format: schema.map(|schema| JsonSpec::new("reply", schema).into()),
        capture_usage: Some(true),
        capture_content: Some(true),
        capture_reasoning_content: Some(true),
        capture_tool_calls: Some(true),
        ..ChatOptions::default()
    };
    match dialect {
        // This one sends nothing, and stops genai from reading `qwen-max` as `qwen` at most effort.
        Dialect::Compatible => options.reasoning_effort = Some(ReasoningEffort::Budget(0)),
        // genai would ask for summaries of its thoughts, which a model that does not think refuses.
        // The signatures come without them.
        Dialect::Gemini => options.capture_reasoning_content = None,
        // Here it asks for summaries too, which only verified organisations get. There is no seed.
        Dialect::Responses => {
            let (effort, _) = ReasoningEffort::from_model_name(&provider.model.model_name);
            let effort = effort.and_then(|effort| match effort {
                ReasoningEffort::Zero => Some("none"),
                effort => effort.as_keyword(),
            });
            let reasoning = effort.map(|effort| json!({ "effort": effort }));
            options.extra_body = Some(json!({ "reasoning": reasoning }));
            options.seed = None;
        }
        Dialect::OpenAi | Dialect::Anthropic => {}
    }
    options
}

pub(super) fn reply(end: StreamEnd, provider: &Provider) -> Message {
    let (mut text, mut calls, mut thoughts) = (String::new(), Vec::new(), Vec::new());
    for part in end.captured_content.into_iter().flatten() {
        match part {
            ContentPart::Text(more) => text.push_str(&more),
            ContentPart::ToolCall(call) => {
                let name = provider.dialect.own_tool_name(&call.fn_name);
                let mut ours = ToolCall::new(name, call.fn_arguments).with_id(call.call_id);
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
    // Gemini counts no output at all if the reply ended while it thought.
    let thinking = usage
        .completion_tokens_details
        .and_then(|details| details.reasoning_tokens);
    let output = usage.completion_tokens.or(thinking);
    let mut reply = Message::assistant(text)
        .with_usage(Usage::new(count(usage.prompt_tokens), count(output)))
        .with_truncated(end.captured_stop_reason.as_ref().is_some_and(is_cut_off));
    // Providers need their reasoning back only to go on after tool calls.
    if !calls.is_empty() && !thoughts.is_empty() {
        let provider = provider.signer().to_owned();
        reply.reasoning = Some(Box::new(Reasoning {
            provider,
            parts: thoughts,
        }));
    }
    reply.tool_calls = calls;
    reply
}

pub(super) fn is_cut_off(reason: &StopReason) -> bool {
    reason.is_max_tokens() || reason.raw() == "CONTINUATION"
}
