//! Chat models: the trait that a provider implements, and the handle that programs call.

mod backoff;
mod error;
mod extract;
mod find_json;
mod format;
mod relay;
mod request;
mod thinking;
mod tool_spec;

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use backoff::Backoff;
pub(crate) use error::excerpt;
pub use error::{ModelError, ModelErrorKind};
pub(crate) use find_json::sole_answer;
pub(crate) use format::{Format, with_schema};
use relay::Relay;
pub use request::{Effort, Request, Settings};
pub use tool_spec::ToolSpec;

use crate::{AgentEvent, Budget, Listener, Message, TraceName, meter, trace};

/// A source of replies. Implement it to add a provider, and call it through a [`Model`].
///
/// ```
/// use graph_agents::{ChatModel, Message, ModelError, Request, Tokens, async_trait};
///
/// struct Echo;
///
/// #[async_trait]
/// impl ChatModel for Echo {
///     async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
///         tokens.send(request.last_text()).await;
///         Ok(Message::assistant(request.last_text()))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a chat model",
    label = "not a chat model",
    note = "for a real model, write `Provider::new(name)?`, which needs the feature `genai`; in a test, use `ScriptedModel`"
)]
#[async_trait]
pub trait ChatModel: Send + Sync {
    /// Makes one attempt at the next message, and sends its text to `tokens` as it comes.
    ///
    /// # Errors
    ///
    /// The error's [kind](ModelErrorKind) decides whether a [`Model`] makes another attempt.
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError>;

    /// How traces name this model. A model that wraps another should pass on that one's name.
    fn trace_name(&self) -> Option<TraceName<'_>> {
        None
    }
}

#[async_trait]
impl<M: ChatModel + ?Sized> ChatModel for Arc<M> {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        (**self).reply(request, tokens).await
    }

    fn trace_name(&self) -> Option<TraceName<'_>> {
        (**self).trace_name()
    }
}

#[async_trait]
impl<M: ChatModel + ?Sized> ChatModel for Box<M> {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        (**self).reply(request, tokens).await
    }

    fn trace_name(&self) -> Option<TraceName<'_>> {
        (**self).trace_name()
    }
}

/// Where a [`ChatModel`] sends the pieces of its reply.
#[derive(Clone, Copy)]
pub struct Tokens<'a>(pub(crate) &'a dyn Listener);

impl<'a> Tokens<'a> {
    /// Sends them to `listener`.
    pub fn new(listener: &'a impl Listener) -> Self {
        Self(listener)
    }

    /// Sends the next piece.
    pub async fn send(self, text: impl Into<String>) {
        let text = text.into();
        if !text.is_empty() {
            self.0.hear(AgentEvent::Token { text }).await;
        }
    }
}

impl fmt::Debug for Tokens<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens").finish_non_exhaustive()
    }
}

/// Any [`ChatModel`], with retries, events and structured output. Clones share the model.
///
/// ```
/// use graph_agents::{Model, testing::ScriptedModel};
///
/// # #[tokio::main] async fn main() -> Result<(), graph_agents::ModelError> {
/// let model = Model::new(ScriptedModel::new(["Paris."]));
/// let reply = model.chat(&(), "What is the capital of France?").await?;
/// assert_eq!(reply.text(), "Paris.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Model {
    inner: Arc<dyn ChatModel>,
    backoff: Backoff,
    corrections: u32,
}

impl Model {
    /// Wraps `model`.
    pub fn new(model: impl ChatModel + 'static) -> Self {
        Self {
            inner: Arc::new(model),
            backoff: Backoff::DEFAULT,
            corrections: 2,
        }
    }

    /// Sets how many attempts a call makes in all, while its errors are
    /// [transient](ModelError::is_transient). The default is four, and one means no retry.
    pub fn attempts(mut self, attempts: u32) -> Self {
        self.backoff.attempts = attempts;
        self
    }

    /// Sets the wait before the second attempt, which then doubles. The default is half a second.
    pub fn backoff(mut self, wait: Duration) -> Self {
        self.backoff.first = wait;
        self
    }

    /// Sets the longest wait. If a server asks for a longer one, the call fails at once. The default
    /// is two minutes.
    pub fn max_backoff(mut self, wait: Duration) -> Self {
        self.backoff.longest = wait;
        self
    }

    /// Sets how many times [`extract`](Self::extract) asks again after an invalid reply. The default
    /// is two.
    pub fn corrections(mut self, corrections: u32) -> Self {
        self.corrections = corrections;
        self
    }

    /// Asks for the next message. In a node, pass its context as `events`.
    ///
    /// # Errors
    ///
    /// The first error that is not transient, or that of the last attempt.
    pub async fn chat(
        &self,
        events: &impl Listener,
        request: impl Into<Request>,
    ) -> Result<Message, ModelError> {
        self.send(events, request.into()).await
    }

    async fn send(
        &self,
        events: &dyn Listener,
        mut request: Request,
    ) -> Result<Message, ModelError> {
        let reserved = meter::reserve(events.__task()).map_err(ModelError::at_limit)?;
        (request.messages.iter_mut()).for_each(Message::remove_private_parts);
        let relay = Relay::new(events);
        let heard_by = relay.as_ref().map_or(events, |relay| relay as _);
        let attempts = self.reply_with_retries(heard_by, &request);
        let kind_of = |error: &ModelError| format!("{:?}", error.kind());
        let name = self.inner.trace_name();
        let reply = trace::model_call(name, &request.messages, attempts, kind_of).await;
        if let (Some(relay), Err(_)) = (&relay, &reply) {
            relay.withdraw().await;
        }
        let mut reply = reply?;
        number_calls(&mut reply, &request.messages);
        let is_limited = !reserved.is_empty();
        for reservation in reserved {
            reservation.spend(tokens_of(&request, &reply));
        }
        let usage = reply.usage();
        match &relay {
            Some(relay) => relay.finish(&mut reply).await,
            None => events.hear(AgentEvent::Replied { usage }).await,
        }
        meter::charge(events.__task(), usage);
        if is_limited {
            // The count is stored beside the work, so it needs a turn before the work goes on.
            tokio::task::yield_now().await;
        }
        Ok(reply)
    }

    async fn reply_with_retries(
        &self,
        events: &dyn Listener,
        request: &Request,
    ) -> Result<Message, ModelError> {
        let mut attempt = 1;
        loop {
            // A `ChatModel` may itself call a `Model`, whose reply must not be counted twice.
            let error = match meter::exempt(self.inner.reply(request, Tokens(events))).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let Some(wait) = self.backoff.wait(attempt, &error) else {
                return Err(error.after(attempt));
            };
            tracing::warn!(%error, attempt, ?wait, "retrying a model call");
            let reason = error.to_string();
            events.hear(AgentEvent::Restart { reason }).await;
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }
}

/// What a call used, by an estimate if its provider gave no count.
fn tokens_of(request: &Request, reply: &Message) -> u64 {
    if reply.usage().unreported == 0 {
        return reply.usage().total();
    }
    let messages = request.messages.iter().chain([reply]);
    messages.map(Budget::estimate).sum::<usize>() as u64
}

/// Gives each call an id of its own within the reply, so that each gets exactly one result.
pub(crate) fn number_calls(reply: &mut Message, history: &[Message]) {
    if reply.calls().is_empty() {
        return;
    }
    let calls = history.iter().chain([&*reply]).flat_map(Message::calls);
    let taken: HashSet<_> = calls.map(|call| call.id.clone()).collect();
    let mut free = (1u64..)
        .map(|n| format!("call_{n}"))
        .filter(|id| !taken.contains(id));
    let mut seen = HashSet::new();
    for call in &mut reply.tool_calls {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            call.id = free.next().unwrap_or_default();
        }
    }
}

impl<M: ChatModel + 'static> From<M> for Model {
    fn from(model: M) -> Self {
        Self::new(model)
    }
}

impl From<&Model> for Model {
    fn from(model: &Model) -> Self {
        model.clone()
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("backoff", &self.backoff)
            .field("corrections", &self.corrections)
            .finish_non_exhaustive()
    }
}
