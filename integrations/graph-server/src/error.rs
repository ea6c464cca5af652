use std::{error::Error, fmt, io, net::SocketAddr};

/// Why a server could not start.
#[derive(Debug)]
#[non_exhaustive]
pub enum ServeError {
    /// Other machines could reach this address or host name, and nothing checks who they are.
    Unprotected(String),
    /// The bearer token is empty, or could not be sent in a header.
    InvalidToken,
    /// The text is not a host name or an IP address without a port.
    InvalidHost(String),
    /// The text is not an origin, which is a scheme, a host and perhaps a port.
    InvalidOrigin(String),
    /// A graph's name is empty, or is that of another graph.
    InvalidName(String),
    /// A field that was to be hidden or closed is not in the state of a graph that is served.
    #[non_exhaustive]
    UnknownField {
        /// The graph's name.
        graph: String,
        /// The field's name.
        field: String,
    },
    /// The address could not be listened on.
    Bind(SocketAddr, io::Error),
}

impl fmt::Display for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unprotected(place) => write!(
                f,
                "refusing to serve {place} to anyone who asks: set `bearer_token` or `auth_layer`, \
                 or stay on loopback"
            ),
            Self::InvalidToken => {
                f.write_str("a bearer token must be visible ASCII characters, at least one")
            }
            Self::InvalidHost(host) => write!(
                f,
                "{host:?} is not a host: give a name or an IP address, with no scheme or port"
            ),
            Self::InvalidOrigin(origin) => write!(
                f,
                "{origin:?} is not an origin: give a scheme, a host and any port, as in \"http://localhost:3000\""
            ),
            Self::InvalidName(name) => {
                write!(
                    f,
                    "each graph needs a name of its own, which {name:?} is not"
                )
            }
            Self::UnknownField { graph, field } => write!(
                f,
                "no graph named {graph:?} has a field {field:?} to hide or close"
            ),
            Self::Bind(address, cause) => write!(f, "cannot listen on {address}: {cause}"),
        }
    }
}

impl Error for ServeError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Bind(_, cause) => Some(cause),
            _ => None,
        }
    }
}
