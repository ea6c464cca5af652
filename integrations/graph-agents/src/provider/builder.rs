use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use genai::ModelIden;
use genai::adapter::AdapterKind;
use genai::resolver::Endpoint;
use reqwest::Url;
use rustls_platform_verifier::BuilderVerifierExt;

use super::dialect::Dialect;
use super::{Provider, unlogged};
use crate::ModelError;

/// Sets up a [`Provider`].
#[derive(Clone)]
#[must_use]
pub struct ProviderBuilder {
    model: String,
    url: Option<String>,
    key: Option<String>,
    patience: Duration,
}

impl ProviderBuilder {
    pub(super) fn new(model: String) -> Self {
        Self {
            model,
            url: None,
            key: None,
            patience: Duration::from_secs(300),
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

    /// Checks the settings and reads the key. It sends no request.
    ///
    /// # Errors
    ///
    /// A [`Setup`](crate::ModelErrorKind::Setup) error if the name, the URL or the key is not valid, or
    /// the provider needs a key and has none.
    pub fn build(self) -> Result<Provider, ModelError> {
        let url = self.url.as_deref().map(base_url).transpose()?;
        let named = self.named_provider()?;
        let key_name = named.and_then(|kind| kind.default_key_env_name());
        let key = match (self.key, key_name) {
            (None, Some(name)) => usual_key(name)?,
            (key, _) => key.as_deref().and_then(trimmed),
        };
        if let (None, None, Some(name)) = (&key, &url, key_name) {
            return Err(ModelError::setup(format!(
                "model `{}` needs a key: set {name}",
                self.model
            )));
        }
        if key
            .as_ref()
            .is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(ModelError::setup(
                "the key holds a space, or a character that is not ASCII",
            ));
        }

        let (kind, url) = match named {
            Some(AdapterKind::Ollama) => (None, Some(ollama(url, "http://localhost:11434")?)),
            Some(AdapterKind::OllamaCloud) => (None, Some(ollama(url, "https://ollama.com")?)),
            _ => (named, url),
        };
        let client = genai::Client::builder()
            .with_reqwest(http_client(url.as_ref())?)
            .build();
        Ok(Provider {
            client: client.map_err(no_client)?,
            dialect: kind.map_or(Dialect::Compatible, Dialect::of),
            model: ModelIden::new(kind.unwrap_or(AdapterKind::OpenAI), self.model),
            secrets: secrets(key.as_deref(), url.as_ref()),
            endpoint: url.map(|url| Endpoint::from_owned(url.as_str())),
            key,
            patience: self.patience,
        })
    }

    /// The provider that the name selects, or none for a plain name at a URL.
    fn named_provider(&self) -> Result<Option<AdapterKind>, ModelError> {
        let kind = AdapterKind::from_model(&self.model).map_err(no_client)?;
        match self.model.split_once("::") {
            _ if self.model.trim().is_empty() => {
                Err(ModelError::setup("the model's name is empty"))
            }
            // genai takes whatever it does not know for one of Ollama's models.
            Some((prefix, _)) if kind == AdapterKind::Ollama && prefix != "ollama" => {
                let known: Vec<_> = AdapterKind::all()
                    .iter()
                    .map(AdapterKind::as_lower_str)
                    .collect();
                let known = known.join(", ");
                Err(ModelError::setup(format!(
                    "`{prefix}` is not a provider; these are: {known}"
                )))
            }
            None if self.url.is_some() => Ok(None),
            _ => Ok(Some(kind)),
        }
    }
}

impl fmt::Debug for ProviderBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderBuilder")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn usual_key(name: &str) -> Result<Option<String>, ModelError> {
    match variable(name)? {
        None if name == "GEMINI_API_KEY" => variable("GOOGLE_API_KEY"),
        key => Ok(key),
    }
}

fn variable(name: &str) -> Result<Option<String>, ModelError> {
    match env::var(name) {
        Ok(value) => Ok(trimmed(&value)),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => Err(ModelError::setup(format!("{name} is not UTF-8"))),
    }
}

/// The error does not repeat the URL, which may hold credentials.
fn base_url(text: &str) -> Result<Url, ModelError> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or_else(|| {
        ModelError::setup(
            "the model's URL is not valid; it should look like http://127.0.0.1:8080/v1",
        )
    })?;
    // genai would drop the last segment of a path that does not end in a slash.
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

/// Where Ollama speaks OpenAI's protocol. Over its own, genai sends no schema and no key, and drops
/// all but the last of a turn's results.
fn ollama(url: Option<Url>, usual: &str) -> Result<Url, ModelError> {
    let mut url = url.map_or_else(|| base_url(usual), Ok)?;
    if !url.path().ends_with("/v1/") {
        url.set_path(&format!("{}v1/", url.path()));
    }
    Ok(url)
}

fn secrets(key: Option<&str>, url: Option<&Url>) -> Arc<[String]> {
    let query = url
        .and_then(Url::query)
        .into_iter()
        .flat_map(|query| query.split('&'));
    let values = query.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
    let secrets = key
        .into_iter()
        .chain(url.and_then(Url::password))
        .chain(values);
    // Placeholders such as `x` are no secret, and striking them would garble every message.
    secrets
        .filter(|secret| secret.len() >= 6)
        .map(str::to_owned)
        .collect()
}

fn http_client(url: Option<&Url>) -> Result<reqwest::Client, ModelError> {
    // A program that wants other cryptography, post-quantum for one, installs it as the default.
    #[allow(deprecated)]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let crypto = rustls::crypto::CryptoProvider::get_default()
        .cloned()
        .unwrap_or_else(ring);
    let tls = rustls::ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()
        .map_err(no_client)?;
    // A plain server is within reach even on a machine that has no certificates.
    let tls = if url.is_some_and(|url| url.scheme() == "http") {
        tls.with_root_certificates(rustls::RootCertStore::empty())
    } else {
        tls.with_platform_verifier().map_err(no_client)?
    };
    let mut client = reqwest::Client::builder();
    if matches!(
        url.and_then(Url::host_str),
        Some("localhost" | "127.0.0.1" | "[::1]")
    ) {
        client = client.no_proxy();
    }
    client
        .tls_backend_preconfigured(tls.with_no_client_auth())
        // A redirect would carry headers such as x-api-key to another host.
        .redirect(reqwest::redirect::Policy::none())
        .retry(unlogged::on_failure())
        .connect_timeout(Duration::from_secs(30))
        .build()
        .map_err(no_client)
}

fn no_client(error: impl fmt::Display) -> ModelError {
    ModelError::setup(format!("cannot set up the model's client: {error}"))
}
