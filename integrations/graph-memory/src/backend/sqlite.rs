//! Documents in a SQLite file, with an FTS5 index of their terms.

use std::path::Path;

use graph_runtime::async_trait;
use graph_sqlite::__private::{
    Database,
    rusqlite::{self, Connection, OptionalExtension, Row, params},
};

use super::{
    Backend, Entry, Match, Micros, Result, Scope, Stored, Wanted,
    sql::{check_format, int},
};
use crate::{embedder::Vector, namespace::Address};

/// The `ascii` tokenizer takes every other character for a letter, so it leaves our terms whole.
const TABLES: &str = "
    CREATE TABLE memory_format (format INTEGER NOT NULL) STRICT;
    INSERT INTO memory_format VALUES (1);
    CREATE TABLE memory_documents (
        id INTEGER PRIMARY KEY,
        address BLOB NOT NULL UNIQUE,
        created INTEGER NOT NULL,
        updated INTEGER NOT NULL,
        expires INTEGER NOT NULL,
        ttl INTEGER,
        terms TEXT NOT NULL,
        space TEXT,
        vector BLOB,
        text TEXT NOT NULL,
        json TEXT NOT NULL
    ) STRICT;
    CREATE INDEX memory_expiry ON memory_documents (expires) WHERE ttl IS NOT NULL;
    CREATE VIRTUAL TABLE memory_terms USING fts5 (
        terms, content = memory_documents, content_rowid = id,
        tokenize = ascii, detail = none, columnsize = 0
    );";

pub(crate) struct Sqlite(Database);

impl Sqlite {
    pub async fn open(path: &Path) -> Result<Self> {
        let database = Database::open(path).await?;
        let format = database.write(|db| {
            let mut table =
                db.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'memory_format'")?;
            if !table.exists([])? {
                db.execute_batch(TABLES)?;
            }
            db.query_row("SELECT format FROM memory_format", [], |row| row.get(0))
        });
        check_format(format.await?)?;
        Ok(Self(database))
    }

    /// Reads a page of the scope's rows. `read` finds `columns` from position 1, after the address.
    ///
    /// `source` is a `FROM` and the start of a `WHERE`, in which `?4` is `argument`.
    async fn select<T: Send + 'static>(
        &self,
        scope: &Scope,
        [columns, source, order]: [&str; 3],
        argument: String,
        (offset, limit): (usize, usize),
        read: impl Fn(Address, &Row<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<Vec<T>> {
        let json = if scope.filter.0.is_empty() {
            "''"
        } else {
            "json"
        };
        let sql = format!(
            "SELECT address, {columns}, {json} AS json FROM {source}
             AND address >= ?1 AND address < ?2 AND expires > ?3 ORDER BY {order}"
        );
        let scope = scope.clone();
        let query = move |db: &Connection| {
            let mut select = db.prepare_cached(&sql)?;
            let last = select.column_count() - 1;
            let mut rows = select.query((&scope.start, &scope.end, scope.now, argument))?;
            let (mut found, mut skipped) = (Vec::new(), 0);
            while found.len() < limit
                && let Some(row) = rows.next()?
            {
                match scope.filter.accepts(row.get_ref(last)?.as_str()?) {
                    true if skipped < offset => skipped += 1,
                    true => found.push(read(Address(row.get(0)?), row)?),
                    false => {}
                }
            }
            Ok(found)
        };
        self.0.read(query).await
    }
}

/// Deletes the rows that meet the condition, and takes their terms out of the index.
fn remove(
    db: &Connection,
    condition: &str,
    params: impl rusqlite::Params,
) -> rusqlite::Result<usize> {
    let sql = format!("DELETE FROM memory_documents WHERE {condition} RETURNING id, terms");
    let mut delete = db.prepare_cached(&sql)?;
    let rows = delete.query_map(params, |row| <(i64, String)>::try_from(row))?;
    let rows = rows.collect::<rusqlite::Result<Vec<_>>>()?;
    let mut unindex = db.prepare_cached(
        "INSERT INTO memory_terms (memory_terms, rowid, terms) VALUES ('delete', ?, ?)",
    )?;
    for (id, terms) in &rows {
        unindex.execute((id, terms))?;
    }
    Ok(rows.len())
}

fn put(db: &Connection, entries: &[Entry], now: Micros) -> rusqlite::Result<()> {
    let mut find =
        db.prepare_cached("SELECT created, expires FROM memory_documents WHERE address = ?")?;
    let mut insert = db.prepare_cached(
        "INSERT INTO memory_documents VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let mut index = db.prepare_cached("INSERT INTO memory_terms (rowid, terms) VALUES (?, ?)")?;
    for entry in entries {
        let (address, vector) = (&entry.address.0, entry.vector.as_ref());
        let old = find.query_row([address], |row| <(Micros, Micros)>::try_from(row));
        let old = old.optional()?;
        if old.is_some() {
            remove(db, "address = ?", [address])?;
        }
        let live = old.filter(|&(_, expires)| expires > now);
        let id = insert.insert(params![
            address,
            live.map_or(now, |(created, _)| created),
            now,
            entry.expires(now),
            entry.ttl,
            entry.terms,
            vector.map(|vector| &vector.space),
            vector.map(bytes),
            entry.text,
            entry.json,
        ])?;
        index.execute((id, &entry.terms))?;
    }
    Ok(())
}

fn bytes(vector: &Vector) -> Vec<u8> {
    (vector.numbers.iter().flat_map(|x| x.to_le_bytes())).collect()
}

#[async_trait]
impl Backend for Sqlite {
    async fn put(&self, entries: Vec<Entry>, now: Micros) -> Result<()> {
        self.0.write(move |db| put(db, &entries, now)).await
    }

    async fn delete(&self, address: Address) -> Result<()> {
        let delete = |db: &Connection| remove(db, "address = ?", [address.0]).map(drop);
        self.0.write(delete).await
    }

    async fn refresh(&self, address: Address, now: Micros) -> Result<bool> {
        let sql = "UPDATE memory_documents SET expires = coalesce(?2 + ttl, expires)
                   WHERE address = ?1 AND expires > ?2";
        let refresh = move |db: &Connection| db.prepare_cached(sql)?.execute((address.0, now));
        Ok(self.0.write(refresh).await? > 0)
    }

    async fn sweep(&self, now: Micros, limit: usize) -> Result<usize> {
        let expired = "id IN (SELECT id FROM memory_documents WHERE ttl IS NOT NULL AND expires <= ? LIMIT ?)";
        let sweep = move |db: &Connection| remove(db, expired, (now, int(limit)));
        self.0.write(sweep).await
    }

    async fn load(&self, addresses: Vec<Address>) -> Result<Vec<Stored>> {
        let query = |db: &Connection| {
            let mut select = db.prepare_cached(
                "SELECT json, created, updated, expires FROM memory_documents WHERE address = ?",
            )?;
            let load = |address: Address| {
                let row = select.query_row([&address.0], |row| row.try_into());
                let stored = row.map(|(json, created, updated, expires)| Stored {
                    address,
                    json,
                    created,
                    updated,
                    expires,
                });
                stored.optional().transpose()
            };
            addresses.into_iter().filter_map(load).collect()
        };
        self.0.read(query).await
    }

    async fn list(&self, scope: &Scope, offset: usize, limit: usize) -> Result<Vec<Address>> {
        let sql = ["?4", "memory_documents WHERE true", "address"];
        let read = |address, _: &Row<'_>| Ok(address);
        (self.select(scope, sql, String::new(), (offset, limit), read)).await
    }

    async fn matches(&self, scope: &Scope, wanted: Wanted<'_>, limit: usize) -> Result<Vec<Match>> {
        let words = match wanted {
            Wanted::Any(terms) => terms.join("\" OR \""),
            Wanted::All(terms) => terms.join("\" AND \""),
        };
        let query = match &scope.term {
            Some(term) => format!("\"{term}\" AND (\"{words}\")"),
            None => format!("\"{words}\""),
        };
        // A cross join makes SQLite start from the index.
        let sql = [
            "updated, document.terms",
            "memory_terms CROSS JOIN memory_documents AS document
             WHERE memory_terms MATCH ?4 AND id = memory_terms.rowid",
            "memory_terms.rowid DESC",
        ];
        let read = |address, row: &Row<'_>| {
            Ok(Match {
                address,
                updated: row.get(1)?,
                terms: row.get(2)?,
            })
        };
        self.select(scope, sql, query, (0, limit), read).await
    }

    async fn nearest(
        &self,
        scope: &Scope,
        query: Vector,
        _: usize,
    ) -> Result<Option<Vec<(Address, f32)>>> {
        let sql = [
            "iif(space = ?4, vector, NULL)",
            "memory_documents WHERE terms != ''",
            "address",
        ];
        let space = query.space.clone();
        let read = move |address, row: &Row<'_>| {
            Ok(row.get_ref(1)?.as_blob_or_null()?.map(|bytes| {
                let numbers = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes);
                (address, query.cosine(numbers))
            }))
        };
        let scored = self.select(scope, sql, space, (0, usize::MAX), read);
        Ok(scored.await?.into_iter().collect())
    }

    async fn stale(
        &self,
        scope: &Scope,
        space: &str,
        limit: usize,
    ) -> Result<Vec<(Address, String)>> {
        let source = "memory_documents WHERE terms != '' AND space IS NOT ?4";
        let read = |address, row: &Row<'_>| Ok((address, row.get(1)?));
        (self.select(
            scope,
            ["text", source, "address"],
            space.into(),
            (0, limit),
            read,
        ))
        .await
    }

    async fn set_vectors(&self, vectors: Vec<((Address, String), Vector)>) -> Result<()> {
        let change = |db: &Connection| {
            let mut update = db.prepare_cached(
                "UPDATE memory_documents SET space = ?, vector = ? WHERE address = ? AND text = ?",
            )?;
            for ((address, text), vector) in vectors {
                update.execute((&vector.space, bytes(&vector), address.0, text))?;
            }
            Ok(())
        };
        self.0.write(change).await
    }
}
