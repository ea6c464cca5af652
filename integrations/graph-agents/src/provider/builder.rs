//! Turns a model's name and the user's settings into a [`Provider`].

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::address::{base_url, trimmed, variable};
use super::catalog::{self, Service};
use super::quirks::{Known, Quirk};
use super::server::Server;
use super::wire::BEARER;
use super::{Provider, Target};
use crate::model::ModelError;

/// Sets up a [`Provider`].
#[derive(Clone)]
#[must_use]
pub struct ProviderBuilder {
    model: String,
    url: Option<String>,
    key: Option<String>,
    patience: Duration,
    headers: Vec<(String, String)>,
    extra_body: Vec<Value>,
    caches_prompts: bool,
}

impl ProviderBuilder {
    pub(super) fn new(model: String) -> Self {
        Self {
            model,
            url: None,
            key: None,
            patience: Duration::from_secs(300),
            headers: Vec::new(),
            extra_body: Vec::new(),
            caches_prompts: false,
        }
    }

    pub(super) fn from_env() -> Result<Option<Self>, ModelError> {
        let (url, key) = (variable("GRAPH_MODEL_URL")?, variable("GRAPH_MODEL_KEY")?);
        match variable("GRAPH_MODEL")? {
            Some(model) => Ok(Some(Self {
                url,
                key,
                ..Self::new(model)
            })),
            None if url.is_none() => Ok(None),
            None => Err(ModelError::setup(
                "GRAPH_MODEL_URL is set, so set GRAPH_MODEL to a model's name",
            )),
        }
    }

    /// Sets the base URL, such as `http://127.0.0.1:8080/v1`.
    ///
    /// The server is taken to speak OpenAI's chat completions, and gets no key from the
    /// environment. A prefix on the model's name, as in `anthropic::NAME`, selects that provider's
    /// protocol and key variable instead.
    pub fn url(mut self, url: impl Into<String>) -> Self {
        self.url = Some(url.into());
        self
    }

    /// Sets the key, in place of the provider's usual variable.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Sets how long the server may be silent, before or within a reply. The default is five minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.patience = timeout;
        self
    }

    /// Adds a header to every request, in place of any that would be sent under that name. Its value is
    /// struck from errors, as the key is.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Merges a JSON object into the body of every request. Objects merge field by field, `null` removes
    /// a field, and any other value replaces it.
    ///
    /// ```
    /// use graph_agents::{Provider, json};
    ///
    /// let provider = Provider::builder("qwen3")
    ///     .url("http://127.0.0.1:8080/v1")
    ///     .extra_body(json!({ "chat_template_kwargs": { "enable_thinking": false } }))
    ///     .build()?;
    /// # Ok::<(), graph_agents::ModelError>(())
    /// ```
    pub fn extra_body(mut self, fields: Value) -> Self {
        self.extra_body.push(fields);
        self
    }

    /// Asks for prompt caching where it must be asked for: at Anthropic, at Bedrock, and for Claude at a
    /// gateway. They charge more for a token that is written to the cache, and much less for one that is
    /// read from it. Other providers cache by themselves, and ignore this setting.
    pub fn cache_prompts(mut self) -> Self {
        self.caches_prompts = true;
        self
    }

    /// Checks the settings and reads the key. It sends no request.
    ///
    /// # Errors
    ///
    /// A [`Setup`](crate::ModelErrorKind::Setup) error if the name, the URL, the key, a header or the
    /// extra body is not valid, or the provider needs a key and has none.
    pub fn build(self) -> Result<Provider, ModelError> {
        let url = self.url.as_deref().map(base_url).transpose()?;
        let (mut service, model) = catalog::select(&self.model, url.is_some())?;
        let key = self.key_for(&service)?;
        if !self.extra_body.iter().all(Value::is_object) {
            return Err(ModelError::setup("the extra body is not a JSON object"));
        }

        let base = service.address.resolve(url, &variable);
        let is_azure = base
            .as_ref()
            .is_ok_and(|base| service.address.is_azure(base));
        if is_azure {
            // A deployment's name says nothing about its model.
            service = service.with(Quirk::NewTokenLimit).with(Quirk::StrictSchema);
        }
        let secrets = self.secrets(key.as_deref(), base.as_ref().ok());
        let server = match base {
            Ok(base) => {
                let headers = self.headers_for(&service, key.as_deref(), &base, is_azure)?;
                Ok(Server::new(base, headers, self.patience)?)
            }
            Err(error) => Err(error),
        };
        Ok(Provider(Arc::new(Target {
            name: self.model,
            model,
            service,
            server,
            quirks: Known::new(service.quirks),
            extra_body: self.extra_body,
            caches_prompts: self.caches_prompts,
            secrets,
        })))
    }

    fn key_for(&self, service: &Service) -> Result<Option<String>, ModelError> {
        let key = match (&self.key, service.key_variable) {
            (None, Some(name)) => usual_key(name)?,
            (key, _) => key.as_deref().and_then(trimmed),
        };
        match (&key, service.key_variable) {
            (None, Some(name)) if self.url.is_none() => Err(ModelError::setup(format!(
                "model `{}` needs a key: set {name}",
                self.model
            ))),
            (Some(key), _) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => Err(
                ModelError::setup("the key holds a space, or a character that is not ASCII"),
            ),
            _ => Ok(key),
        }
    }

    fn headers_for(
        &self,
        service: &Service,
        key: Option<&str>,
        base: &Url,
        is_azure: bool,
    ) -> Result<HeaderMap, ModelError> {
        // Some servers want a key to be there, though they check none.
        let may_have_credentials =
            is_azure || !self.headers.is_empty() || !base.username().is_empty();
        let key = key.or((!may_have_credentials).then_some("none"));
        let (key_header, scheme) = service.wire.key_header();
        let credential = key.map(|key| format!("{scheme}{key}"));
        // Azure takes its own keys as `api-key`, and only tokens from Entra ID, which are JWTs, as bearers.
        let azure_key =
            key.filter(|key| is_azure && (key_header, scheme) == BEARER && !key.starts_with("eyJ"));
        let usual = [
            credential.as_deref().map(|value| (key_header, value)),
            azure_key.map(|key| ("api-key", key)),
            service.wire.version_header(),
            service.header,
        ];
        let mut headers = header_map(usual.into_iter().flatten())?;
        headers.extend(header_map(
            self.headers.iter().map(|(name, value)| (&**name, &**value)),
        )?);
        Ok(headers)
    }

    /// The key, the values of the user's headers, and any credentials in the URL, with the longest first.
    fn secrets(&self, key: Option<&str>, url: Option<&Url>) -> Vec<String> {
        let query = url
            .and_then(Url::query)
            .into_iter()
            .flat_map(|query| query.split('&'));
        let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        let headers = self.headers.iter().flat_map(|(_, value)| {
            [
                value.trim(),
                value.trim().rsplit(' ').next().unwrap_or_default(),
            ]
        });
        let secrets = key
            .into_iter()
            .chain(url.and_then(Url::password))
            .chain(values)
            .chain(headers);
        // Placeholders such as `x` are no secret, and striking them would garble every message.
        let mut secrets: Vec<_> = secrets
            .filter(|secret| secret.len() >= 6)
            .map(str::to_owned)
            .collect();
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        secrets
    }
}

impl fmt::Debug for ProviderBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderBuilder")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

fn usual_key(name: &str) -> Result<Option<String>, ModelError> {
    match variable(name)? {
        None if name == "GEMINI_API_KEY" => variable("GOOGLE_API_KEY"),
        key => Ok(key),
    }
}

/// The errors repeat no value, nor a name that is not valid, since either may be a secret.
fn header_map<'a>(
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<HeaderMap, ModelError> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let name = HeaderName::try_from(name).map_err(|_| {
            ModelError::setup(
                "a header's name is empty, or holds a character such as a space or a colon",
            )
        })?;
        let mut value = HeaderValue::try_from(value.trim()).map_err(|_| {
            ModelError::setup(format!(
                "the header `{name}` holds a line break or a control character"
            ))
        })?;
        value.set_sensitive(true);
        headers
            .try_append(name, value)
            .map_err(|_| ModelError::setup("there are too many headers"))?;
    }
    Ok(headers)
}
