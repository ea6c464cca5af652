//! The spans of model calls and tool calls, with the fields of OpenTelemetry's GenAI conventions.

use std::sync::LazyLock;

use graph_runtime::BoxError;
use serde_json::{Value, json};
use tracing::{Instrument, Span, field::Empty};

use crate::{Message, Role, ToolCall};

/// Whether the spans hold prompts, replies, arguments and results.
static HAS_CONTENT: LazyLock<bool> = LazyLock::new(|| {
    let setting = std::env::var("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
    let setting = setting.unwrap_or_default().to_ascii_lowercase();
    matches!(&*setting, "true" | "span_only" | "span_and_event")
});

/// How traces name a [`ChatModel`](crate::ChatModel).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceName<'a> {
    /// The value of `gen_ai.provider.name`, such as `openai`.
    pub provider: &'a str,
    /// The value of `gen_ai.request.model`.
    pub model: &'a str,
}

impl<'a> TraceName<'a> {
    /// The name of `model` at `provider`.
    pub fn new(provider: &'a str, model: &'a str) -> Self {
        Self { provider, model }
    }
}

/// Runs one model call, with all its attempts, in a span. `kind_of` names an error without quoting it.
pub(crate) async fn model_call<E>(
    name: Option<TraceName<'_>>,
    messages: &[Message],
    reply: impl Future<Output = Result<Message, E>>,
    kind_of: fn(&E) -> String,
) -> Result<Message, E> {
    let span = tracing::info_span!(
        "chat",
        // An exported span cannot be renamed once it has been entered.
        otel.name = name.map(|name| format!("chat {}", name.model)),
        otel.kind = "client",
        otel.status_code = Empty,
        "error.type" = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = name.map(|name| name.provider),
        gen_ai.request.model = name.map(|name| name.model),
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_write.input_tokens = Empty,
        gen_ai.usage.reasoning.output_tokens = Empty,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
    );
    record_content(&span, "gen_ai.input.messages", || {
        messages.iter().map(content).collect()
    });
    let result = reply.instrument(span.clone()).await;
    match &result {
        Ok(reply) => record_reply(&span, reply),
        Err(error) => record_failure(&span, &kind_of(error)),
    }
    result
}

/// Runs one tool call in a span.
pub(crate) async fn tool_call<T>(
    call: &ToolCall,
    run: impl Future<Output = Result<T, BoxError>>,
    text_of: fn(&T) -> &str,
) -> Result<T, BoxError> {
    let span = tracing::info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {}", call.name()),
        otel.status_code = Empty,
        "error.type" = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = call.name(),
        "gen_ai.tool.type" = "function",
        gen_ai.tool.call.id = call.id(),
        gen_ai.tool.call.arguments = Empty,
        gen_ai.tool.call.result = Empty,
    );
    record_content(&span, "gen_ai.tool.call.arguments", || {
        call.arguments().clone()
    });
    let result = run.instrument(span.clone()).await;
    match &result {
        Ok(output) => record_content(&span, "gen_ai.tool.call.result", || text_of(output).into()),
        Err(_) => record_failure(&span, "_OTHER"),
    }
    result
}

fn record_reply(span: &Span, reply: &Message) {
    let usage = reply.usage();
    if usage.unreported == 0 {
        for (field, count) in [
            ("gen_ai.usage.input_tokens", usage.input),
            ("gen_ai.usage.output_tokens", usage.output),
            ("gen_ai.usage.cache_read.input_tokens", usage.cached),
            ("gen_ai.usage.cache_write.input_tokens", usage.cache_written),
            ("gen_ai.usage.reasoning.output_tokens", usage.reasoning),
        ] {
            // OpenTelemetry has no unsigned integers.
            span.record(field, i64::try_from(count).unwrap_or(i64::MAX));
        }
    }
    record_content(span, "gen_ai.output.messages", || {
        let mut output = content(reply);
        output["finish_reason"] = match reply.calls() {
            _ if reply.is_truncated() => "length",
            [] => "stop",
            _ => "tool_call",
        }
        .into();
        json!([output])
    });
}

fn record_failure(span: &Span, kind: &str) {
    span.record("otel.status_code", "error");
    span.record("error.type", kind);
}

fn record_content(span: &Span, field: &str, content: impl FnOnce() -> Value) {
    if *HAS_CONTENT && !span.is_disabled() {
        span.record(field, content().to_string());
    }
}

/// A message in the form that the conventions give it. A file is only named.
fn content(message: &Message) -> Value {
    let text = match message.role() {
        Role::Tool => {
            json!({ "type": "tool_call_response", "id": message.call_id(), "response": message.text() })
        }
        _ => json!({ "type": "text", "content": message.text() }),
    };
    let text = Some(text).filter(|_| message.role() == Role::Tool || !message.text().is_empty());
    let files = message
        .files()
        .iter()
        .map(|file| json!({ "type": "text", "content": format!("{file:?}") }));
    let calls = message.calls().iter().map(|call| {
        json!({ "type": "tool_call", "id": call.id(), "name": call.name(), "arguments": call.arguments() })
    });
    json!({ "role": message.role(), "parts": Vec::from_iter(text.into_iter().chain(files).chain(calls)) })
}
