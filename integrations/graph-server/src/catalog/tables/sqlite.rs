//! The tables in the file of a SQLite store.

use async_trait::async_trait;
use graph_sqlite::{
    __private::{
        read,
        rusqlite::{self, Connection, ToSql, params_from_iter, types::Value},
        write,
    },
    SqliteStore,
};

use super::{Cell, Database, Row};
use crate::problem::Result;

fn run(db: &Connection, sql: &str, params: &Row) -> rusqlite::Result<Vec<Row>> {
    let params = params.iter().map(|cell| match cell {
        Cell::Number(number) => number as &dyn ToSql,
        Cell::Text(text) => text,
        Cell::Bytes(bytes) => bytes,
    });
    let cell = |value| match value {
        Value::Integer(number) => Cell::Number(Some(number)),
        Value::Text(text) => Cell::Text(text),
        Value::Blob(bytes) => Cell::Bytes(bytes),
        Value::Null | Value::Real(_) => Cell::Number(None),
    };
    let mut statement = db.prepare_cached(&sql.replace('$', "?"))?;
    let columns = statement.column_count();
    let rows = statement.query_map(params_from_iter(params), |row| {
        (0..columns).map(|at| row.get(at).map(cell)).collect()
    })?;
    rows.collect()
}

#[async_trait]
impl Database for SqliteStore {
    async fn create(&self, schema: fn(&str, &str) -> String) -> Result<()> {
        let create = move |db: &Connection| {
            if !db
                .prepare("SELECT 1 FROM sqlite_schema WHERE name = 'graph_server_format'")?
                .exists([])?
            {
                db.execute_batch(&schema("text", "blob"))?;
            }
            Ok(())
        };
        Ok(write(self, create).await?)
    }

    async fn read(&self, sql: String, params: Row) -> Result<Vec<Row>> {
        Ok(read(self, move |db| run(db, &sql, &params)).await?)
    }

    async fn write_one(&self, sql: String, params: Row) -> Result<bool> {
        // `RETURNING` would cost a temporary table for each statement.
        Ok(write(self, move |db| {
            run(db, &sql, &params).map(|_| db.changes() > 0)
        })
        .await?)
    }
}
