//! Errors, and the secrets that are kept out of them.

use std::fmt;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

/// Why there is no connection to a server. The values of headers and a URL's query are struck from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// What is struck from errors, which reach logs, checkpoints and models.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// A shorter text is no key, and striking it would garble the error.
    const SHORTEST: usize = 8;

    pub fn add(&mut self, secret: &str) {
        // A server may quote a token without the `Bearer` before it.
        let words = [secret].into_iter().chain(secret.split([' ', '&', '=']));
        let words = words.filter(|word| word.len() >= Self::SHORTEST);
        self.0.extend(words.map(str::to_owned));
    }

    pub fn strike(&self, text: String) -> String {
        (self.0.iter()).fold(text, |text, secret| text.replace(secret, "[redacted]"))
    }
}

pub(crate) const CLOSED: &str = "the server has stopped, or the connection was closed";

pub(crate) fn of_request(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("{} (code {})", error.message, error.code.0),
        ServiceError::TransportClosed => CLOSED.to_owned(),
        ServiceError::TransportSend(error) => innermost(&*error.error),
        error => error.to_string(),
    }
}

pub(crate) fn of_handshake(error: &ClientInitializeError) -> String {
    match error {
        _ if error.is_authorization_required() => "it wants authorization (HTTP 401)".to_owned(),
        ClientInitializeError::TransportError { error, .. } => innermost(&*error.error),
        error => error.to_string(),
    }
}

/// The outer errors only name Rust types and repeat the URL.
fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    match (error.downcast_ref(), error.source()) {
        (Some(StreamableHttpError::<reqwest::Error>::Client(error)), _) => innermost(error),
        (_, Some(source)) => innermost(source),
        (_, None) => error.to_string(),
    }
}
