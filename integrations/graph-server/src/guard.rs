//! Who may talk to the server.
//!
//! A page on another site can make a browser send requests to loopback. The `Origin` header reveals
//! those. If the site has pointed its own name at loopback, the `Host` header reveals them instead.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::Response,
};
use subtle::ConstantTimeEq;

use crate::{
    ServeError,
    problem::{Problem, Result},
};

/// The hosts and origins whose requests are accepted.
#[derive(Clone, Debug)]
pub(crate) struct AllowedHosts {
    /// Lower-case names and addresses besides loopback.
    hosts: Vec<String>,
    authenticated: bool,
}

impl AllowedHosts {
    pub fn new(hosts: &[String], authenticated: bool) -> Result<Self, ServeError> {
        let mut allowed = Self {
            hosts: Vec::new(),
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
        let foreign = (headers.get_all(header::ORIGIN).iter().map(text))
            .find(|origin| !self.is_own_origin(origin, authority));
        match foreign {
            Some(origin) => Err(format!(
                "requests from the origin {origin:?} are not allowed"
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

fn has_token(headers: &HeaderMap, token: &str) -> bool {
    let header = |name| headers.get(name).map(text);
    let bearer = (header("authorization").and_then(|value| value.split_once(' ')))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token);
    // LangGraph's clients send their `api_key` in a header of their own.
    let mut offered = bearer.into_iter().chain(header("x-api-key"));
    offered.any(|offer| offer.as_bytes().ct_eq(token.as_bytes()).into())
}
