//! Reads the parts of a request within the limits, and refuses what it does not know.

use std::{fmt::Display, sync::Arc, time::Duration};

use axum::body::HttpBody;
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
};
use futures_util::StreamExt;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Dialect, Limits,
    app::App,
    problem::{Problem, Result},
};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// Reads a request's fields. The request types list all that the server supports, so the dialect judges any
/// other field, and an unknown variant is reported as not supported.
pub(super) fn fields<'de, T: Deserialize<'de>>(
    input: impl Deserializer<'de>,
    dialect: Dialect,
) -> Result<T> {
    let mut judged = Ok(());
    let mut judge = |path: serde_ignored::Path<'_>| {
        if judged.is_ok() {
            judged = dialect.ignore_unknown(&path.to_string().replace("?.", ""));
        }
    };
    let read =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(input, &mut judge));
    judged.and(read.map_err(refuse))
}

fn refuse<E: Display>(error: serde_path_to_error::Error<E>) -> Problem {
    let (path, cause) = (error.path().to_string(), error.inner().to_string());
    if let Some(variant) = cause.strip_prefix("unknown variant ") {
        Problem::unsupported(format_args!("`{path}` = {variant}"))
    } else if path == "." {
        Problem::invalid(cause)
    } else {
        Problem::invalid(format_args!("`{path}`: {cause}"))
    }
}

/// A JSON body. An empty one counts as `{}`.
pub(super) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let BodyWithNulls(mut body) = BodyWithNulls::from_request(request, app).await?;
        // Clients send null for what they were not given.
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        fields(body, app.dialect).map(Self)
    }
}

/// A JSON body as it was sent, for a route in which null clears a field.
pub(super) struct BodyWithNulls(pub Value);

impl FromRequest<Arc<App>> for BodyWithNulls {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self> {
        let read = tokio::time::timeout(BODY_TIMEOUT, read(request, app.limits.body_bytes));
        let late = |_| {
            Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                "the body took too long to arrive",
            )
        };
        let bytes = read.await.map_err(late)??;
        let json = if bytes.is_empty() { b"{}" } else { &bytes[..] };
        if is_too_deep(json) {
            let most = Limits::NESTING;
            return Err(Problem::invalid(format_args!(
                "the body nests deeper than {most} levels"
            )));
        }
        let malformed = |cause| {
            Problem::new(
                StatusCode::BAD_REQUEST,
                format_args!("the body is not JSON: {cause}"),
            )
        };
        serde_json::from_slice(json).map(Self).map_err(malformed)
    }
}

async fn read(request: Request, most: usize) -> Result<Vec<u8>> {
    let too_large = || {
        let detail = format_args!("the body is larger than {most} bytes");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)
    };
    let body = request.into_body();
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|cause| Problem::new(StatusCode::BAD_REQUEST, cause))?;
        if bytes.len() + chunk.len() > most {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn is_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) if depth == Limits::NESTING => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// The query string.
pub(super) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<Arc<App>> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let query = parts.uri.query().unwrap_or_default();
        let pairs: Vec<(String, String)> =
            serde_html_form::from_str(query).map_err(Problem::invalid)?;
        // The Python client sends `name=` for what it was not given, and the JavaScript one a list as JSON.
        let given = pairs
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .flat_map(|(name, value)| {
                let items = serde_json::from_str(value).unwrap_or_else(|_| vec![value.clone()]);
                items.into_iter().map(move |item| (name, item))
            });
        let query = serde_html_form::to_string(Vec::from_iter(given)).map_err(Problem::internal)?;
        fields(
            serde_html_form::Deserializer::from_bytes(query.as_bytes()),
            app.dialect,
        )
        .map(Self)
    }
}

/// A yes or a no, as the clients write one in a query or a body.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Flag(pub bool);

impl TryFrom<Value> for Flag {
    type Error = String;

    fn try_from(given: Value) -> Result<Self, String> {
        match given.to_string().trim_matches('"') {
            "1" | "true" | "True" => Ok(Self(true)),
            "0" | "false" | "False" | "null" => Ok(Self(false)),
            _ => Err(format!("expected true or false, and not {given}")),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Nothing {}

pub(super) type NoQuery = Query<Nothing>;

/// The variable segments of the route, by name, since an app's own prefix may add others.
pub(super) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match axum::extract::Path::from_request_parts(parts, state).await {
            Ok(axum::extract::Path(segments)) => Ok(Self(segments)),
            Err(rejection) => Err(Problem::invalid(rejection.body_text())),
        }
    }
}
