//! Who may talk to the server.
//!
//! A page on another site can make a browser send requests to loopback. The `Origin` header reveals
//! those. If the site has pointed its own name at loopback, the `Host` header reveals them instead.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{
        HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header, request::Parts,
        uri::Authority,
    },
    middleware::Next,
    response::Response,
};
use futures_util::future::BoxFuture;
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, CorsLayer};

use crate::{
    ServeError,
    identity::{Identity, Owner},
    problem::{Problem, Result},
};

/// The hosts and origins whose requests are accepted.
#[derive(Clone, Debug)]
pub(crate) struct AllowedHosts {
    /// Lower-case names and addresses besides loopback.
    hosts: Vec<String>,
    /// The origins of other sites, as browsers write them.
    origins: Vec<HeaderValue>,
    authenticated: bool,
}

impl AllowedHosts {
    pub fn new(
        hosts: &[String],
        origins: &[String],
        authenticated: bool,
    ) -> Result<Self, ServeError> {
        let mut allowed = Self {
            hosts: Vec::new(),
            origins: origins
                .iter()
                .map(|given| {
                    as_origin(given).ok_or_else(|| ServeError::InvalidOrigin(given.clone()))
                })
                .collect::<Result<_, _>>()?,
            authenticated,
        };
        hosts.iter().try_for_each(|host| allowed.allow(host))?;
        Ok(allowed)
    }

    pub fn allow(&mut self, host: &str) -> Result<(), ServeError> {
        let host = match host.parse() {
            Ok(IpAddr::V6(address)) => format!("[{address}]"),
            _ => host.to_ascii_lowercase(),
        };
        if host_of(&host).as_ref() != Some(&host) || host.contains('*') {
            return Err(ServeError::InvalidHost(host));
        }
        if !is_loopback(&host) {
            if !self.authenticated {
                return Err(ServeError::Unprotected(host));
            }
            self.hosts.push(host);
        }
        Ok(())
    }

    /// The layer that tells browsers about the allowed origins, if there are any.
    pub fn cors(&self) -> Option<CorsLayer> {
        const METHODS: [Method; 5] = [
            Method::GET,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
        ];
        // Clients read a run's id and the place to rejoin it from the first two.
        const READ: [HeaderName; 4] = [
            header::CONTENT_LOCATION,
            header::LOCATION,
            header::RETRY_AFTER,
            HeaderName::from_static("x-pagination-next"),
        ];
        (!self.origins.is_empty()).then(|| {
            CorsLayer::new()
                .allow_origin(self.origins.clone())
                .allow_methods(METHODS)
                .allow_headers(AllowHeaders::mirror_request())
                .allow_credentials(true)
                .allow_private_network(true)
                .expose_headers(READ)
                .max_age(Duration::from_secs(600))
        })
    }

    fn check(&self, request: &Request) -> Result<(), String> {
        let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
        if !self.authenticated && peer.is_some_and(|peer| !peer.ip().to_canonical().is_loopback()) {
            return Err("this server has no authentication, so it only serves loopback".into());
        }
        let headers = request.headers();
        // HTTP/2 sends the host in the URI.
        let authority = match headers.get(header::HOST) {
            Some(host) => text(host),
            None => request.uri().authority().map_or("", Authority::as_str),
        };
        if !host_of(authority).is_some_and(|host| is_loopback(&host) || self.hosts.contains(&host))
        {
            return Err(format!(
                "the host {authority:?} is not this server's; see `allow_host`"
            ));
        }
        let foreign = (headers.get_all(header::ORIGIN).iter())
            .filter(|origin| !self.origins.contains(origin))
            .map(text)
            .find(|origin| !self.is_own_origin(origin, authority));
        match foreign {
            Some(origin) => Err(format!(
                "requests from the origin {origin:?} are not allowed; see `allow_origin`"
            )),
            None => Ok(()),
        }
    }

    fn is_own_origin(&self, origin: &str, authority: &str) -> bool {
        let Some(("http" | "https", origin)) = origin.split_once("://") else {
            return false;
        };
        // A proxy in front may have replaced the host that the browser used.
        origin.eq_ignore_ascii_case(authority) || self.hosts.iter().any(|host| host == origin)
    }
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or_default()
}

fn host_of(authority: &str) -> Option<String> {
    let parsed: Authority = authority
        .parse()
        .ok()
        .filter(|_| !authority.contains('@'))?;
    Some(parsed.host().to_ascii_lowercase())
}

/// Writes an origin as a browser does: in lower case, with no slash at its end and no default port.
fn as_origin(given: &str) -> Option<HeaderValue> {
    let given = given.to_ascii_lowercase();
    let (scheme, rest) = given.split_once("://")?;
    let authority = rest.strip_suffix('/').unwrap_or(rest);
    let host = host_of(authority).filter(|host| !host.is_empty() && !host.contains('*'))?;
    let port = match authority.strip_prefix(&host)? {
        "" => None,
        port => Some(port.strip_prefix(':')?.parse::<u16>().ok()?),
    };
    let origin = match (scheme, port) {
        ("", _) => return None,
        (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    };
    origin.try_into().ok()
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

pub(crate) async fn refuse_foreign(
    State(allowed): State<Arc<AllowedHosts>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let forbidden = |why| Problem::new(StatusCode::FORBIDDEN, why);
    allowed.check(&request).map_err(forbidden)?;
    Ok(next.run(request).await)
}

pub(crate) async fn require_token(
    State(token): State<Arc<str>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    if !has_token(request.headers(), &token) {
        let detail = "send the server's token as `Authorization: Bearer TOKEN`";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, detail));
    }
    Ok(next.run(request).await)
}

/// The user's function that tells who sent a request.
pub(crate) type Identify =
    Arc<dyn Fn(Parts) -> BoxFuture<'static, Result<Identity, StatusCode>> + Send + Sync>;

/// Who sent the request. The type is private, so only [`identify`] can put one among its extensions.
#[derive(Clone)]
pub(crate) struct Identified(pub Identity);

pub(crate) async fn identify(
    State(identify): State<Option<Identify>>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let (mut parts, body) = request.into_parts();
    let refusal = |status| {
        Problem::new(
            status,
            "the server did not accept the request's credentials",
        )
    };
    let identity = match identify {
        Some(identify) => identify(parts.clone()).await.map_err(refusal)?,
        None => Identity::unowned(),
    };
    if !identity.is_valid() {
        let most = Owner::BYTES;
        return Err(Problem::internal(format_args!(
            "`identify` must give an owner of 1 to {most} bytes, with no NUL"
        )));
    }
    parts.extensions.insert(Identified(identity));
    Ok(next.run(Request::from_parts(parts, body)).await)
}

fn has_token(headers: &HeaderMap, token: &str) -> bool {
    let header = |name| headers.get(name).map(text);
    let bearer = (header("authorization").and_then(|value| value.split_once(' ')))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token);
    // LangGraph's clients send their `api_key` in a header of their own.
    let mut offered = bearer.into_iter().chain(header("x-api-key"));
    offered.any(|offer| offer.as_bytes().ct_eq(token.as_bytes()).into())
}
