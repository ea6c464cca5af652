//! Sorts failures into those that are worth another attempt and the rest.

use std::error::Error;
use std::io;
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::model::ModelErrorKind as Kind;

/// An account without credit gets a 429 too, and waiting does not help.
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
    "enforced_spend_limit_reached",
];

/// The status that goes with a word in an error's type or code. The first match counts.
const STATUSES: &[(u16, &[&str])] = &[
    (
        429,
        &[
            "ratelimit",
            "throttl",
            "slowdown",
            "toomanyrequests",
            "resourceexhausted",
        ],
    ),
    (504, &["timeout", "deadline"]),
    (503, &["overloaded", "unavailable", "badgateway"]),
    (
        500,
        &["servererror", "internal", "apierror", "modelstreamerror"],
    ),
];

/// An error that may still hold secrets.
pub(super) struct Failure {
    pub kind: Kind,
    pub message: String,
    pub wait: Option<Duration>,
    /// All that the server said, in lower case, if it found fault with the request itself.
    pub complaint: Option<String>,
}

impl Failure {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            wait: None,
            complaint: None,
        }
    }

    pub fn withheld(reason: &str) -> Self {
        Self::new(Kind::Rejected, format!("the reply was withheld: {reason}"))
    }

    pub fn unreadable(why: impl std::fmt::Display) -> Self {
        Self::new(
            Kind::InvalidReply,
            format!("the stream cannot be read: {why}"),
        )
    }

    pub fn cut_short() -> Self {
        Self::new(
            Kind::Connection,
            "the stream ended before the reply was complete",
        )
    }

    pub fn too_long() -> Self {
        Self::new(Kind::InvalidReply, "the reply is over 16 MiB")
    }

    /// A response whose status is not a success.
    pub fn of_status(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        let body = json_or_text(body);
        let mut failure = Report::new(&body).failure(status.as_u16(), &format!("HTTP {status}"));
        if headers
            .get("x-should-retry")
            .is_some_and(|hint| hint == "false")
        {
            failure.kind = Kind::Rejected;
        }
        failure.wait = retry_after(headers).or(failure.wait);
        failure
    }

    /// An error that came within a stream, after the status 200.
    pub fn reported(body: &str) -> Self {
        Self::reported_as(&json_or_text(body))
    }

    /// [`reported`](Self::reported), for an error that has been parsed.
    pub fn reported_as(body: &Value) -> Self {
        let report = Report::new(body);
        report.failure(report.status(), "the stream reported an error")
    }
}

fn json_or_text(body: &str) -> Value {
    serde_json::from_str(body).unwrap_or_else(|_| body.into())
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::unreadable(error)
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let first: &(dyn Error + 'static) = &error;
        let causes = std::iter::successors(Some(first), |&error| error.source());
        let message: Vec<_> = causes.clone().map(ToString::to_string).collect();
        let message = message.join(": ");
        match causes.filter_map(tls_error).next() {
            Some(rustls::Error::InvalidCertificate(_)) => Self::new(
                Kind::Setup,
                format!("the server's certificate is not trusted: {message}"),
            ),
            Some(rustls::Error::InvalidMessage(rustls::InvalidMessage::InvalidContentType)) => {
                Self::new(
                    Kind::Setup,
                    format!("the server does not speak TLS, so its URL may need `http`: {message}"),
                )
            }
            _ => Self::new(Kind::Connection, message),
        }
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
        match &body["error"] {
            error @ Value::Object(_) => Self(error),
            // Where the error is only a text, its code stands beside it.
            _ => Self(body),
        }
    }

    fn failure(&self, status: u16, context: &str) -> Failure {
        let kind = match status {
            429 if self.labels().any(|label| NO_CREDIT.contains(&label)) => Kind::Rejected,
            429 => Kind::RateLimited,
            408 => Kind::Timeout,
            500..=599 => Kind::Server,
            _ => Kind::Rejected,
        };
        Failure {
            kind,
            message: format!("{context}: {}", self.message()),
            wait: self.retry_delay(),
            complaint: matches!(status, 400 | 404 | 422).then(|| self.0.to_string().to_lowercase()),
        }
    }

    fn message(&self) -> String {
        let texts = [&self.0["error"], &self.0["message"], self.0];
        let text = texts.into_iter().find_map(Value::as_str);
        text.map_or_else(|| self.0.to_string(), str::to_owned)
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        let fields = ["type", "code", "status", "error_type"].map(|field| &self.0[field]);
        let labels = fields.into_iter().chain([&self.0["details"]["error_code"]]);
        labels.filter_map(Value::as_str)
    }

    /// The status that an error within a stream would have had, had it come first.
    fn status(&self) -> u16 {
        let stated = ["code", "status", "status_code", "http_status_code"]
            .iter()
            .find_map(|field| {
                let status = match &self.0[field] {
                    Value::String(digits) => digits.parse().ok()?,
                    number => u16::try_from(number.as_u64()?).ok()?,
                };
                (400..600).contains(&status).then_some(status)
            });
        // Providers write the same words in snake case, camel case and capitals.
        let labels: Vec<_> = self
            .labels()
            .map(|label| label.to_lowercase().replace(['_', '-', ' '], ""))
            .collect();
        let is_said = |word: &&str| labels.iter().any(|label| label.contains(word));
        let named = STATUSES.iter().find(|(_, words)| words.iter().any(is_said));
        stated.or(named.map(|(status, _)| *status)).unwrap_or(400)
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
