//! Queries, on a connection of their own so that they never wait for a commit.

use std::{ops::RangeInclusive, path::PathBuf};

use graph_runtime::store::{Key, Record, StoreError, ThreadId};
use rusqlite::{Connection, params};

use crate::{error::OrStoreError, int, now, schema, worker::Worker};

#[derive(Clone, Debug)]
pub(crate) struct Reader(Worker<Query>);

struct Query(Box<dyn FnOnce(&Connection) + Send>);

impl std::fmt::Debug for Query {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Query")
    }
}

/// Queries that wait together share a transaction, since each transaction takes a lock and, after any commit,
/// empties the connection's cache. It begins after they were asked, so it hides nothing from them.
fn serve(db: &mut Connection, queries: Vec<Query>) {
    let _shared = (queries.len() > 1).then(|| db.unchecked_transaction());
    queries.into_iter().for_each(|query| query.0(db));
}

impl Reader {
    pub(crate) async fn start(path: PathBuf) -> Result<Self, StoreError> {
        let open = move || {
            let db = schema::connect(&path)?;
            // SQLite would otherwise open the log and read the schema within the first query.
            db.execute_batch("SELECT 1 FROM threads LIMIT 0")
                .or_store_error()?;
            Ok(db)
        };
        Worker::start("sqlite-reader", open, serve).await.map(Self)
    }

    pub(crate) async fn close(&self) {
        self.0.close().await;
    }

    pub(crate) async fn query<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.0
            .ask(|reply| Query(Box::new(|db| _ = reply.send(query(db).or_store_error()))))
            .await
    }

    pub(crate) async fn is_leased(&self, thread: ThreadId) -> Result<bool, StoreError> {
        // The query sees every renewal up to this time, but in a shared transaction perhaps no later one.
        let asked = now();
        self.query(move |db| {
            db.prepare_cached("SELECT 1 FROM threads WHERE name = ? AND expires > ?")?
                .exists((thread.as_str(), asked))
        })
        .await
    }

    pub(crate) async fn read(
        &self,
        thread: ThreadId,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Record>, StoreError> {
        let (low, high) = keys.into_inner();
        self.query(move |db| {
            let mut select = db.prepare_cached(
                "SELECT checkpoint, entry, bytes FROM records
                 WHERE thread = (SELECT id FROM threads WHERE name = ?)
                   AND (checkpoint, entry) BETWEEN (?, ?) AND (?, ?)
                 ORDER BY checkpoint DESC, entry DESC",
            )?;
            let bounds = [low.checkpoint, low.entry, high.checkpoint, high.entry].map(int);
            let params = params![thread.as_str(), bounds[0], bounds[1], bounds[2], bounds[3]];
            let records = select.query_map(params, |row| {
                let (checkpoint, entry, bytes) = <(i64, i64, _)>::try_from(row)?;
                let key = Key::new(checkpoint.cast_unsigned(), entry.cast_unsigned());
                Ok(Record { key, bytes })
            })?;
            records.take(limit).collect()
        })
        .await
    }

    pub(crate) async fn list(
        &self,
        prefix: String,
        after: Option<ThreadId>,
        limit: usize,
    ) -> Result<Vec<ThreadId>, StoreError> {
        let names = self.query(move |db| {
            let after = after.as_ref().map_or("", ThreadId::as_str);
            // No UTF-8 text holds the byte FF, so it bounds the names that have the prefix.
            let mut select = db.prepare_cached(
                "SELECT name FROM threads
                 WHERE name >= max(?1, ?2) AND name != ?2 AND name < ?1 || x'FF'
                   AND EXISTS (SELECT 1 FROM records WHERE thread = threads.id)
                 ORDER BY name",
            )?;
            let names = select.query_map((prefix, after), |row| row.get(0))?;
            names.take(limit).collect::<Result<Vec<String>, _>>()
        });
        names.await?.iter().map(ThreadId::new).collect()
    }
}
