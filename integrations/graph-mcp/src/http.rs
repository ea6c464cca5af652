//! Streamable HTTP.

use std::collections::HashMap;
use std::sync::Arc;

use graph_runtime::BoxError;
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rustls::crypto::CryptoProvider;
use rustls_platform_verifier::BuilderVerifierExt;

use crate::error::Secrets;

/// As many calls as one reply of a model may make.
const MAX_REQUESTS: usize = 128;

pub(crate) fn transport(
    url: &str,
    headers: &[(String, String)],
    secrets: &mut Secrets,
) -> Result<StreamableHttpClientTransport<Client>, BoxError> {
    let url = (Url::parse(url).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("its URL must be a valid one that starts with http:// or https://")?;
    // Some hosts put a key in the path. A short segment is an ordinary word, which errors need.
    let segments = url.path().split('/').filter(|segment| segment.len() >= 16);
    for private in segments.chain(url.password()).chain(url.query()) {
        secrets.add(private);
    }

    let mut checked = HashMap::new();
    for (name, value) in headers {
        secrets.add(value);
        let invalid = |part| format!("the header {name:?} has a {part} that HTTP does not allow");
        let mut value = HeaderValue::from_str(value).map_err(|_| invalid("value"))?;
        value.set_sensitive(true);
        checked.insert(
            HeaderName::try_from(name).map_err(|_| invalid("name"))?,
            value,
        );
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(checked)
        .max_concurrent_requests(MAX_REQUESTS)
        .max_sse_event_size(crate::MAX_MESSAGE)
        .max_json_response_size(crate::MAX_MESSAGE);
    Ok(StreamableHttpClientTransport::with_client(
        client(&url)?,
        config,
    ))
}

/// The scheme, the host and the port, which hold no secret.
pub(crate) fn origin(url: &str) -> Option<String> {
    let origin = Url::parse(url).ok()?.origin();
    origin.is_tuple().then(|| origin.ascii_serialization())
}

fn client(url: &Url) -> Result<Client, BoxError> {
    // A program that wants other cryptography installs it as the default.
    #[allow(deprecated)]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let crypto = CryptoProvider::get_default().cloned().unwrap_or_else(ring);
    let tls = rustls::ClientConfig::builder_with_provider(crypto);
    let tls = tls.with_safe_default_protocol_versions()?;
    // A plain server is within reach even on a machine that has no certificates.
    let tls = match url.scheme() {
        "http" => tls.with_root_certificates(rustls::RootCertStore::empty()),
        _ => tls.with_platform_verifier()?,
    };
    let mut client = Client::builder()
        .tls_backend_preconfigured(tls.with_no_client_auth())
        // A redirect would carry the headers to another host.
        .redirect(reqwest::redirect::Policy::none());
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        client = client.no_proxy();
    }
    Ok(client.build()?)
}
