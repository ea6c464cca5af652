//! The catalog as indexed tables, in SQL that both SQLite and PostgreSQL take.
//!
//! All the tables have the same columns. An entry is in `body`, and the others repeat what it is found by.
//! Each write gives a row a new `stamp`, and a change is made only if the stamp is still the one it read.

#[cfg(feature = "postgres")]
pub(super) mod postgres;
mod search;
#[cfg(feature = "sqlite")]
mod sqlite;

use std::{ops::RangeInclusive, sync::Arc};

use async_trait::async_trait;
use futures_util::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use graph_runtime::store::{Key, Store};
use uuid::Uuid;

use super::{
    format::{Columns, Table},
    in_store::InStore,
    rows::{Change, Decide, Query, Rows},
    signals::Signals,
};
use crate::problem::{Problem, Result};

/// The version of the tables. That of each entry is in its body.
const VERSION: i64 = 1;

/// A parameter of a statement, or a value in its result.
#[derive(Clone, PartialEq)]
pub(super) enum Cell {
    Number(Option<i64>),
    Text(String),
    Bytes(Vec<u8>),
}

type Row = Vec<Cell>;

/// A database. Parameters are written `$1`, `$2` and so on.
#[async_trait]
pub(super) trait Database: Send + Sync {
    /// Runs the script that `schema` makes of the types for text and bytes, unless it has been run before.
    async fn create(&self, schema: fn(&str, &str) -> String) -> Result<()>;

    async fn read(&self, sql: String, params: Row) -> Result<Vec<Row>>;

    /// Like `read`, for a statement whose text varies.
    async fn search(&self, sql: String, params: Row) -> Result<Vec<Row>> {
        self.read(sql, params).await
    }

    /// Runs and commits one statement.
    async fn write(&self, sql: String, params: Row) -> Result<()> {
        self.write_one(sql, params).await.map(drop)
    }

    /// Like `write`, for a statement that changes one row or none. Returns whether it changed one.
    async fn write_one(&self, sql: String, params: Row) -> Result<bool>;

    /// Carries signals between this process and others, for as long as the `Signals` last.
    fn relay(&self, _signals: &Arc<Signals>) {}
}

fn name(table: Table) -> &'static str {
    match table {
        Table::Threads => "graph_server_threads",
        Table::Runs => "graph_server_runs",
        Table::Jobs => "graph_server_jobs",
        Table::Assistants => "graph_server_assistants",
        Table::Versions => "graph_server_versions",
        Table::Crons => "graph_server_crons",
        Table::Alarms => "graph_server_alarms",
        Table::Events => "graph_server_events",
        Table::Feeds => "graph_server_feeds",
    }
}

/// The columns that a table has indexes on, besides its key.
fn indexes(table: Table) -> &'static [&'static str] {
    match table {
        Table::Threads => &[
            "owner, grp",
            "owner, created, grp",
            "owner, updated, grp",
            "owner, graph, created, grp",
            "owner, graph, updated, grp",
            "owner, status, created, grp",
            "owner, status, updated, grp",
        ],
        Table::Assistants => &["owner, created, grp"],
        Table::Crons => &["owner, created, grp", "due"],
        Table::Jobs | Table::Alarms | Table::Events | Table::Feeds => &["due"],
        Table::Runs | Table::Versions => &[],
    }
}

fn schema(text: &str, bytes: &str) -> String {
    let mut script = format!(
        "CREATE TABLE graph_server_format (version bigint PRIMARY KEY); INSERT INTO graph_server_format VALUES ({VERSION});"
    );
    for table in Table::ALL {
        let name = name(table);
        script += &format!(
            "CREATE TABLE {name} (
                 grp {text} NOT NULL, high bigint NOT NULL, low bigint NOT NULL, stamp bigint NOT NULL,
                 owner {text} NOT NULL, graph {text} NOT NULL, status {text} NOT NULL,
                 created bigint NOT NULL, updated bigint NOT NULL, due bigint, body {bytes} NOT NULL,
                 PRIMARY KEY (grp, high, low)
             );"
        );
        for (number, columns) in indexes(table).iter().enumerate() {
            script += &format!("CREATE INDEX {name}_{number} ON {name} ({columns});");
        }
    }
    script
}

fn number(value: impl TryInto<i64>) -> Cell {
    Cell::Number(Some(value.try_into().unwrap_or(i64::MAX)))
}

fn damaged() -> Problem {
    Problem::internal("a table of the server has columns that it did not make")
}

fn only_number(rows: Vec<Row>) -> Result<i64> {
    match rows.first().map(Vec::as_slice) {
        Some([Cell::Number(Some(number))]) => Ok(*number),
        _ => Err(damaged()),
    }
}

/// Takes the body, which is the last value of a row.
fn body(row: &mut Row) -> Result<Vec<u8>> {
    match row.pop() {
        Some(Cell::Bytes(body)) => Ok(body),
        _ => Err(damaged()),
    }
}

const AT: &str = "grp = $1 AND high = $2 AND low = $3";

fn at(group: &str, key: Key) -> Row {
    vec![
        Cell::Text(group.into()),
        number(key.checkpoint),
        number(key.entry),
    ]
}

/// A comparison of pairs does not end an index scan, and the plain one on `high` does.
const WITHIN: &str =
    "grp = $1 AND high BETWEEN $2 AND $4 AND (high, low) >= ($2, $3) AND (high, low) <= ($4, $5)";

fn within(group: &str, keys: RangeInclusive<Key>) -> Row {
    [
        at(group, *keys.start()),
        vec![number(keys.end().checkpoint), number(keys.end().entry)],
    ]
    .concat()
}

const INSERT: &str =
    "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (grp, high, low)";
/// The columns after the key, which are the parameters from `$4` on.
const COLUMNS: &str = "stamp, owner, graph, status, created, updated, due, body";

/// The assignments that turn a row whose [`COLUMNS`] are `old` into the one in `params`. Each column that is
/// left out spares SQLite the indexes on it.
fn assignments(old: &[Cell], params: &[Cell]) -> String {
    let columns = COLUMNS.split(", ").enumerate();
    let changed = columns.filter(|&(at, _)| old.get(at) != params.get(at + 3));
    let set = changed.map(|(at, column)| format!("{column} = ${}", at + 4));
    Vec::from_iter(set).join(", ")
}

fn whole(group: &str, key: Key, body: Vec<u8>, row: Columns) -> Row {
    let stamp = number(Uuid::now_v7().as_u64_pair().1 >> 1);
    let (owner, graph, status) = (
        Cell::Text(row.owner),
        Cell::Text(row.graph),
        search::status(row.status),
    );
    let rest = [
        stamp,
        owner,
        graph,
        status,
        number(row.created),
        number(row.updated),
        Cell::Number(row.due),
        Cell::Bytes(body),
    ];
    at(group, key).into_iter().chain(rest).collect()
}

pub(super) struct Tables {
    pub db: Box<dyn Database>,
    /// It may still have the records of a catalog that was kept there.
    pub store: Arc<dyn Store>,
    pub signals: Arc<Signals>,
}

#[async_trait]
impl Rows for Tables {
    async fn migrate(&self, statuses: super::rows::StatusOf<'_>) -> Result<()> {
        self.db.create(schema).await?;
        let version = only_number(
            self.db
                .read(
                    "SELECT max(version) FROM graph_server_format".into(),
                    Vec::new(),
                )
                .await?,
        )?;
        if version != VERSION {
            return Err(Problem::internal(format_args!(
                "the server's tables have version {version}, and this graph-server knows only {VERSION}; upgrade it"
            )));
        }
        InStore(self.store.clone()).move_to(self, statuses).await?;
        self.db.relay(&self.signals);
        Ok(())
    }

    async fn read(
        &self,
        table: Table,
        group: &str,
        keys: RangeInclusive<Key>,
        limit: usize,
    ) -> Result<Vec<Vec<u8>>> {
        // SQLite plans a statement again each time that a bare parameter is bound to its limit.
        let sql = format!(
            "SELECT body FROM {} WHERE {WITHIN} ORDER BY high DESC, low DESC LIMIT $6 + 0",
            name(table)
        );
        let rows = self
            .db
            .read(sql, [within(group, keys), vec![number(limit)]].concat())
            .await?;
        rows.into_iter().map(|mut row| body(&mut row)).collect()
    }

    async fn change(&self, table: Table, group: &str, key: Key, decide: Decide<'_>) -> Result<()> {
        let table = name(table);
        loop {
            let select = format!("SELECT {COLUMNS} FROM {table} WHERE {AT}");
            let mut found = self.db.read(select, at(group, key)).await?.pop();
            let old = found.as_mut().map(body).transpose()?;
            let (sql, mut params) = match (decide(old.as_deref())?, &found) {
                (Change::Keep, _) | (Change::Delete, None) => return Ok(()),
                (Change::Delete, Some(_)) => (
                    format!("DELETE FROM {table} WHERE {AT} AND stamp = $4"),
                    at(group, key),
                ),
                (Change::Put(body, row), None) => (
                    format!("INSERT INTO {table} {INSERT} DO NOTHING"),
                    whole(group, key, body, row),
                ),
                (Change::Put(body, row), Some(found)) => {
                    let params = whole(group, key, body, row);
                    let set = assignments(found, &params);
                    (
                        format!("UPDATE {table} SET {set} WHERE {AT} AND stamp = $12"),
                        params,
                    )
                }
            };
            let stamp = found.into_iter().flatten().next();
            params.extend(stamp);
            if self.db.write_one(sql, params).await? {
                return Ok(());
            }
        }
    }

    async fn put(
        &self,
        table: Table,
        group: &str,
        key: Key,
        bytes: Vec<u8>,
        columns: Columns,
    ) -> Result<()> {
        let params = whole(group, key, bytes, columns);
        let (table, set) = (name(table), assignments(&[], &params));
        let sql = format!("INSERT INTO {table} {INSERT} DO UPDATE SET {set}");
        self.db.write(sql, params).await
    }

    async fn delete(&self, table: Table, group: &str, members: RangeInclusive<Key>) -> Result<()> {
        self.db
            .write(
                format!("DELETE FROM {} WHERE {WITHIN}", name(table)),
                within(group, members),
            )
            .await
    }

    async fn due(&self, table: Table, now: i64) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT grp FROM {} WHERE due <= $1 ORDER BY due",
            name(table)
        );
        let (rows, mut seen) = (
            self.db.read(sql, vec![number(now)]).await?,
            std::collections::HashSet::new(),
        );
        let groups = rows.into_iter().flatten().filter_map(|cell| match cell {
            Cell::Text(group) => seen.insert(group.clone()).then_some(group),
            _ => None,
        });
        Ok(groups.collect())
    }

    fn find(&self, table: Table, query: Query) -> BoxStream<'_, Result<Vec<u8>>> {
        let first = Some((query.expected.clamp(1, search::PAGE), None));
        let pages = stream::try_unfold((query, first), move |(query, next)| async move {
            let Some((limit, after)) = next else {
                return Result::<_>::Ok(None);
            };
            let (sql, params) = search::page(name(table), &query, after, limit);
            let mut rows = self.db.search(sql, params).await?;
            let bodies = Vec::from_iter(rows.iter_mut().map(body));
            let next = (bodies.len() == limit).then(|| (search::PAGE, rows.pop()));
            Ok(Some((stream::iter(bodies), (query, next))))
        });
        pages.try_flatten().boxed()
    }

    async fn count(&self, table: Table, query: Query) -> Result<usize> {
        let (sql, params) = search::count(name(table), &query);
        only_number(self.db.search(sql, params).await?)?
            .try_into()
            .map_err(|_| damaged())
    }

    fn is_database(&self) -> bool {
        true
    }
}
