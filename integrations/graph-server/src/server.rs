//! Putting a server together, listening, and shutting down.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    fmt, io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use axum::{
    Router, extract::Request, middleware::from_fn_with_state, response::IntoResponse,
    routing::Route, serve::ListenerExt,
};
use graph_runtime::{Durable, Graph, store::Store};
use tokio::net::{TcpListener, TcpSocket};
use tower::{Layer, Service};

use crate::{
    Limits, ServeError, api,
    app::App,
    guard::{self, Reach},
    hosted::{self, Hosted},
    runs, studio,
};

/// How long clients get to read the rest of their answers once the runs have ended.
const FAREWELL: Duration = Duration::from_secs(5);

/// Gathers a server's graphs and settings. See [`Server::builder`].
#[must_use]
pub struct Builder {
    store: Arc<dyn Store>,
    graphs: Vec<(String, Arc<dyn Hosted>)>,
    limits: Limits,
    hosts: Vec<String>,
    token: Option<String>,
    auth_layers: Vec<Box<dyn FnOnce(Router) -> Router + Send>>,
}

impl Builder {
    /// Serves `graph` as the assistant `name`.
    pub fn graph(mut self, name: impl Into<String>, graph: impl Graph + Durable) -> Self {
        let hosted = hosted::host(graph, self.store.clone());
        self.graphs.push((name.into(), hosted));
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Requires `token` of every call to the API, as `Authorization: Bearer` or as `X-Api-Key`.
    pub fn bearer_token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Puts your own authentication in front of every call to the API.
    pub fn auth_layer<L>(mut self, layer: L) -> Self
    where
        L: Layer<Route> + Clone + Send + Sync + 'static,
        L::Service: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send>,
        L::Service: Clone + Send + Sync + 'static,
    {
        self.auth_layers.push(Box::new(|api| api.layer(layer)));
        self
    }

    /// Also answers requests for this host name or IP address, which needs authentication.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Checks the settings, and starts to pick up the runs that an earlier process left unfinished.
    pub async fn start(self) -> Result<Server, ServeError> {
        let server = self.prepare()?;
        runs::start_sweeping(&server.app);
        Ok(server)
    }

    /// Starts the server on a port of 127.0.0.1. Port 0 picks a free one.
    pub async fn listen(self, port: u16) -> Result<Listening, ServeError> {
        self.listen_on((Ipv4Addr::LOCALHOST, port)).await
    }

    /// Starts the server on any address. One that is not loopback needs authentication.
    pub async fn listen_on(
        mut self,
        address: impl Into<SocketAddr>,
    ) -> Result<Listening, ServeError> {
        let address = address.into();
        self.hosts.push(address.ip().to_string());
        let server = self.prepare()?;
        let (listener, address) =
            bind(address).map_err(|cause| ServeError::Bind(address, cause))?;
        runs::start_sweeping(&server.app);
        Ok(Listening {
            server,
            listener,
            address,
        })
    }

    fn prepare(self) -> Result<Server, ServeError> {
        let authenticated = self.token.is_some() || !self.auth_layers.is_empty();
        let reach = Reach::new(&self.hosts, authenticated)?;
        let mut graphs = BTreeMap::new();
        for (name, hosted) in self.graphs {
            if name.is_empty() || graphs.insert(name.clone(), hosted).is_some() {
                return Err(ServeError::InvalidName(name));
            }
        }
        let app = Arc::new(App::new(self.store, graphs, self.limits));
        let mut api = api::router(app.clone());
        for add_layer in self.auth_layers {
            api = add_layer(api);
        }
        if let Some(token) = self.token {
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(ServeError::InvalidToken);
            }
            api = api.layer(from_fn_with_state(
                Arc::<str>::from(token),
                guard::require_token,
            ));
        }
        let guard = from_fn_with_state(Arc::new(reach), guard::refuse_foreign);
        let router = api.merge(studio::router()).layer(guard);
        Ok(Server { app, router })
    }
}

fn bind(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = match address.ip() {
        IpAddr::V4(_) => TcpSocket::new_v4()?,
        IpAddr::V6(_) => TcpSocket::new_v6()?,
    };
    // On Windows this option would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    let address = socket.local_addr()?;
    Ok((socket.listen(4096)?, address))
}

/// The API and the studio for some graphs. Clones are the same server.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), graph_server::ServeError> {
/// # let store = graph_runtime::store::MemoryStore::new();
/// let server = graph_server::Server::builder(store).start().await?;
/// let app: axum::Router = axum::Router::new().nest("/graphs", server.router());
/// // Serve the app, and at the end:
/// server.shutdown().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Server {
    app: Arc<App>,
    router: Router,
}

impl Server {
    /// Begins a server that keeps its threads and runs in `store`.
    pub fn builder(store: impl Store) -> Builder {
        Builder {
            store: Arc::new(store),
            graphs: Vec::new(),
            limits: Limits::default(),
            hosts: Vec::new(),
            token: None,
            auth_layers: Vec::new(),
        }
    }

    /// The routes, to serve or to nest in an app.
    ///
    /// A router cannot see what it is bound to. Without authentication, keep it on loopback, or
    /// serve it with `ConnectInfo<SocketAddr>` so that it can refuse other machines.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    /// Refuses new runs, and waits for those under way. Any that outlast [`Limits::drain`] are
    /// stopped, and go on from their checkpoints at the next start.
    pub async fn shutdown(&self) {
        self.app.runs.drain(self.app.limits.drain).await;
    }
}

/// A server with an open port. See [`Builder::listen`].
#[derive(Debug)]
#[must_use = "nothing is answered until `serve` is awaited"]
pub struct Listening {
    server: Server,
    listener: TcpListener,
    address: SocketAddr,
}

impl Listening {
    /// The address, with the port that was picked.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until Ctrl-C or SIGTERM, and then [drains](Server::shutdown).
    pub async fn serve(self) -> io::Result<()> {
        #[cfg(unix)]
        let mut terminate =
            tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
        #[cfg(windows)]
        let mut terminate = tokio::signal::windows::ctrl_close()?;
        self.serve_until(async move {
            tokio::select! {
                Ok(()) = tokio::signal::ctrl_c() => {}
                _ = terminate.recv() => {}
            }
        })
        .await
    }

    /// Serves until `stop` completes, and then [drains](Server::shutdown).
    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> io::Result<()> {
        let Self {
            server, listener, ..
        } = self;
        // Tokens are small writes that must not wait for each other.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        // Clients can still read and cancel while the runs drain.
        let serving = axum::serve(listener, server.router.clone())
            .with_graceful_shutdown(server.app.runs.drained());
        let stopping = async {
            stop.await;
            server.shutdown().await;
            tokio::time::sleep(FAREWELL).await;
        };
        tokio::select! {
            result = serving => result,
            () = stopping => Ok(()),
        }
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graphs: Vec<_> = self.graphs.iter().map(|(name, _)| name).collect();
        f.debug_struct("Builder")
            .field("graphs", &graphs)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("graphs", &self.app.graphs.keys())
            .finish_non_exhaustive()
    }
}
