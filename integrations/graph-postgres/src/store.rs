//! The store's calls, each of which is one statement.

use std::{
    fmt, io,
    ops::RangeInclusive,
    sync::{Arc, LazyLock},
};

use graph_runtime::{
    async_trait,
    store::{Batch, Claim, Key, Lease, Record, Store, StoreError, ThreadId},
};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Row, types::ToSql};

use crate::{
    error::{self, OrStoreError},
    pool::Pool,
    sql::{Statement, Statements, bigint, bounds},
    writer::Writer,
};

/// A [`Store`] in a PostgreSQL database.
///
/// Clones share a pool of connections, and writes that arrive together share a commit, so connect
/// once and clone it. It works for as long as the tokio runtime on which it was connected.
#[derive(Clone)]
pub struct PostgresStore {
    pub(crate) pool: Pool,
    pub(crate) sql: Arc<Statements>,
    pub(crate) writer: Writer,
}

/// Nodes that compute can hold up every thread of the program's runtime, and their lease must still be
/// renewed. So the connections for reads and leases are driven by one thread that all stores share.
static BACKGROUND: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(1).thread_name("graph-postgres");
    builder.enable_all().build()
});

type Param = Box<dyn ToSql + Send + Sync>;

/// Runs a query in a task of its own, so that a caller who stops polling keeps no connection.
pub(crate) async fn in_background(
    query: impl Future<Output = Result<Vec<Row>, StoreError>> + Send + 'static,
) -> Result<Vec<Row>, StoreError> {
    let background = BACKGROUND.as_ref();
    let background = background.map_err(|cause| StoreError::Other(cause.into()))?;
    let task = background.spawn(query);
    task.await.unwrap_or_else(|_| Err(error::shut_down()))
}

/// Owned parameters for [`PostgresStore::query`].
macro_rules! params {
    ($($value:expr),*) => { vec![$(Box::new($value) as Param),*] };
}

impl PostgresStore {
    async fn query(
        &self,
        choose: fn(&Statements) -> &Statement,
        params: Vec<Param>,
    ) -> Result<Vec<Row>, StoreError> {
        let (pool, sql) = (self.pool.clone(), self.sql.clone());
        in_background(async move {
            let params: Vec<_> = params.iter().map(|param| &**param as _).collect();
            pool.query(choose(&sql), &params).await.or_store_error()
        })
        .await
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn acquire(&self, lease: &Lease, claim: Claim) -> Result<(), StoreError> {
        let (thread, ttl) = (lease.thread().to_string(), lease.ttl().as_secs_f64());
        let params = params![thread, lease.owner(), ttl, claim == Claim::TakeOver];
        let rows = self.query(|sql| &sql.acquire, params).await?;
        rows.first().map(drop).ok_or(StoreError::Busy)
    }

    async fn renew(&self, lease: &Lease) -> Result<(), StoreError> {
        let (thread, ttl) = (lease.thread().to_string(), lease.ttl().as_secs_f64());
        let params = params![thread, lease.owner(), ttl];
        let rows = self.query(|sql| &sql.renew, params).await?;
        rows.first().map(drop).ok_or(StoreError::LeaseLost)
    }

    async fn release(&self, lease: &Lease) -> Result<(), StoreError> {
        let params = params![lease.thread().to_string(), lease.owner()];
        self.query(|sql| &sql.release, params).await.map(drop)
    }

    async fn is_leased(&self, thread: &ThreadId) -> Result<bool, StoreError> {
        let rows = self.query(|sql| &sql.is_leased, params![thread.to_string()]);
        Ok(!rows.await?.is_empty())
    }

    async fn write(&self, lease: &Lease, batch: Batch) -> Result<(), StoreError> {
        self.writer.write(lease.clone(), batch).await
    }

    async fn read(
        &self,
        thread: &ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let [a, b, c, d] = bounds(&keys);
        let params = params![thread.to_string(), a, b, c, d, bigint(limit)];
        let rows = self.query(|sql| &sql.read, params).await?;
        let record = |row: Row| {
            let part = |column| row.try_get(column).map(i64::cast_unsigned);
            let (key, bytes) = (Key::new(part(0)?, part(1)?), row.try_get(2)?);
            Ok::<_, tokio_postgres::Error>(Record { key, bytes })
        };
        let records: Result<_, _> = rows.into_iter().map(record).collect();
        records.or_store_error()
    }

    async fn list(
        &self,
        prefix: &str,
        after: Option<&ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        // PostgreSQL refuses a NUL in text, and no id has one.
        if prefix.contains('\0') {
            return Ok(Vec::new());
        }
        let after = after.map_or("", ThreadId::as_str);
        let params = params![prefix.to_owned(), after.to_owned(), bigint(limit)];
        let rows = self.query(|sql| &sql.list, params).await?;
        let id = |row: &Row| ThreadId::new(row.try_get::<_, &str>(0).or_store_error()?);
        rows.iter().map(id).collect()
    }
}
