//! The settings of a store, and connecting with them.

use std::{env, fmt, sync::Arc};

use graph_runtime::store::{Durability, StoreError};

use crate::{
    error::{self, OrStoreError},
    pool::{Pool, Servers},
    schema,
    settings::Settings,
    sql::Statements,
    store::PostgresStore,
    tls,
    writer::Writer,
};

impl PostgresStore {
    /// Connects with the default settings. See [`PostgresStore::builder`].
    ///
    /// # Errors
    ///
    /// As for [`PostgresBuilder::connect`].
    pub async fn connect(url: impl AsRef<str>) -> Result<Self, StoreError> {
        Self::builder(url).connect().await
    }

    /// The default settings, to change before connecting.
    ///
    /// `url` is a connection string of libpq's: `postgres://user:password@host:port/database?option=value`,
    /// or `option=value` pairs. If it has no password, `PGPASSWORD` is used.
    ///
    /// With `sslmode=require` or `verify-full`, the server must prove its name with a certificate.
    /// The default, `prefer`, encrypts if the server offers to, and checks nothing.
    pub fn builder(url: impl AsRef<str>) -> PostgresBuilder {
        PostgresBuilder {
            url: url.as_ref().to_owned(),
            schema: None,
            durability: Durability::default(),
            pool_size: 8,
            root_certificates: None,
        }
    }
}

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
    /// The schema that holds the tables, created if need be. The default is the first on the
    /// connection's search path that has the tables already, or else the first on that path, which
    /// is usually `public`.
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
        let settings = Settings::new(&self.url, self.root_certificates, |name| {
            env::var(name).ok()
        });
        let settings = settings.map_err(|cause| {
            StoreError::Other(format!("invalid connection string: {cause}").into())
        })?;
        let tls = tokio::task::spawn_blocking(move || tls::connector(settings.verification));
        let tls = tls.await.map_err(|_| error::shut_down())?;
        let tls = tls.map_err(StoreError::Other)?;

        let servers = Servers::new(settings.hosts, tls, self.durability);
        let new_pool = |size| Pool::new(&servers, size).map_err(|e| StoreError::Other(e.into()));
        let (pool, for_writes) = (new_pool(self.pool_size)?, new_pool(1)?);
        let mut pooled = for_writes.get().await.or_store_error()?;
        let schema = schema::prepare(&mut pooled.connection.client, self.schema.as_deref()).await?;
        let sql = Arc::new(Statements::new(&schema));
        let writer = Writer::start(for_writes, sql.clone());
        Ok(PostgresStore { pool, sql, writer })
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
