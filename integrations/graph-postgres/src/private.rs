//! What graph-memory and graph-server need to keep their tables beside a store's. It is not part of the
//! API, and they are pinned to match it.

use graph_runtime::store::StoreError;
pub use tokio_postgres::{
    Row,
    types::{FromSql, ToSql, Type},
};

use crate::{
    connection::Connection,
    error::OrStoreError,
    pool::Pool,
    sql::Statement,
    store::{PostgresStore, in_background},
};

/// A statement's parameter, with its type.
pub type Param = (Box<dyn ToSql + Send + Sync>, Type);

/// A store's schema, through a pool of its own so that no lease waits behind a slow query.
pub struct Database {
    pool: Pool,
    schema: String,
}

impl Database {
    /// Takes the store's servers and settings. It connects when it is first used.
    pub fn beside(store: &PostgresStore) -> Result<Self, StoreError> {
        let pool = store.pool.sibling();
        Ok(Self {
            pool: pool.map_err(|error| StoreError::Other(error.into()))?,
            schema: store.sql.schema.clone(),
        })
    }

    /// Listens to a channel, whose name must be an identifier. That cannot be done behind a pooler.
    pub async fn listen(&self, channel: &'static str) -> Result<Option<Listener>, StoreError> {
        let connection = self.pool.connect().await?;
        let listens = connection.listen(channel).await.or_store_error()?;
        Ok(listens.then_some(Listener(connection)))
    }

    /// The schema's name, quoted for SQL.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// Runs and commits a statement that names its tables' schema. Each connection prepares it once.
    pub async fn prepared(&self, text: &str, params: Vec<Param>) -> Result<Vec<Row>, StoreError> {
        self.run(String::new(), text, params).await
    }

    /// Runs and commits one statement in the store's schema, after the `SET LOCAL`s in `settings`.
    pub async fn query(
        &self,
        settings: &str,
        text: &str,
        params: Vec<Param>,
    ) -> Result<Vec<Row>, StoreError> {
        self.run(
            format!("SET LOCAL search_path = {}; {settings}", self.schema),
            text,
            params,
        )
        .await
    }

    async fn run(
        &self,
        settings: String,
        text: &str,
        params: Vec<Param>,
    ) -> Result<Vec<Row>, StoreError> {
        let (params, types): (Vec<_>, _) = params.into_iter().unzip();
        let statement = Statement {
            text: text.to_owned(),
            types,
            settings,
        };
        let pool = self.pool.clone();
        in_background(async move {
            let params: Vec<_> = params.iter().map(|param| &**param as _).collect();
            pool.query(&statement, &params).await.or_store_error()
        })
        .await
    }
}

/// A connection that listens to a channel.
pub struct Listener(Connection);

impl Listener {
    /// The payload of the next notification. It fails once the connection is lost.
    pub async fn next(&mut self) -> Result<String, StoreError> {
        let payload = self.0.notifications.recv().await;
        payload.ok_or_else(|| StoreError::Unavailable("the connection was closed".into()))
    }
}
