//! Reads the parts of a request within the limits, and refuses what it does not know.

use std::{fmt::Display, sync::Arc, time::Duration};

use axum::body::HttpBody;
use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
};
use futures_util::StreamExt;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Limits,
    app::App,
    problem::{Problem, Result},
};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// The request types list all that the server supports, so a field or variant that serde does not
/// know is reported as not supported.
fn refuse<E: Display>(error: serde_path_to_error::Error<E>) -> Problem {
    let (path, cause) = (error.path().to_string(), error.inner().to_string());
    if cause.starts_with("unknown field") {
        Problem::unsupported(format_args!("`{path}`"))
    } else if let Some(variant) = cause.strip_prefix("unknown variant ") {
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
        let malformed = |cause: &dyn Display| {
            Problem::new(
                StatusCode::BAD_REQUEST,
                format_args!("the body is not JSON: {cause}"),
            )
        };
        let mut reader = serde_json::Deserializer::from_slice(json);
        let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
            if error.inner().is_data() {
                refuse(error)
            } else {
                malformed(error.inner())
            }
        })?;
        reader.end().map_err(|error| malformed(&error))?;
        Ok(Self(value))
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

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        // The Python client sends `name=` for what it was not given.
        let pairs = parts.uri.query().unwrap_or_default().split('&');
        let given = pairs
            .filter(|pair| !pair.ends_with('='))
            .collect::<Vec<_>>()
            .join("&");
        let reader = serde_html_form::Deserializer::from_bytes(given.as_bytes());
        serde_path_to_error::deserialize(reader)
            .map(Self)
            .map_err(refuse)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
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
