//! Sorts genai's errors into those worth another attempt and the rest.

use std::error::Error;
use std::io;
use std::time::{Duration, SystemTime};

use genai::chat::StopReason;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::dialect::Dialect;
use super::{Provider, convert};
use crate::{ModelError, ModelErrorKind as Kind};

/// An account without credit gets a 429 too, and waiting does not help.
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
    "enforced_spend_limit_reached",
];

/// An error that may still hold secrets.
pub(super) struct Failure {
    kind: Kind,
    message: String,
    wait: Option<Duration>,
}

impl Failure {
    fn new(kind: Kind, message: String) -> Self {
        Self {
            kind,
            message,
            wait: None,
        }
    }

    pub(super) fn withheld(reason: &str) -> Self {
        Self::new(Kind::Rejected, format!("the reply was withheld: {reason}"))
    }

    /// An error that came within a stream, after the status 200.
    pub(super) fn reported(body: &Value) -> Self {
        let report = Report::new(body);
        Self {
            kind: report.kind(report.status()),
            message: format!("the stream reported an error: {}", report.message()),
            wait: report.retry_delay(),
        }
    }

    /// What is wrong with a reply that ended for this reason, if anything is.
    pub(super) fn of_ending(reason: &StopReason, dialect: Dialect) -> Option<Self> {
        let kind = match reason {
            StopReason::ContentFilter(reason) => return Some(Self::withheld(reason)),
            StopReason::Other(other) if !convert::is_cut_off(reason) => match other.as_str() {
                "error" => Kind::Server,
                "schema_enforcement_failed" => Kind::InvalidReply,
                // Gemini has one word for success, where other servers have many: `eos`, `eos_token`.
                _ if dialect == Dialect::Gemini => Kind::InvalidReply,
                _ => return None,
            },
            _ => return None,
        };
        Some(Self::new(
            kind,
            format!("the reply ended with {}", reason.raw()),
        ))
    }

    pub(super) fn into_error(self, provider: &Provider) -> ModelError {
        let error = provider.error(self.kind, &self.message);
        match self.wait {
            Some(wait) => error.with_retry_after(wait),
            None => error,
        }
    }
}

pub(super) fn classify(error: genai::Error) -> Failure {
    match error {
        genai::Error::WebStream { error, .. } => match error.downcast::<genai::Error>() {
            Ok(inner) => classify(*inner),
            Err(other) => transport(other),
        },
        genai::Error::HttpError {
            status,
            body,
            headers,
            ..
        } => {
            let json = serde_json::from_str(&body).unwrap_or(Value::String(body));
            let report = Report::new(&json);
            let is_final = headers
                .get("x-should-retry")
                .is_some_and(|hint| hint == "false");
            Failure {
                kind: if is_final {
                    Kind::Rejected
                } else {
                    report.kind(status.as_u16().into())
                },
                message: format!("HTTP {status}: {}", report.message()),
                wait: retry_after(&headers).or_else(|| report.retry_delay()),
            }
        }
        genai::Error::ChatResponse { body, .. } => Failure::reported(&body),
        // genai parses what is left of an event when the connection closes in the middle of it.
        genai::Error::StreamParse { serde_error, .. } if serde_error.is_eof() => Failure::new(
            Kind::Connection,
            "the stream ended in the middle of an event".to_owned(),
        ),
        genai::Error::StreamParse { serde_error, .. } => Failure::new(
            Kind::InvalidReply,
            format!("the stream cannot be read: {serde_error}"),
        ),
        genai::Error::JsonValueExt(_) | genai::Error::SerdeJson(_) => Failure::new(
            Kind::InvalidReply,
            format!("the stream cannot be read: {error}"),
        ),
        other => Failure::new(Kind::Setup, other.to_string()),
    }
}

fn transport(error: Box<dyn Error + Send + Sync>) -> Failure {
    if error.is::<genai::webc::StreamTimeout>() {
        return Failure::new(Kind::Timeout, error.to_string());
    }
    let first: &(dyn Error + 'static) = &*error;
    let causes = std::iter::successors(Some(first), |&error| error.source());
    let message: Vec<_> = causes.clone().map(ToString::to_string).collect();
    let message = message.join(": ");
    match causes.filter_map(tls_error).next() {
        Some(rustls::Error::InvalidCertificate(_)) => Failure::new(
            Kind::Setup,
            format!("the server's certificate is not trusted: {message}"),
        ),
        Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) => {
            Failure::new(
                Kind::Setup,
                format!("the server does not speak TLS, so its URL may need `http`: {message}"),
            )
        }
        _ => Failure::new(Kind::Connection, message),
    }
}

/// The `source` of an I/O error passes over the error that it wraps.
fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => tls_error(error.get_ref()?),
        None => error.downcast_ref(),
    }
}

/// The description of an error, in any provider's words.
struct Report<'a>(&'a Value);

impl<'a> Report<'a> {
    fn new(body: &'a Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        Self(body.get("error").unwrap_or(body))
    }

    fn message(&self) -> String {
        let text = self.0["message"].as_str().or(self.0.as_str());
        text.map_or_else(|| self.0.to_string(), str::to_owned)
    }

    fn is(&self, labels: &[&str]) -> bool {
        let given = [
            &self.0["type"],
            &self.0["code"],
            &self.0["details"]["error_code"],
        ];
        labels
            .iter()
            .any(|label| given.iter().any(|given| *given == label))
    }

    /// The status that an error within a stream would have had, had it come first.
    fn status(&self) -> u64 {
        match self.0["code"].as_u64() {
            Some(status) => status,
            None if self.is(&["rate_limit_error", "rate_limit_exceeded", "slow_down"]) => 429,
            None if self.is(&["timeout_error"]) => 504,
            None if self.is(&["overloaded_error", "server_overloaded"]) => 529,
            None if self.is(&["api_error", "server_error"]) => 500,
            None => 400,
        }
    }

    fn kind(&self, status: u64) -> Kind {
        match status {
            429 if self.is(NO_CREDIT) => Kind::Rejected,
            429 => Kind::RateLimited,
            408 => Kind::Timeout,
            500..=599 => Kind::Server,
            _ => Kind::Rejected,
        }
    }

    /// Gemini puts its wait in the body.
    fn retry_delay(&self) -> Option<Duration> {
        let delay = self.0["details"]
            .as_array()?
            .iter()
            .find_map(|detail| detail["retryDelay"].as_str())?;
        seconds(delay.strip_suffix('s')?)
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let millis = header("retry-after-ms")
        .and_then(seconds)
        .map(|wait| wait / 1000);
    millis.or_else(|| {
        let text = header("retry-after")?;
        let until = || {
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .ok()
        };
        seconds(text).or_else(until)
    })
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text
        .trim()
        .parse()
        .ok()
        .filter(|seconds: &f64| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
