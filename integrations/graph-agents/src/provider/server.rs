//! HTTP to one server, whatever is asked of it.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Response, Url};
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::Value;

use super::address;
use super::failure::Failure;
use crate::model::{ModelError, ModelErrorKind};

/// How much is read of a body that is not a stream of events. It is more than any error says.
pub(super) const MAX_ERROR_BYTES: usize = 64 << 10;

pub(super) struct Server {
    client: reqwest::Client,
    pub base: Url,
    headers: HeaderMap,
    patience: Duration,
}

/// The body of a response whose status was a success.
pub(super) struct Body {
    response: Response,
    patience: Duration,
}

impl Server {
    pub fn new(base: Url, mut headers: HeaderMap, patience: Duration) -> Result<Self, ModelError> {
        headers
            .entry(CONTENT_TYPE)
            .or_insert(HeaderValue::from_static("application/json"));
        let client = client(&base).map_err(|error| {
            ModelError::setup(format!("cannot set up the model's client: {error}"))
        })?;
        Ok(Self {
            client,
            base,
            headers,
            patience,
        })
    }

    pub async fn post(&self, route: &str, json: &Value) -> Result<Body, Failure> {
        let request = self.client.post(address::join(&self.base, route));
        let request = request
            .headers(self.headers.clone())
            .body(serde_json::to_vec(json)?);
        let response = within(self.patience, request.send()).await?;
        let mut body = Body {
            response,
            patience: self.patience,
        };
        let status = body.response.status();
        if status.is_success() {
            return Ok(body);
        }
        // The status says enough, even if the rest of the body never comes.
        let mut said = Vec::new();
        while said.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = body.next().await
        {
            said.extend_from_slice(bytes.as_ref());
        }
        Err(Failure::of_status(
            status,
            body.response.headers(),
            &String::from_utf8_lossy(&said),
        ))
    }
}

impl Body {
    pub async fn next(&mut self) -> Result<Option<impl AsRef<[u8]> + use<>>, Failure> {
        within(self.patience, self.response.chunk()).await
    }
}

async fn within<T>(
    patience: Duration,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Failure> {
    match tokio::time::timeout(patience, step).await {
        Ok(result) => Ok(result?),
        Err(_) => {
            let message = format!("the request timed out: the server was silent for {patience:?}");
            Err(Failure::new(ModelErrorKind::Timeout, message))
        }
    }
}

fn client(url: &Url) -> Result<reqwest::Client, Box<dyn std::error::Error>> {
    // A program that wants other cryptography, post-quantum for one, installs it as the default.
    #[allow(deprecated)]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let crypto = rustls::crypto::CryptoProvider::get_default()
        .cloned()
        .unwrap_or_else(ring);
    let tls = rustls::ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()?;
    // A plain server is within reach even on a machine that has no certificates.
    let tls = if url.scheme() == "http" {
        tls.with_root_certificates(rustls::RootCertStore::empty())
    } else {
        tls.with_platform_verifier()?
    };
    let mut client = reqwest::Client::builder();
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        client = client.no_proxy();
    }
    let client = client
        .tls_backend_preconfigured(tls.with_no_client_auth())
        // A redirect would carry headers such as x-api-key to another host.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(Duration::from_secs(30));
    Ok(client.build()?)
}
