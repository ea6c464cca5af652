//! Real models, through `genai`. None of its types leave this module.

mod builder;
mod convert;
mod dialect;
mod failure;
mod overheard;
mod strict;
mod unlogged;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use genai::ServiceTarget;
use genai::adapter::AdapterKind;
use genai::chat::{ChatStreamEvent, StreamEnd};

pub use builder::ProviderBuilder;
use dialect::Dialect;
use failure::Failure;
use overheard::Overheard;
use unlogged::unlogged;

use crate::model::excerpt;
use crate::{ChatModel, Message, ModelError, ModelErrorKind, Request, Tokens};

/// Far more than any model writes, so that a server that never stops cannot fill the memory.
const MAX_REPLY_BYTES: usize = 16 << 20;

/// A real model: at OpenAI, Anthropic, Gemini, Ollama, or a server that speaks like one of them.
///
/// ```no_run
/// use graph_agents::{Model, Provider};
///
/// # fn main() -> Result<(), graph_agents::ModelError> {
/// // The name selects the provider, and the key comes from ANTHROPIC_API_KEY.
/// let hosted = Model::new(Provider::new("claude-sonnet-4-6")?);
/// let local = Model::new(Provider::builder("qwen3").url("http://127.0.0.1:8080/v1").build()?);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Provider {
    client: genai::Client,
    model: genai::ModelIden,
    dialect: Dialect,
    endpoint: Option<genai::resolver::Endpoint>,
    key: Option<String>,
    /// What is struck from every error: the key, and credentials in the URL.
    secrets: Arc<[String]>,
    patience: Duration,
}

impl Provider {
    /// The model of this name, at its provider's own address, with the provider's usual key variable.
    ///
    /// Names that start with `gpt`, `claude` or `gemini` select their makers, and unknown ones a
    /// local Ollama. A prefix chooses outright: `openai::NAME`, `groq::NAME`, `ollama::NAME`.
    ///
    /// # Errors
    ///
    /// Those of [`ProviderBuilder::build`].
    pub fn new(model: impl Into<String>) -> Result<Self, ModelError> {
        Self::builder(model).build()
    }

    /// The model of this name, with another URL, key or timeout.
    pub fn builder(model: impl Into<String>) -> ProviderBuilder {
        ProviderBuilder::new(model.into())
    }

    /// The model that `GRAPH_MODEL` names, or `None` if that is not set. `GRAPH_MODEL_URL` and
    /// `GRAPH_MODEL_KEY` set its [URL](ProviderBuilder::url) and [key](ProviderBuilder::key).
    ///
    /// # Errors
    ///
    /// Those of [`ProviderBuilder::build`], and a URL without a model.
    pub fn from_env() -> Result<Option<Self>, ModelError> {
        ProviderBuilder::from_env()?
            .map(ProviderBuilder::build)
            .transpose()
    }

    async fn target(&self) -> genai::Result<ServiceTarget> {
        let mut target = self.client.resolve_service_target(&self.model).await?;
        // Most of genai's adapters insist on a key, even for a server that wants none.
        target.auth = genai::resolver::AuthData::from_single(self.key.as_deref().unwrap_or("none"));
        if let Some(endpoint) = &self.endpoint {
            target.endpoint = endpoint.clone();
        }
        Ok(target)
    }

    /// Whose signed reasoning this model accepts. It is stored with the message.
    fn signer(&self) -> &'static str {
        self.model.adapter_kind.as_lower_str()
    }

    async fn stream(
        &self,
        request: &Request,
        tokens: Tokens<'_>,
        overheard: Arc<Overheard>,
    ) -> Result<StreamEnd, ModelError> {
        let failed = |error| failure::classify(error).into_error(self);
        let chat = convert::request(request, self);
        let options = convert::options(request, self)
            .with_raw_frame_sink_arc(overheard)
            .with_stream_header_timeout(self.patience)
            .with_stream_read_timeout(self.patience);
        let target = self.target().await.map_err(failed)?;
        let response = self
            .client
            .exec_chat_stream(target, chat, Some(&options))
            .await;
        let mut stream = response.map_err(failed)?.stream;

        let mut written = 0;
        while let Some(event) = unlogged(stream.next()).await {
            let mut arguments = 0;
            match event.map_err(failed)? {
                ChatStreamEvent::Chunk(chunk) => {
                    written += chunk.content.len();
                    tokens.send(chunk.content).await;
                }
                ChatStreamEvent::ReasoningChunk(chunk) => written += chunk.content.len(),
                // Each of these holds all of the call so far.
                ChatStreamEvent::ToolCallChunk(chunk) => {
                    arguments = chunk.tool_call.fn_arguments.as_str().map_or(0, str::len);
                }
                ChatStreamEvent::End(end) if self.is_complete(&end) => return Ok(end),
                _ => {}
            }
            if written + arguments > MAX_REPLY_BYTES {
                return Err(self.error(ModelErrorKind::InvalidReply, "the reply is over 16 MiB"));
            }
        }
        Err(self.error(
            ModelErrorKind::Connection,
            "the stream ended before the reply was complete",
        ))
    }

    /// For most protocols genai reports an end even when the connection merely closed.
    fn is_complete(&self, end: &StreamEnd) -> bool {
        end.captured_stop_reason.is_some() || self.model.adapter_kind == AdapterKind::OpenAI
    }

    fn error(&self, kind: ModelErrorKind, message: &str) -> ModelError {
        let redact = |text: String, secret: &String| text.replace(secret, "[redacted]");
        let message = self.secrets.iter().fold(message.to_owned(), redact);
        ModelError::new(kind, format!("model `{self}`: {}", excerpt(&message)))
    }
}

#[async_trait]
impl ChatModel for Provider {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        let overheard = Arc::new(Overheard::new(self.secrets.clone()));
        let end = self.stream(request, tokens, overheard.clone()).await;
        let failure = overheard.failure().or_else(|| {
            let reason = end.as_ref().ok()?.captured_stop_reason.as_ref()?;
            Failure::of_ending(reason, self.dialect)
        });
        match failure {
            Some(failure) => Err(failure.into_error(self)),
            None => Ok(convert::reply(end?, self)),
        }
    }
}

/// The model's name.
impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.model.model_name.fmt(f)
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Provider({self})")
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/providers.md")]
struct Page;
