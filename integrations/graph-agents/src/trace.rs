//! The spans of model calls and tool calls.

use graph_runtime::{BoxError, TaskContext};

use crate::{Message, ToolCall};

pub(crate) async fn model_call<E>(
    _: Option<&TaskContext>,
    _: &[Message],
    reply: impl Future<Output = Result<Message, E>>,
) -> Result<Message, E> {
    reply.await
}

pub(crate) async fn tool_call<T>(
    _: &ToolCall,
    run: impl Future<Output = Result<T, BoxError>>,
    _: fn(&T) -> &str,
) -> Result<T, BoxError> {
    run.await
}
