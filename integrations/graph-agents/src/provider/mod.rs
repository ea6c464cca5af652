//! Real models, over HTTP.
//!
//! A request goes through `history`, which keeps what this provider may see, and a `wire` format, to the
//! `server`. The response is split into `frames`, which the same wire format reads into a `draft`.

mod address;
mod builder;
mod calls;
mod catalog;
mod draft;
mod embed;
mod ending;
mod failure;
mod frames;
mod history;
mod ids;
mod names;
mod quirks;
mod server;
mod stream;
mod strict;
mod target;
mod wire;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;

pub use builder::ProviderBuilder;
use target::Target;

use crate::message::Message;
use crate::model::{ChatModel, ModelError, Request, Tokens};
use crate::trace::TraceName;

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
pub struct Provider(Arc<Target>);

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

    /// The model of this name, with another URL or key, or other settings.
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
}

#[async_trait]
impl ChatModel for Provider {
    async fn reply(&self, request: &Request, tokens: Tokens<'_>) -> Result<Message, ModelError> {
        self.0
            .reply(request, tokens)
            .await
            .map_err(|failure| self.0.error(failure))
    }

    fn trace_name(&self) -> Option<TraceName<'_>> {
        // OpenTelemetry's conventions have their own names for these services.
        let provider = match self.0.service.label {
            "azure" => "azure.ai.openai",
            "bedrock_api" => "aws.bedrock",
            "gemini" | "gemini_ix" => "gcp.gemini",
            "mistral" => "mistral_ai",
            "openai_resp" => "openai",
            "vertex" => "gcp.vertex_ai",
            "xai" => "x_ai",
            other => other,
        };
        let model = &self.0.model;
        Some(TraceName { provider, model })
    }
}

/// The model's name.
impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.name.fmt(f)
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
