//! The tables in the schema of a PostgreSQL store.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use async_trait::async_trait;
use graph_postgres::{
    __private::{Database as Schema, Param, Row as Found, Type},
    PostgresStore,
};
use graph_runtime::store::StoreError;
use tokio::time::{sleep, timeout};

use super::{Cell, Database, Row};
use crate::{
    catalog::signals::Signals,
    problem::{Problem, Result},
};

/// Processes take the advisory lock, "GrRtServ", in turn as they start.
const LOCK: &str = "SELECT pg_advisory_xact_lock(x'4772527453657276'::bigint);";
/// A sort would read every row that matches, even if the planner expects few.
const IN_INDEX_ORDER: &str = "SET LOCAL enable_sort = off;";
const CHANNEL: &str = "graph_server";
/// How soon the tasks that carry signals notice that the server is gone, and try again after a failure.
const PATIENCE: Duration = Duration::from_secs(2);

pub(in crate::catalog) struct Postgres(Result<Arc<Schema>>);

impl Postgres {
    pub fn beside(store: &PostgresStore) -> Self {
        Self(Schema::beside(store).map(Arc::new).map_err(Problem::from))
    }

    async fn run(&self, settings: &str, sql: &str, params: Row) -> Result<Vec<Row>> {
        cells(
            self.0
                .clone()?
                .query(settings, sql, params.into_iter().map(param).collect())
                .await?,
        )
    }

    async fn run_prepared(&self, sql: &str, params: Row) -> Result<Vec<Row>> {
        let schema = self.0.clone()?;
        let sql = sql.replace(
            " graph_server_",
            &format!(" {}.graph_server_", schema.schema()),
        );
        cells(
            schema
                .prepared(&sql, params.into_iter().map(param).collect())
                .await?,
        )
    }
}

fn cells(rows: Vec<Found>) -> Result<Vec<Row>> {
    rows.iter()
        .map(|row| (0..row.len()).map(|at| cell(row, at)).collect())
        .collect()
}
fn param(cell: Cell) -> Param {
    match cell {
        Cell::Number(number) => (Box::new(number), Type::INT8),
        Cell::Text(text) => (Box::new(text), Type::TEXT),
        Cell::Bytes(bytes) => (Box::new(bytes), Type::BYTEA),
    }
}

fn cell(row: &Found, at: usize) -> Result<Cell> {
    let cell = match *row.columns()[at].type_() {
        Type::TEXT => row.try_get(at).map(Cell::Text),
        Type::BYTEA => row.try_get(at).map(Cell::Bytes),
        _ => row.try_get(at).map(Cell::Number),
    };
    cell.map_err(Problem::internal)
}

#[async_trait]
impl Database for Postgres {
    async fn create(&self, schema: fn(&str, &str) -> String) -> Result<()> {
        let script = format!(
            "DO $$ BEGIN
                 IF NOT EXISTS (SELECT FROM pg_tables
                                WHERE schemaname = current_schema() AND tablename = 'graph_server_format') THEN
                     {}
                 END IF;
             END $$",
            schema(r#"text COLLATE "C""#, "bytea")
        );
        self.run(LOCK, &script, Vec::new()).await.map(drop)
    }

    async fn read(&self, sql: String, params: Row) -> Result<Vec<Row>> {
        self.run_prepared(&sql, params).await
    }

    async fn search(&self, sql: String, params: Row) -> Result<Vec<Row>> {
        self.run(IN_INDEX_ORDER, &sql, params).await
    }

    async fn write(&self, sql: String, params: Row) -> Result<()> {
        self.run_prepared(&sql, params).await.map(drop)
    }

    async fn write_one(&self, sql: String, params: Row) -> Result<bool> {
        let changed = self
            .run_prepared(&(sql + " RETURNING stamp"), params)
            .await?;
        Ok(!changed.is_empty())
    }

    fn relay(&self, signals: &Arc<Signals>) {
        if let Ok(schema) = &self.0 {
            tokio::spawn(send(schema.clone(), Arc::downgrade(signals)));
            tokio::spawn(receive(schema.clone(), Arc::downgrade(signals)));
        }
    }
}

async fn send(schema: Arc<Schema>, signals: Weak<Signals>) {
    while let Some(signals) = signals.upgrade() {
        if let Ok(message) = timeout(PATIENCE, signals.outgoing()).await {
            let notify = format!("SELECT 1 FROM pg_notify('{CHANNEL}', $1)");
            // Whoever misses a signal finds out a moment later.
            _ = schema
                .prepared(&notify, vec![param(Cell::Text(message))])
                .await;
        }
    }
}

async fn receive(schema: Arc<Schema>, signals: Weak<Signals>) {
    while signals.strong_count() > 0 {
        let listening = async {
            let Some(mut listener) = schema.listen(CHANNEL).await? else {
                return Ok(());
            };
            while let Some(signals) = signals.upgrade() {
                signals.set_connected(true);
                if let Ok(message) = timeout(PATIENCE, listener.next()).await {
                    signals.incoming(&message.inspect_err(|_| signals.set_connected(false))?);
                }
            }
            Ok::<_, StoreError>(())
        };
        match listening.await {
            Ok(()) => return,
            Err(error) => tracing::debug!(%error, "not listening to other servers"),
        }
        sleep(PATIENCE).await;
    }
}
