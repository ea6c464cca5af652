//! The pools of connections, which follow the primary server through a failover.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
};

use deadpool::managed::{self, Metrics, Object, RecycleError, RecycleResult};
use graph_runtime::store::Durability;
use tokio_postgres::{
    Config, Row,
    config::{LoadBalanceHosts, SslMode, TargetSessionAttrs},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{
    connection::{Connection, Params},
    error::Failure,
    settings::DEFAULT_TIMEOUT,
    sql::Statement,
};

/// The servers that a connection string names, and what all of a store's pools know about them.
pub(crate) struct Servers {
    hosts: Vec<Config>,
    tls: MakeRustlsConnect,
    durability: Durability,
    /// Once a store could write, it never reads from a standby, which may lack those writes.
    has_seen_primary: AtomicBool,
    /// Counts the times that a server turned out to be read-only. Older connections are not reused.
    generation: AtomicU64,
}

impl Servers {
    pub fn new(hosts: Vec<Config>, tls: MakeRustlsConnect, durability: Durability) -> Arc<Self> {
        Arc::new(Self {
            hosts,
            tls,
            durability,
            has_seen_primary: AtomicBool::new(false),
            generation: AtomicU64::new(0),
        })
    }

    /// Connects to the first host that takes writes. A store that has never seen one makes do with a
    /// read-only host, so that a program can read threads from a replica.
    async fn connect(&self) -> Result<Connection, Failure> {
        let mut hosts = Vec::from_iter(&self.hosts);
        if (hosts.iter()).any(|host| host.get_load_balance_hosts() == LoadBalanceHosts::Random) {
            fastrand::shuffle(&mut hosts);
        }
        let (mut failure, mut read_only) = (Failure::TimedOut, None);
        for host in hosts {
            let accepts_any = host.get_target_session_attrs() == TargetSessionAttrs::Any;
            let mut config = host.clone();
            if accepts_any {
                config.target_session_attrs(TargetSessionAttrs::ReadWrite);
            }
            match self.connect_to(&config).await {
                Ok(connection) => {
                    self.has_seen_primary
                        .fetch_or(connection.is_writable, SeqCst);
                    return Ok(connection);
                }
                Err(next) => {
                    if accepts_any && next.is_read_only() {
                        read_only.get_or_insert(host);
                    }
                    // A wrong password on one host says more than the outage of another.
                    if failure.is_outage() {
                        failure = next;
                    }
                }
            }
        }
        match read_only {
            Some(host) if failure.is_outage() && !self.has_seen_primary.load(SeqCst) => {
                self.connect_to(host).await
            }
            _ => Err(failure),
        }
    }

    /// As in libpq, `sslmode=prefer` goes without TLS where the server will not work with it.
    async fn connect_to(&self, config: &Config) -> Result<Connection, Failure> {
        match self.attempt(config).await {
            Err(first) if config.get_ssl_mode() == SslMode::Prefer && first.may_be_due_to_tls() => {
                let second = self
                    .attempt(config.clone().ssl_mode(SslMode::Disable))
                    .await;
                second.map_err(|second| {
                    if second.may_be_due_to_tls() {
                        first
                    } else {
                        second
                    }
                })
            }
            result => result,
        }
    }

    async fn attempt(&self, config: &Config) -> Result<Connection, Failure> {
        // The driver's own timeout does not cover the handshake.
        let limit = config.get_connect_timeout().unwrap_or(&DEFAULT_TIMEOUT);
        let opening = Connection::open(config, self.tls.clone(), self.durability);
        let opened = tokio::time::timeout(*limit, opening).await;
        Ok(opened.map_err(|_| Failure::TimedOut)??)
    }
}

pub(crate) struct Manager(Arc<Servers>);

pub(crate) struct Pooled {
    pub connection: Connection,
    generation: u64,
}

impl managed::Manager for Manager {
    type Type = Pooled;
    type Error = Failure;

    async fn create(&self) -> Result<Pooled, Failure> {
        Ok(Pooled {
            generation: self.0.generation.load(SeqCst),
            connection: self.0.connect().await?,
        })
    }

    async fn recycle(&self, pooled: &mut Pooled, _: &Metrics) -> RecycleResult<Failure> {
        let is_stale = pooled.connection.client.is_closed()
            || pooled.generation != self.0.generation.load(SeqCst)
            || (!pooled.connection.is_writable && self.0.has_seen_primary.load(SeqCst));
        match is_stale {
            true => Err(RecycleError::message("it does not lead to the primary")),
            false => Ok(()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Pool(managed::Pool<Manager>);

impl Pool {
    pub fn new(servers: &Arc<Servers>, size: usize) -> Result<Self, managed::BuildError> {
        let builder = managed::Pool::builder(Manager(servers.clone()));
        builder.max_size(size).build().map(Self)
    }

    /// A pool of the same size and servers, which shares no connection with this one.
    pub fn sibling(&self) -> Result<Self, managed::BuildError> {
        Self::new(&self.0.manager().0, self.0.status().max_size)
    }

    /// A connection to the same servers that is not in the pool.
    pub async fn connect(&self) -> Result<Connection, Failure> {
        self.0.manager().0.connect().await
    }

    pub async fn get(&self) -> Result<Object<Manager>, Failure> {
        self.0.get().await.map_err(|error| match error {
            managed::PoolError::Backend(failure) => failure,
            // The pool has no hooks or timeouts of its own, and is never closed.
            _ => Failure::TimedOut,
        })
    }

    /// A statement that a read-only server refused has had no effect, so it is sent once more, on a
    /// new connection.
    pub async fn query(&self, sql: &Statement, params: &Params<'_>) -> Result<Vec<Row>, Failure> {
        match self.query_once(sql, params).await {
            Err(failure) if failure.is_read_only() => self.query_once(sql, params).await,
            result => result,
        }
    }

    async fn query_once(&self, sql: &Statement, params: &Params<'_>) -> Result<Vec<Row>, Failure> {
        let pooled = self.get().await?;
        let rows = pooled.connection.query(sql, params).await;
        rows.map_err(Failure::from).inspect_err(|failure| {
            if failure.is_read_only() {
                self.0.manager().0.generation.fetch_add(1, SeqCst);
            }
        })
    }
}
