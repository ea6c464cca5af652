//! Sorts genai's errors into those worth another attempt and the rest.

use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Provider;
use crate::{ModelError, ModelErrorKind as Kind};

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
            Failure {
                kind: report.kind(status.as_u16().into()),
                message: format!("HTTP {status}: {}", report.message()),
                wait: retry_after(&headers).or_else(|| report.retry_delay()),
            }
        }
        genai::Error::ChatResponse { body, .. } => {
            let report = Report::new(&body);
            let message = format!("the stream reported an error: {}", report.message());
            Failure {
                kind: report.kind(report.status()),
                message,
                wait: report.retry_delay(),
            }
        }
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
    let causes: Vec<_> = causes.map(ToString::to_string).collect();
    Failure::new(Kind::Connection, causes.join(": "))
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
        labels
            .iter()
            .any(|label| self.0["type"] == *label || self.0["code"] == *label)
    }

    /// The status that an error within a stream would have had, had it come first.
    fn status(&self) -> u64 {
        match self.0["code"].as_u64() {
            Some(status) => status,
            None if self.is(&["rate_limit_error", "rate_limit_exceeded"]) => 429,
            None if self.is(&["overloaded_error", "api_error", "server_error"]) => 500,
            None => 400,
        }
    }

    fn kind(&self, status: u64) -> Kind {
        match status {
            // An account without credit gets a 429 too, and waiting does not help.
            429 if self.is(&["insufficient_quota"]) => Kind::Rejected,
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
