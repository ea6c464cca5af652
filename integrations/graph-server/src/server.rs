//! Putting a server together, and shutting it down.

use std::{collections::BTreeMap, convert::Infallible, fmt, sync::Arc};

use axum::{
    Router,
    extract::Request,
    http::{StatusCode, request::Parts},
    middleware::from_fn_with_state,
    response::IntoResponse,
    routing::Route,
};
use graph_memory::Memory;
use graph_runtime::{Durable, Graph, store::Store};
use serde::de::DeserializeOwned;
use tower::{Layer, Service};

use crate::{
    Dialect, Identity, Limits, ServeError, api,
    app::App,
    catalog::Home,
    clock,
    dialect::Access,
    guard::{self, AllowedHosts},
    health,
    hosted::{self, Answers, Hosting, Unhosted},
    studio,
};

/// Gathers a server's graphs and settings. See [`Server::builder`].
#[must_use]
pub struct ServerBuilder {
    store: Arc<dyn Store>,
    home: Home,
    memory: Option<Memory>,
    access: BTreeMap<String, Access>,
    graphs: Vec<(String, Unhosted)>,
    answers: Answers,
    dialect: Dialect,
    limits: Limits,
    hosts: Vec<String>,
    origins: Vec<String>,
    identify: Option<guard::Identify>,
    token: Option<String>,
    auth_layers: Vec<Box<dyn FnOnce(Router) -> Router + Send + Sync>>,
}

impl ServerBuilder {
    /// Serves `graph` as the assistant `name`.
    pub fn graph(mut self, name: impl Into<String>, graph: impl Graph + Durable) -> Self {
        self.graphs.push((name.into(), hosted::host(graph)));
        self
    }

    /// Serves `graph`, and gives its runs a `C` as their [context](graph_runtime::TaskContext::context).
    /// It is read from [`RunConfig::context`](crate::RunConfig::context), and a run that it does not fit is refused.
    pub fn graph_with_context<C>(
        mut self,
        name: impl Into<String>,
        graph: impl Graph + Durable,
    ) -> Self
    where
        C: DeserializeOwned + Send + Sync + 'static,
    {
        self.graphs
            .push((name.into(), hosted::host_with_context::<C>(graph)));
        self
    }

    /// Chooses the wire format. LangGraph's chat clients need [`Dialect::LangGraph`].
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = dialect;
        self
    }

    /// Lets pages on this origin, such as `http://localhost:3000`, call the API from a browser.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Gives the server tenants. `identify` is asked who sent each call to the API, and may refuse the call
    /// with a status. What belongs to another owner then looks as if it did not exist.
    pub fn identify<F>(mut self, identify: impl Fn(Parts) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Identity, StatusCode>> + Send + 'static,
    {
        self.identify = Some(Arc::new(move |request| Box::pin(identify(request))));
        self
    }

    /// Serves `memory` as LangGraph's store, and gives it to every run as its
    /// [context](graph_runtime::TaskContext::context). Each tenant gets a [partition](Memory::partition).
    pub fn memory(mut self, memory: Memory) -> Self {
        self.memory = Some(memory);
        self
    }

    /// Leaves these fields of a graph's state out of all that clients are shown.
    pub fn hide_fields(
        mut self,
        graph: impl Into<String>,
        fields: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let access = self.access.entry(graph.into()).or_default();
        access.hidden.extend(fields.into_iter().map(Into::into));
        self
    }

    /// Refuses input and edits that would change these fields of a graph's state.
    pub fn close_fields(
        mut self,
        graph: impl Into<String>,
        fields: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let access = self.access.entry(graph.into()).or_default();
        access.closed.extend(fields.into_iter().map(Into::into));
        self
    }

    /// Replaces the default limits.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Leaves answers out of what threads keep for their transcripts, as
    /// [`Thread::forget_answers`](graph_runtime::Thread::forget_answers) does.
    pub fn forget_answers(mut self) -> Self {
        self.answers = Answers::Forgotten;
        self
    }

    /// Requires `token` of every call to the API, as `Authorization: Bearer` or as `X-Api-Key`.
    pub fn bearer_token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// Puts your own authentication in front of every call to the API, as a layer of tower 0.5.
    pub fn auth_layer<L>(mut self, layer: L) -> Self
    where
        L: Layer<Route> + Clone + Send + Sync + 'static,
        L::Service: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send>,
        L::Service: Clone + Send + Sync + 'static,
    {
        self.auth_layers
            .push(Box::new(|api| api.route_layer(layer)));
        self
    }

    /// Also answers requests for this host name or IP address, which needs authentication.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Checks the settings, and starts to pick up the runs that an earlier process left unfinished.
    ///
    /// # Errors
    ///
    /// If a graph's name, a host, an origin or the token is not valid, if a host lacks authentication, or if a
    /// field to hide or close does not exist.
    pub async fn start(self) -> Result<Server, ServeError> {
        let server = self.prepare()?;
        clock::start(&server.app);
        Ok(server)
    }

    pub(crate) fn prepare(self) -> Result<Server, ServeError> {
        let authenticated =
            self.token.is_some() || !self.auth_layers.is_empty() || self.identify.is_some();
        let allowed = AllowedHosts::new(&self.hosts, &self.origins, authenticated)?;
        let hosting = Hosting {
            store: self.store.clone(),
            answers: self.answers,
            dialect: self.dialect,
            access: Access::default(),
            memory: self.memory,
        };
        let mut graphs = BTreeMap::new();
        for (name, host) in self.graphs {
            let access = self.access.get(&name).cloned().unwrap_or_default();
            if name.is_empty()
                || graphs
                    .insert(
                        name.clone(),
                        host(Hosting {
                            access,
                            ..hosting.clone()
                        }),
                    )
                    .is_some()
            {
                return Err(ServeError::InvalidName(name));
            }
        }
        for (graph, access) in self.access {
            let is_unknown = |field: &String| {
                !graphs
                    .get(&graph)
                    .is_some_and(|graph| graph.wire().has_field(field))
            };
            if let Some(field) = access
                .hidden
                .into_iter()
                .chain(access.closed)
                .find(is_unknown)
            {
                return Err(ServeError::UnknownField { graph, field });
            }
        }
        let app = Arc::new(App::new(hosting, self.home, graphs, self.limits));
        let mut api = api::router(app.clone())
            .route_layer(from_fn_with_state(self.identify, guard::identify));
        for add_layer in self.auth_layers {
            api = add_layer(api);
        }
        if let Some(token) = self.token {
            if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(ServeError::InvalidToken);
            }
            api = api.route_layer(from_fn_with_state(
                Arc::<str>::from(token),
                guard::require_token,
            ));
        }
        // A browser's preflight has no token, and it must be able to read the refusal of one.
        if let Some(cors) = allowed.cors() {
            api = api.route_layer(cors);
        }
        let guard = from_fn_with_state(Arc::new(allowed), guard::refuse_foreign);
        let router = api
            .merge(studio::router())
            .route_layer(guard)
            .merge(health::router(app.clone()));
        Ok(Server { app, router })
    }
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
    pub(crate) app: Arc<App>,
    router: Router,
}

impl Server {
    /// Begins a server that keeps its threads and runs in `store`.
    pub fn builder(store: impl Store) -> ServerBuilder {
        ServerBuilder {
            store: Arc::new(store),
            home: Home::Store,
            memory: None,
            access: BTreeMap::new(),
            graphs: Vec::new(),
            answers: Answers::Kept,
            dialect: Dialect::default(),
            limits: Limits::default(),
            hosts: Vec::new(),
            origins: Vec::new(),
            identify: None,
            token: None,
            auth_layers: Vec::new(),
        }
    }

    /// Begins a server that keeps its catalog in indexed tables of the store's file. It moves a catalog that
    /// [`builder`](Self::builder) has left in that store into them.
    #[cfg(feature = "sqlite")]
    pub fn sqlite(store: graph_sqlite::SqliteStore) -> ServerBuilder {
        ServerBuilder {
            home: Home::Sqlite(store.clone()),
            ..Self::builder(store)
        }
    }

    /// Begins one of any number of servers that keep their catalog in indexed tables of the store's schema.
    /// It moves a catalog that [`builder`](Self::builder) has left in that store into them.
    #[cfg(feature = "postgres")]
    pub fn postgres(store: graph_postgres::PostgresStore) -> ServerBuilder {
        ServerBuilder {
            home: Home::Postgres(store.clone()),
            ..Self::builder(store)
        }
    }

    /// The routes, to serve or to nest in an app. The app's own fallback answers for other paths.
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

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graphs: Vec<_> = self.graphs.iter().map(|(name, _)| name).collect();
        f.debug_struct("ServerBuilder")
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
