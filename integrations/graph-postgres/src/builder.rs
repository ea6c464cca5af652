use std::{fmt, time::Duration};

use deadpool_postgres::{Hook, HookError, Manager, Pool, Runtime};
use graph_runtime::store::{Durability, StoreError};
use tokio_postgres::{Config, config::SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{
    PostgresStore,
    error::{self, OrStoreError},
    schema,
    sql::{self, Statements},
    tls,
    writer::Writer,
};

/// How long to wait for a server that does not answer, unless the URL says otherwise.
const PATIENCE: Duration = Duration::from_secs(30);

/// The settings of a [`PostgresStore`] that is yet to be connected.
#[derive(Clone)]
#[must_use]
pub struct PostgresBuilder {
    url: String,
    schema: Option<String>,
    durability: Durability,
    pool_size: usize,
    root_certificates: Option<Vec<u8>>,
}

impl PostgresBuilder {
    pub(crate) fn new(url: &str) -> Self {
        Self {
            // The driver lacks this name for what its `require` does here.
            url: url.replace("sslmode=verify-full", "sslmode=require"),
            schema: None,
            durability: Durability::default(),
            pool_size: 8,
            root_certificates: None,
        }
    }

    /// The schema that holds the tables, created if need be. The default is the first on the
    /// connection's search path, which is usually `public`.
    pub fn schema(mut self, name: impl Into<String>) -> Self {
        self.schema = Some(name.into());
        self
    }

    /// What a write survives. The default is [`Durability::Full`].
    pub fn durability(mut self, durability: Durability) -> Self {
        self.durability = durability;
        self
    }

    /// The most connections for reads and leases: 8 by default, and at least 1. Writes have one
    /// more of their own.
    pub fn pool_size(mut self, connections: u16) -> Self {
        self.pool_size = connections.max(1).into();
        self
    }

    /// Requires TLS, and trusts the authorities in this PEM text in place of the system's.
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.root_certificates = Some(pem.into());
        self
    }

    /// Connects, and creates the tables or brings them up to date if need be.
    ///
    /// # Errors
    ///
    /// [`StoreError::Incompatible`] if tables of those names belong to another program or to a newer
    /// version of this crate. Nothing is then changed. [`StoreError::Unavailable`] if the server
    /// cannot be reached or trusted, and [`StoreError::Other`] for a wrong setting or password.
    pub async fn connect(self) -> Result<PostgresStore, StoreError> {
        let config = self.config()?;
        let (mode, roots) = (config.get_ssl_mode(), self.root_certificates.clone());
        let tls = tokio::task::spawn_blocking(move || tls::connector(mode, roots.as_deref()));
        let tls = tls.await.map_err(|_| error::shut_down())?;
        let tls = tls.map_err(StoreError::Other)?;

        let pool = self.pool(&config, &tls, self.pool_size)?;
        let mut client = pool.get().await.or_store_error()?;
        let schema = schema::prepare(&mut client, self.schema.as_deref()).await?;
        let sql = Statements::new(&schema);
        let writer = Writer::start(self.pool(&config, &tls, 1)?, sql.clone());
        Ok(PostgresStore { pool, sql, writer })
    }

    fn config(&self) -> Result<Config, StoreError> {
        let parsed = self.url.parse::<Config>();
        let mut config = parsed.map_err(|error| StoreError::Other(error::cause(error.into())))?;
        if self.root_certificates.is_some() {
            config.ssl_mode(SslMode::Require);
        }
        if config.get_application_name().is_none() {
            config.application_name("graph-postgres");
        }
        if config.get_tcp_user_timeout().is_none() {
            config.tcp_user_timeout(PATIENCE);
        }
        if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
            config.keepalives_idle(PATIENCE);
        }
        Ok(config)
    }

    fn pool(
        &self,
        config: &Config,
        tls: &MakeRustlsConnect,
        size: usize,
    ) -> Result<Pool, StoreError> {
        let durability = self.durability;
        let set_up = Hook::async_fn(move |client, _| {
            Box::pin(async move {
                let done = client.batch_execute(&sql::session(durability)).await;
                done.map_err(HookError::Backend)
            })
        });
        // The driver's own timeout is for each host, and does not cover the handshake.
        let hosts = u32::try_from(config.get_hosts().len()).unwrap_or(1).max(1);
        let each = config.get_connect_timeout().copied().unwrap_or(PATIENCE);
        let mut config = config.clone();
        config.connect_timeout(each);
        Pool::builder(Manager::new(config, tls.clone()))
            .max_size(size)
            .runtime(Runtime::Tokio1)
            .create_timeout(Some(each.saturating_mul(hosts)))
            .post_create(set_up)
            .build()
            .map_err(|error| StoreError::Other(error.into()))
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for PostgresBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresBuilder")
            .field("schema", &self.schema)
            .field("durability", &self.durability)
            .field("pool_size", &self.pool_size)
            .finish_non_exhaustive()
    }
}
